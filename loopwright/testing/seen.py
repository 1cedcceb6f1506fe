"""A request as a script sees it, the same on every wire format."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from typing import Any, Literal

from loopwright.domain.agents.models import Service

Json = dict[str, Any]
Api = Literal["anthropic", "responses", "chat"]
Kind = Literal["setup", "message", "result", "shown", "thinking", "text", "call", "search", "found"]
Breakpoint = Literal["short", "long"] | None

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1_400


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str
    id: str = ""  # a call's or a search's id, or the seal on thinking
    images: tuple[bytes, ...] = ()
    breakpoint: Breakpoint = None  # the client asked to cache everything up to here, for this long
    is_computer_use: bool = False  # a call or a result in the provider's own form
    safety_checks: frozenset[str] = frozenset()  # those that a call raises, or its result acknowledges

    @property
    def from_model(self) -> bool:
        return self.kind in ("thinking", "text", "call", "search", "found")

    @cached_property
    def tokens(self) -> int:
        return len(self.text.encode()) // BYTES_PER_TOKEN + 1 + len(self.images) * TOKENS_PER_IMAGE

    @cached_property
    def digest(self) -> bytes:
        return sha256(f"{self.kind}\0{self.id}\0{self.text}".encode() + b"".join(self.images)).digest()


@dataclass(frozen=True)
class Seen:
    api: Api
    model: str
    effort: str | None
    system: str = field(repr=False)
    tools: dict[str, Json] = field(repr=False)
    digest: str
    blocks: list[Block] = field(repr=False)
    body: Json = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    most_searches: int
    offers_computer: bool = False
    service: Service = "normal"

    @property
    def can_search(self) -> bool:
        return self.most_searches > 0

    @property
    def messages(self) -> list[str]:
        """One that a breakpoint parts is still one."""
        texts: list[str] = []
        for before, block in pairwise(self.blocks):
            if block.kind == "message":
                goes_on = before.kind == "message" and before.breakpoint
                texts.append(texts.pop() + block.text if goes_on else block.text)
        return texts

    @property
    def results(self) -> list[str]:
        return [block.text for block in self.blocks if block.kind == "result"]

    @property
    def images(self) -> list[bytes]:
        return [image for block in self.blocks for image in block.images]

    @property
    def turn(self) -> int:
        return _count_turns(self.blocks)

    @property
    def turn_since_message(self) -> int:
        last = max(index for index, block in enumerate(self.blocks) if block.kind == "message")
        return _count_turns(self.blocks[last:])

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)


def _count_turns(blocks: list[Block]) -> int:
    """Thinking opens a turn too, since nothing else parts a paused turn from the next."""
    return sum(
        block.from_model and (not before.from_model or block.kind == "thinking")
        for before, block in pairwise(blocks)
    )
