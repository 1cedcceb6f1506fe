"""What the agent loop and every adapter agree on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from activities.models.usage_estimate import CallProgress
from loopwright.domain.agents.models import Model, Service, Usage
from loopwright.domain.text.strings import Ref

Json = dict[str, Any]


class ToolSpec(BaseModel, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(BaseModel, frozen=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may not parse


class Message(BaseModel, frozen=True):
    """Words for the model, from the engine or a person."""

    kind: Literal["message"] = "message"
    text: str
    shared: int = 0  # how many of its first characters another conversation also begins with


class Image(BaseModel, frozen=True):
    path: str  # what the model knows it by
    ref: Ref  # of its data URL
    size: int  # of that URL, in bytes
    most_tokens: int
    is_screenshot: bool = False  # so it may leave the context when newer ones need its room


# What the engine looks back for in a conversation. It never reads that out of a result's text.
Flag = Literal["command_failed", "needs_login", "findings_failed", "finding_stands"]


class ToolResult(BaseModel, frozen=True):
    kind: Literal["result"] = "result"
    call_id: str
    text: str
    is_error: bool = False
    image: Image | None = None
    flag: Flag | None = None
    at_stake: dict[str, str] | None = None  # what each open session holds now; None if that is as before


Stop = Literal[
    "done",  # the turn is whole; run its calls, if any
    "paused",  # send the transcript again as it stands, adding nothing
    "truncated",  # out of output; calls may be incomplete, so each is answered with an error
    "discarded",  # paid for, but left out of the transcript
    "refused",  # likewise, and `text` says why
    "context_full",  # likewise, and the conversation has no room left
    "rejected",  # no reply at all: the provider will not take this transcript, and `text` says why
]


class Reply(BaseModel, frozen=True):
    kind: Literal["reply"] = "reply"
    stop: Stop
    native: list[dict[str, Any]]  # the provider's own blocks or items, sent back unchanged
    text: str
    calls: list[ToolCall]
    usage: Usage | None  # None when the server reported none
    served_by: str
    usd: float | None = None  # what the usage costs
    searched: list[str] = []  # the queries that the model gave the provider's own search
    max_output: int = 0  # the cap that it was written under
    sent_at: float = 0  # its request, from when the cache's lifetime counts


Turn = Message | Reply | ToolResult


@dataclass(frozen=True)
class Request:
    model: Model
    system: str
    tools: Sequence[ToolSpec]
    turns: Sequence[Turn]
    max_output: int
    cache_key: str
    searches: int = 0  # the most that it may make; like the tools, this is frozen for a conversation
    computer_use: bool = False  # the provider's own form of the `desktop` tool is offered too; also frozen
    images: Mapping[Ref, str] = field(default_factory=dict)  # the data URL of each image in the turns
    least_output: int = 0  # if set, a tight budget may lower `max_output` as far as this
    can_open_shorter: bool = False  # its first message would hold less for a smaller window
    cache: Literal["none", "short", "long"] = "short"  # how long Anthropic is to keep its turns
    service: Service = "normal"
    progress: CallProgress = field(default_factory=CallProgress, compare=False)  # filled in as it streams

    @property
    def shared_opening(self) -> str:
        """The start of its first message, if that is worth a cache entry of its own."""
        first = self.turns[0]
        return first.text[: first.shared] if first.kind == "message" else ""


class ProviderError(Exception):
    """`maybe_billed` is false for an error that came before any output."""

    def __init__(self, message: str, *, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.maybe_billed = maybe_billed


class Transient(ProviderError):
    """The same request may work later."""

    def __init__(
        self,
        message: str,
        *,
        maybe_billed: bool = False,
        retry_after: float | None = None,
        cause: Literal["rate limit", "overload", "fault"] = "fault",  # only a fault can be the request's own
    ) -> None:
        super().__init__(message, maybe_billed=maybe_billed)
        self.retry_after, self.cause = retry_after, cause


class NoCapacity(Transient):
    """What the flex tier answers while it is full."""


class Unavailable(ProviderError):
    """Only a person can help. The message says what to check."""


class Rejected(Unavailable):
    """The provider finds fault with the request. `reason` is what it said."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class OverRateLimit(Unavailable):
    """One request is larger than the account's whole rate limit, which is `tokens`."""

    def __init__(self, message: str, tokens: int) -> None:
        super().__init__(message)
        self.tokens = tokens


class ContextFull(ProviderError):
    """The request is too large for the model."""


class Adapter(Protocol):
    async def complete(self, request: Request) -> Reply:
        """One streamed request, never retried here."""

    async def look_up(self, model: Model) -> bool:
        """Ask the models API, for free. False if it cannot tell; `Unavailable` if it says no."""
