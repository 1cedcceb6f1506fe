"""A run's state cut into parts, so that a checkpoint sends, parses and writes only those that have changed.

A part is named by its digest, and `{"$part":"<name>"}` stands in its place. So a name always means the same
text, however workflow tasks are retried or reset.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, SerializationInfo, ValidationInfo, WrapSerializer, WrapValidator
from pydantic_core import from_json, to_json

from loopwright.domain.text.strings import digest

T = TypeVar("T")

_MARK = "$part"
_PLACEHOLDER = re.compile(r'\{"\$part":"([0-9a-f]{32})"\}')  # inside a string, its quotes would be escaped


@dataclass
class CutState:
    """JSON texts. As the context of pydantic's serialising it collects the parts, and of its validating it
    supplies them.
    """

    root: str = ""
    parts: dict[str, str] = field(default_factory=dict)
    parsed: dict[str, Any] = field(default_factory=dict)  # shared between checkpoints, so never to be changed

    @classmethod
    def of(cls, state: BaseModel) -> Self:
        cut = cls()
        cut.root = state.model_dump_json(context=cut)
        return cut

    def whole(self) -> str:
        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(
                lambda found: filled(part) if (part := self.parts.get(found[1])) else found[0], text
            )

        return filled(self.root)

    def parts_beyond(self, known: Collection[str]) -> dict[str, str | None]:
        """The names of all, with the texts of those that are not known."""
        return {name: None if name in known else text for name, text in self.parts.items()}

    def followed_by(self, root: str, parts: dict[str, str | None]) -> Self | None:
        """The reverse of `parts_beyond`. None if this one lacks a part that was left out."""
        texts = {name: text for name, sent in parts.items() if (text := sent or self.parts.get(name))}
        parsed = {name: value for name, value in self.parsed.items() if name in parts}
        return type(self)(root, texts, parsed) if len(texts) == len(parts) else None

    def update(self, state: BaseModel, *fields: str) -> None:
        """For fields that hold no part."""
        self.root = to_json(from_json(self.root) | state.model_dump(include=set(fields))).decode()


def _cut_out(value: object, as_usual: Callable[[object], Any], info: SerializationInfo) -> Any:
    if not isinstance(cut := info.context, CutState):
        return as_usual(value)
    text = to_json(value, by_alias=False, context=cut).decode()
    cut.parts[name := digest(text)[:32]] = text
    return {_MARK: name}


def _put_back(value: Any, as_usual: Callable[[object], Any], info: ValidationInfo) -> Any:
    if not (isinstance(cut := info.context, CutState) and _MARK in value):
        return as_usual(value)
    if (name := value[_MARK]) not in cut.parsed:
        cut.parsed[name] = as_usual(from_json(cut.parts[name]))
    return cut.parsed[name]


# For a value that is large, or one of many, and that most checkpoints leave as it is.
Part = Annotated[T, WrapSerializer(_cut_out), WrapValidator(_put_back)]
