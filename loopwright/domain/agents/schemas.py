"""A tool's schema as a model is sent it. Every request pays for it, so it says only what guides the model."""

import json
from collections.abc import Container
from typing import Any

Schema = dict[str, Any]

# Validation still enforces these, and explains itself on the rare call that breaks one.
GOES_WITHOUT_SAYING: dict[str, tuple[object, ...]] = {
    "additionalProperties": (False,),
    "default": (None, "", ".", False, [], 1),
    "minLength": (1,),
    "maxLength": (20, 60, 1_000, 4_000, 8_000, 12_000),
    "maxItems": (10, 20, 50, 100, 500),
    "exclusiveMinimum": (0,),
    "minimum": (0, 1),
}


def lean(schema: Schema, without: Container[str] = ()) -> Schema:
    """`without` names arguments to leave out. A definition that is used only once stands where it is used."""
    whole, definitions = json.dumps(schema), schema.get("$defs", {})
    single = {name: each for name, each in definitions.items() if whole.count(f'"#/$defs/{name}"') == 1}
    shared = {name: _lean(each, single) for name, each in definitions.items() if name not in single}
    arguments = {name: each for name, each in schema["properties"].items() if name not in without}
    return _lean(schema | {"properties": arguments}, single) | ({"$defs": shared} if shared else {})


def _lean(schema: Schema, single: dict[str, Schema]) -> Schema:
    kept: Schema = {}
    for keyword, value in schema.items():
        if keyword == "properties":
            kept[keyword] = {name: _lean(each, single) for name, each in value.items()}
        elif keyword == "$ref" and (definition := single.get(value.rpartition("/")[2])):
            kept = _lean(definition, single) | kept
        elif keyword in ("items", "additionalProperties") and isinstance(value, dict):
            kept[keyword] = _lean(value, single)
        elif keyword == "anyOf":
            # An argument whose default is null can simply be left out.
            is_optional = schema.get("default", ...) is None
            options = [
                _lean(each, single) for each in value if not (is_optional and each == {"type": "null"})
            ]
            kept |= options[0] if len(options) == 1 else {keyword: options}
        elif _guides(keyword, value):
            kept[keyword] = value
    return kept


def _guides(keyword: str, value: object) -> bool:
    is_made_of_defaults = keyword == "default" and isinstance(value, dict)
    is_plain = keyword in ("title", "$defs") or value in GOES_WITHOUT_SAYING.get(keyword, ())
    return not (is_made_of_defaults or is_plain)
