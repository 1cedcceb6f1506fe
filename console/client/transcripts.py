"""What agents have done and are doing now. It is read from their journals, and so costs a run nothing."""

import json
from base64 import b64decode
from datetime import UTC, datetime
from textwrap import indent
from typing import NamedTuple

from pydantic import BaseModel

from activities.agent.transcript import ENTRY, Ended, Entry, Note, ProviderFailure, Setup
from activities.models.types import Reply, ToolCall, ToolResult
from console.client.engine import Engine
from loopwright.domain.agents.assignments import AgentName, Assignment
from loopwright.domain.agents.models import Model
from loopwright.domain.core.state import RunState
from loopwright.domain.text.strings import duration, last_lines, shorten
from loopwright.store import overview, texts

# For each tool: what using it is called, and the argument that says on what.
_TOOLS = {
    "run": ("Running", "command"),
    "read_file": ("Reading", "path"),
    "write_file": ("Writing", "path"),
    "edit_file": ("Editing", "path"),
    "restore_file": ("Restoring", "path"),
    "list_files": ("Listing the files", "pattern"),
    "grep": ("Searching the files for", "pattern"),
    "read_diff": ("Reading the changes", ""),
    "read_conventions": ("Reading the project's conventions", ""),
    "fetch": ("Reading", "url"),
    "web_search": ("Searching the web for", "query"),
    "read_article": ("Reading the article of item", "item"),
    "recheck": ("Checking finding", "finding"),
    "browser": ("Using the browser to", "action"),
    "desktop": ("Using the desktop to", "action"),
    "mcp": ("Calling the tool", "tool"),
    "consult": ("Asking the advisor", "question"),
    "ask_human": ("Asking you", "question"),
    "ask_permission": ("Asking for your permission", "command"),
    "submit": ("Handing in its result", ""),
}
_NOTES = {
    "assignment": "Its assignment",
    "steering": "Your words",
    "nudge": "A reminder to get on with it",
    "handoff": "A request to sum up, since its context is full",
    "restart": "A fresh start from its summary",
}
_STOPS = {
    "paused": "not finished yet",
    "truncated": "cut off at the limit on its length",
    "discarded": "left out of the conversation",
    "refused": "refused",
    "context_full": "its context was full",
    "rejected": "the provider refused the conversation",
}


class Action(BaseModel):
    verb: str
    subject: str = ""  # a command, a path or the like, as the model wrote it

    def __str__(self) -> str:
        return f"{self.verb} `{self.subject}`" if self.subject else self.verb

    @classmethod
    def of(cls, call: ToolCall) -> "Action":
        if call.name not in _TOOLS:
            return cls(verb="Using the tool", subject=shorten(call.name, 200))
        verb, argument = _TOOLS[call.name]
        return cls(verb=verb, subject=shorten(arguments_of(call).get(argument, ""), 200))


class Step(NamedTuple):
    """One entry of a transcript."""

    position: int
    at: datetime | None
    round: int | None
    entry: Entry
    seconds: float | None  # how long a reply or a result took
    opens_a_round: bool

    @property
    def title(self) -> str:
        match self.entry:
            case Setup():
                return "Its standing instructions"
            case Note(why=why):
                return _NOTES[why]
            case Reply(stop=stop):
                return f"The model ({_STOPS[stop]})" if stop in _STOPS else "The model"
            case ToolResult(is_error=is_error):
                return "Result: an error" if is_error else "Result"
            case ProviderFailure():
                return "The provider failed"
        return "End"

    @property
    def lines(self) -> list[str]:
        """The gist of it, for a log."""
        took = "" if self.seconds is None else f" after {duration(self.seconds)}"
        match self.entry:
            case Reply(text=text, calls=calls, stop=stop):
                said = (
                    [f"{self.title}{took}. {shorten(text, 1_000)}".strip()] if text or stop != "done" else []
                )
                return [*said, *(str(Action.of(call)) for call in calls)]
            case ToolResult(text=text, is_error=is_error):
                ending = indent(last_lines(text, 5), " " * 11)
                return [f"{'An error' if is_error else 'A result'}{took}\n{ending}".strip()]
            case Note() | ProviderFailure():
                return [self.title]
        return []


class Picture(NamedTuple):
    content: bytes
    media_type: str


class AgentAtWork(BaseModel):
    agent: str
    round: int | None
    model: str
    conversation: str
    action: Action
    since: datetime | None
    said: str  # the words that came with its latest calls

    @property
    def title(self) -> str:
        return AgentName.of(self.agent).in_rounds(self.round, self.round)

    @property
    def elapsed(self) -> str:
        return duration((datetime.now(UTC) - self.since).total_seconds()) if self.since else ""

    def __str__(self) -> str:
        return f"{self.title}: {self.action}{self.elapsed and f' ({self.elapsed})'}"


def steps(engine: Engine, conversation: str, start: int, most: int) -> list[Step]:
    """It also reads the entry before, which says when the first began."""
    rows = engine.store.read_now(overview.entries, conversation, max(start - 1, 0), most + bool(start))
    found = []
    for before, row in zip([None, *rows], rows, strict=False):
        if row.position >= start:
            entry, began = ENTRY.validate_json(row.entry), before and before.at
            is_timed = isinstance(entry, Reply | ToolResult)
            seconds = (row.at - began).total_seconds() if is_timed and row.at and began else None
            opens_a_round = row.round is not None and row.round != (before and before.round)
            found.append(Step(row.position, row.at, row.round, entry, seconds, opens_a_round))
    return found


def arguments_of(call: ToolCall) -> dict[str, str]:
    """By name, with text as text. A model may have written anything."""
    try:
        return {
            name: value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
            for name, value in json.loads(call.arguments).items()
        }
    except (ValueError, AttributeError, RecursionError):
        return {"arguments": call.arguments}


def picture_in(engine: Engine, entry: Entry) -> Picture | None:
    if not (isinstance(entry, ToolResult) and entry.image):
        return None
    head, _, data = engine.store.read_now(texts.get, entry.image.ref).partition(";base64,")
    return Picture(b64decode(data), head.removeprefix("data:"))


def text_of(entry: Entry) -> str:
    calls = entry.calls if isinstance(entry, Reply) else []
    parts = [getattr(entry, "text", entry.model_dump_json(indent=2)), *(call.arguments for call in calls)]
    return "\n\n".join(filter(None, parts))


def at_work(engine: Engine, state: RunState) -> list[AgentAtWork]:
    found = (_at_work(engine, state, each) for each in state.assignments.values())
    return [each for each in found if each]


def _at_work(engine: Engine, state: RunState, assignment: Assignment) -> AgentAtWork | None:
    """None if it has finished, which the journal shows before the saved state does."""
    turn = _latest_turn(engine, assignment.conversation)
    since, last = turn[-1] if turn else (None, None)
    if isinstance(last, Ended):
        return None
    reply = turn[0][1] if turn and isinstance(turn[0][1], Reply) else None
    unanswered = reply.calls[len(turn) - 1 :] if reply else []  # each call adds one result, in order
    if any(gate.agent == assignment.agent for gate in state.gates.values()):
        action = Action(verb="Waiting for you")
    elif unanswered:
        action = Action.of(unanswered[0])
    elif state.held:
        action = Action(verb="Paused" if state.paused else "Waiting for you")
    elif Model.parse(assignment.model).without_effort in state.outages:
        action = Action(verb="Waiting for its model")
    elif service := state.waits_for.get(assignment.agent):
        action = Action(verb="Waiting for its batch" if service == "batch" else "Waiting for the flex tier")
    else:
        action = Action(verb="Thinking" if turn else "Getting ready")
    return AgentAtWork(
        agent=AgentName.of(assignment.agent).label,
        round=assignment.round,
        model=assignment.model,
        conversation=assignment.conversation,
        action=action,
        since=since,
        said=shorten(reply.text, 300) if reply else "",
    )


def _latest_turn(engine: Engine, conversation: str, most: int = 4) -> list[tuple[datetime | None, Entry]]:
    """The last entry that is no tool's result, and the results after it."""
    rows = engine.store.read_now(overview.last_entries, conversation, most)
    turn: list[tuple[datetime | None, Entry]] = []
    for row in reversed(rows):
        turn.append((row.at, entry := ENTRY.validate_json(row.entry)))
        if not isinstance(entry, ToolResult):
            return turn[::-1]
    return _latest_turn(engine, conversation, most * 8) if len(rows) == most else []
