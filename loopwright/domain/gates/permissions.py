"""What an agent may ask a person for, and what has been granted so far."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from loopwright.domain.core.job import InnerPath, Line, Name, Service, Strict
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import Ref, shorten


class Question(Strict):
    question: Line = Field(description="Complete in itself.")
    options: list[Line] = Field(default_factory=list, max_length=6, description="Your preference first.")


class Permission(Strict):
    action: Literal["command", "dependency", "files", "tests"] = Field(
        description="command: run it with network, secrets or services. dependency: run an install command. "
        "files: change or delete `paths`. tests: accept the protected files, once you have changed them all."
    )
    reason: Line
    command: Line | None = None
    paths: list[InnerPath] = Field(default_factory=list, max_length=500)
    network: bool = False
    secrets: list[Name] = Field(default_factory=list, description="Variable names.")
    services: list[Service] = Field(default_factory=list, description="host:port")
    way_back: Line | None = Field(None, description="How to undo a `command`, or why there is no need.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needs = {"command": ("command", "way_back"), "dependency": ("command",), "files": ("paths",)}
        if missing := [name for name in needs.get(self.action, ()) if not getattr(self, name)]:
            raise ValueError(f"the action `{self.action}` needs `{missing[0]}`")
        return self


class PermissionRequest(BaseModel, frozen=True):
    """A permission as a person sees it, with the changes that it would let count or run."""

    permission: Permission
    snapshot: Snapshot | None = None
    diff: Ref | None = None
    diffstat: str = ""
    excerpt: str = ""


class Reading(BaseModel, frozen=True):
    """A kind of POST that a person may allow for a whole run, since it only reads."""

    key: str
    words: str
    is_parsed: bool  # whether the engine can tell that each only reads; if not, only the person can

    def masked(self, mask: Callable[[str], str]) -> "Reading":
        return self.model_copy(update={"words": shorten(mask(self.words), 2_000)})


class SiteRead(BaseModel, frozen=True):
    reading: Reading
    shown: Ref  # the first such request, with secrets masked
    excerpt: str


class SignIn(BaseModel, frozen=True):
    """A listed site wants a sign-in, which only the person can give."""

    site: str
    was_saved: bool


class SiteWrite(BaseModel, frozen=True):
    """A request that the browser held back, since it may change something on an outside site."""

    held: Ref  # all that it takes to send it
    shown: Ref  # the whole request, with secrets masked
    excerpt: str
    records: list[str]  # what the contract lets change
    reading: Reading | None = None  # if the person may say that it only reads
    follows: int = 0  # writes that the same action has made
    line: str = ""  # its method and URL


class McpCall(BaseModel, frozen=True):
    """A call to a tool that the settings do not list as read-only."""

    server: str
    tool: str
    call: str  # its place in the conversation, so that each of two equal calls needs an answer
    shown: Ref  # all its arguments, with secrets masked
    excerpt: str


Ask = Question | PermissionRequest | SiteWrite | SiteRead | SignIn | McpCall


class Grants(BaseModel):
    tests: dict[str, Snapshot] = Field(default_factory=dict)  # path: the snapshot whose version was approved
    source_tests: bool = False  # whether doctests, and cases that are generated from the source, may go
    files: list[str] = Field(default_factory=list)
    secrets: list[str] = Field(default_factory=list)  # by name, so that they stay masked
    reads: dict[str, bool] = Field(default_factory=dict)  # whether each `Reading` is allowed, by its key
    signed_out: list[str] = Field(default_factory=list)  # sites at which the person would not sign in
    # By task: the requests, calls and commands that were allowed, and whose effects no diff shows.
    outside: dict[str, list[str]] = Field(default_factory=dict)
    installs: list[str] = Field(default_factory=list)
    tolerated: list[str] = Field(default_factory=list)  # criteria whose old failures may stay
    checks: dict[str, str] = Field(default_factory=dict)  # as a person corrected them, by criterion

    def note_outside(self, task: str, action: str) -> None:
        self.outside.setdefault(task, []).append(shorten(action, 200))
