"""Bad input, put in words that name the cause and the fix."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Shape = TypeVar("Shape", bound=BaseModel)

MAX_PROBLEMS_SHOWN = 8

# Pydantic puts the name of the type that it tried into the location, as in `tolerate.list[str]`.
_UNION_MEMBER = re.compile(
    r"(?:literal|list|dict|function-\w+)\[.*\]|(?:constrained-)?(?:str|int|float|bool)"
)
# What follows a field's name, by the type of Pydantic's error. The braces are filled from its context.
_COMPLAINTS = {
    "missing": "is missing",
    "string_type": "must be text",
    "string_unicode": "holds a broken character",
    "string_too_short": "must have at least {min_length} characters",
    "string_too_long": "may have at most {max_length} characters",
    "string_pattern_mismatch": "must match `{pattern}`",
    "too_short": "must have at least {min_length} items",
    "too_long": "may have at most {max_length} items",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "may be at most {le}",
    **dict.fromkeys(("literal_error", "enum"), "must be {expected}"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type"), "must be a list"),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "must be a set of named fields"),
    **dict.fromkeys(("url_type", "url_parsing", "url_scheme"), "must be a web address"),
    "path_type": "must be a path",
}


class BadInput(Exception):
    """Something a person can fix. The message is shown as it is, without a traceback."""


class Problem(NamedTuple):
    place: str  # such as `criteria[2].check`; empty if it is about the whole
    complaint: str  # goes on from the field's name

    def worded(self, names: Mapping[str, str]) -> str:
        """`names` has what the person calls a place, or the list that it is in."""
        name = names.get(self.place) or names.get(self.place.partition("[")[0]) or f"`{self.place}`"
        return f"{name}{self.complaint}" if self.place else self.complaint


class Invalid(BadInput):
    """Fields that are wrong. A form or a command can put this in terms of its own fields."""

    def __init__(self, what: str, problems: list[Problem], names: Mapping[str, str]) -> None:
        super().__init__(f"{what} is not valid: {'; '.join(each.worded(names) for each in problems)}")
        self.what, self.problems = what, problems

    def naming(self, names: Mapping[str, str]) -> "Invalid":
        return Invalid(self.what, self.problems, names)


def suggest(word: str, known: Iterable[str]) -> str:
    names = sorted(set(known))
    nearest = get_close_matches(word.lower(), names, n=1)
    return f"did you mean `{nearest[0]}`?" if nearest else f"expected one of: {', '.join(names)}"


def validated(shape: type[Shape], data: object, what: str) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise Invalid(what, _problems(error, shape), {}) from None


def explain(error: ValidationError, shape: type[BaseModel]) -> str:
    return "; ".join(each.worded({}) for each in _problems(error, shape))


def _problems(error: ValidationError, shape: type[BaseModel]) -> list[Problem]:
    """A value that fits no member of a union has an error for each, and these become one."""
    complaints: dict[str, list[str]] = {}
    for detail in error.errors()[:MAX_PROBLEMS_SHOWN]:
        place, complaint = _problem(detail, shape)
        complaints.setdefault(place, []).append(complaint)
    return [Problem(place, (" or" if place else "; ").join(each)) for place, each in complaints.items()]


def _problem(detail: ErrorDetails, shape: type[BaseModel]) -> Problem:
    kind, context = detail["type"], detail.get("ctx", {})
    location = detail["loc"]
    steps = (each for each in location if not _UNION_MEMBER.fullmatch(str(each)))
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in steps)[1:][:100]
    if kind == "extra_forbidden":
        return Problem("", f"unknown field `{place}` ({_hint(shape.model_json_schema(), location)})")
    if kind not in _COMPLAINTS:
        return Problem(place, ": " * bool(place) + detail["msg"].removeprefix("Value error, "))
    if context.get("min_length") == 1:
        complaint = "must not be empty"
    else:
        complaint = _COMPLAINTS[kind].format_map({name: _figure(each) for name, each in context.items()})
    return Problem(place, f" {complaint}" if place else f"it {complaint}")


def _hint(schema: Mapping[str, Any], location: tuple[int | str, ...]) -> str:
    """The field may be right but misplaced, as a line is that is added below a table of a TOML file."""
    name, top = str(location[-1]), dict(_fields(schema, ()))
    instead = suggest(name, dict(_fields(schema, location[:-1])))
    if location[1:] and name in top:
        return f"it belongs at the top, before `{location[0]}`; otherwise, {instead}"
    homes = [
        f"`{table}`"
        for table, node in top.items()
        if name in dict(_fields(schema, (table, 0) if node.get("type") == "array" else (table,)))
    ]
    return f"it belongs under {' or '.join(homes)}" if homes else instead


def _figure(value: object) -> object:
    return f"{value:,.15g}" if isinstance(value, int | float) else value


def _fields(
    node: Mapping[str, Any], location: tuple[int | str, ...], definitions: Mapping[str, Any] | None = None
) -> Iterator[tuple[str, Any]]:
    """The fields that a JSON Schema allows at `location`."""
    definitions = definitions or node.get("$defs", {})
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for option in node.get("anyOf", ()):
        yield from _fields(option, location, definitions)
    properties = node.get("properties", {})
    if not location:
        yield from properties.items()
    elif child := properties.get(location[0]) or node.get("items") or node.get("additionalProperties"):
        yield from _fields(child, location[1:], definitions)
