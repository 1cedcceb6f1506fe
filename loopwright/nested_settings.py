"""The values of a YAML or JSON text under their names, also where a name is not on its value's line."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import yaml

MOST_PARSED = 200_000  # characters; a longer file is data, and would take seconds
DEEPEST = 50  # the parser takes quadratic time over very deep nesting


class Nested(NamedTuple):
    section: str  # the name above `name`
    name: str
    value: str


@dataclass
class _Level:
    is_mapping: bool
    name: str  # in a mapping, the latest key; in a list, the list's own name
    wants_key: bool
    label: str = ""  # from `name: DB_PASSWORD`, for the `value:` that follows


def nested_settings(text: str) -> Iterator[Nested]:
    """As far as the text is well formed. Nothing is built from it, so tags and aliases do nothing."""
    levels = [_Level(is_mapping=False, name="", wants_key=False)]
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text[:MOST_PARSED], Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            level = levels[-1]
            if len(levels) > DEEPEST:
                return
            if isinstance(event, yaml.CollectionEndEvent):
                levels.pop()
            elif isinstance(event, yaml.NodeEvent):
                is_key, level.wants_key = level.wants_key, level.is_mapping and not level.wants_key
                if isinstance(event, yaml.CollectionStartEvent):
                    is_mapping = isinstance(event, yaml.MappingStartEvent)
                    levels.append(_Level(is_mapping, level.name, wants_key=is_mapping))
                elif isinstance(event, yaml.ScalarEvent) and is_key:
                    level.name = event.value
                elif isinstance(event, yaml.ScalarEvent) and len(levels) > 1:
                    level.label = event.value if level.name in ("name", "key") else level.label
                    name = level.label if level.name == "value" and level.label else level.name
                    yield Nested(levels[-2].name, name, event.value.strip())
