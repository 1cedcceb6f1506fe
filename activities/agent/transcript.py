"""A conversation, rebuilt from its journal. All that the loop knows about its past is derived here."""

from collections import deque
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from activities.models.pricing import TOKENS_PER_SEARCH
from activities.models.resending import awaits_search, without_bound_thinking
from activities.models.types import Image, Message, Reply, ToolCall, ToolResult, ToolSpec, Turn
from activities.tools.submit import SUBMIT
from activities.tools.tool import Observation
from loopwright.domain.agents.assignments import GaveUp, Submitted
from loopwright.domain.text.strings import fingerprint

BYTES_PER_TOKEN = 3
FRAMING_TOKENS = 50  # what a provider may add round each entry
# Past these, one more image could make a request that Anthropic rejects.
MOST_IMAGES, MOST_IMAGE_BYTES = 20, 22_000_000
SCREENSHOTS_KEPT = 3
REMOVED = "[This screenshot has been removed, to make room for newer ones.]"
TURNS_THAT_CLEAR_REJECTIONS = 20
RECENT_REPLIES = 5


class Setup(BaseModel, frozen=True):
    """The system prompt and tools.

    They never change within a conversation, since that would invalidate its signed thinking blocks and the
    prompt cache.
    """

    kind: Literal["setup"] = "setup"
    system: str
    tools: list[ToolSpec]
    computer_use: bool = False


class Note(BaseModel, frozen=True):
    kind: Literal["note"] = "note"
    why: Literal["assignment", "steering", "nudge", "handoff", "restart", "loss", "trim"]
    text: str
    assignment: str = ""
    heard: int = 0  # how many of the person's messages this note passes on
    shared: int = 0  # as in `Message`
    diff_pages: int = 1  # how many pages of the work's diff an assignment or a restart may have held
    at_stake: dict[str, str] = {}  # after a loss: what is left


class ProviderFailure(BaseModel, frozen=True):
    kind: Literal["hiccup"] = "hiccup"
    error: str


class Ended(BaseModel, frozen=True):
    kind: Literal["ended"] = "ended"
    end: Submitted | GaveUp


Entry = Setup | Note | Reply | ToolResult | ProviderFailure | Ended
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


class Transcript:
    def __init__(self) -> None:
        self.length = 0
        self.setup: Setup | None = None
        self.endings: dict[str, Submitted | GaveUp] = {}
        self.provider_failures = 0  # provider failures since the last reply
        self.diff_pages = 1  # as in its latest opening `Note`
        self.cut_at = 0  # the highest output cap that a reply ran into
        self.recent_outputs: deque[int] = deque(maxlen=RECENT_REPLIES)  # in tokens
        self._start_assignment("")
        self._start_context()

    def _start_assignment(self, assignment: str) -> None:
        self.assignment = assignment
        self.observations: list[Observation] = []
        self.unread: list[Observation] = []  # new results, since the model's last reply
        self.at_stake: dict[str, str] = {}  # what the agent believes its browser and desktop to hold
        self.idle = 0  # replies in a row that did nothing
        self.rejections = 0
        self.restarts = 0
        self.handoff = ""  # the latest that the model wrote
        self.rejected_transcripts = 0  # since a conversation last got well under way
        self.is_cut_in_vain = False  # in thought twice in a row, and under no higher cap the second time
        self._cut_in_thought_at = 0
        self.vain_restarts = 0  # restarts since a tool call last returned something new
        self._results: dict[tuple[str, str], list[str]] = {}  # by call
        self._forget_results()

    def _forget_results(self) -> None:
        """After a restart the model no longer sees earlier results, so repeating those calls is not stale."""
        self.stale = 0  # calls in a row that repeated a result which the model can still see
        self._in_sight: set[tuple[str, str]] = set()

    def _start_context(self) -> None:
        self.turns: list[Turn] = []
        self.images: list[Image] = []
        self.last: Note | Reply | ToolResult | None = None
        self.unanswered: deque[ToolCall] = deque()
        self.heard = 0  # how many of the person's messages the model has been given
        self.handing_off = False
        self.awaits_search = False  # so nothing but the results of its calls may be added
        self._counted_tokens = 0
        self._uncounted_bytes = len(self.setup.model_dump_json().encode()) + 1_000 if self.setup else 0

    @property
    def most_tokens(self) -> int:
        """An upper bound, for reserving money: each byte that no provider has counted yet is a token."""
        return self._counted_tokens + self._uncounted_bytes

    @property
    def likely_tokens(self) -> int:
        return self._counted_tokens + self._uncounted_bytes // BYTES_PER_TOKEN

    @property
    def last_reply(self) -> Reply | None:
        return next((turn for turn in reversed(self.turns) if isinstance(turn, Reply)), None)

    @property
    def has_ended(self) -> bool:
        return self.assignment in self.endings

    @property
    def is_full_of_images(self) -> bool:
        """Even without the old screenshots, which would make way for the next image."""
        if not _leave_no_room(self.images):
            return False
        old = set(self._old_screenshots())
        return _leave_no_room([image for place, image in self._images_by_place().items() if place not in old])

    @property
    def has_screenshots_to_spare(self) -> bool:
        return len(self._old_screenshots()) >= SCREENSHOTS_KEPT

    def has_just_failed(self, tool: str) -> bool:
        """Whether a call to this tool has failed in the reply that is being answered."""
        reply = self.last_reply
        answered = len(reply.calls) - len(self.unanswered) if reply else 0
        latest = self.observations[-answered:] if answered else []
        return any(call.name == tool and result.is_error for call, result in latest)

    def add(self, entry: Entry) -> None:
        self.length += 1
        match entry:
            case Setup():
                self.setup = entry
                self._start_context()
            case Note():
                self._add_note(entry)
            case Reply():
                self._add_reply(entry)
            case ToolResult():
                self._add_result(entry)
            case ProviderFailure():
                self.provider_failures += 1
            case Ended():
                self.endings[self.assignment] = entry.end

    def _add_note(self, note: Note) -> None:
        if note.why == "assignment":
            self._start_assignment(note.assignment)
        elif note.why == "restart":
            self._start_context()
            self._forget_results()
            self.restarts += 1
            self.vain_restarts += 1
        elif note.why == "trim":
            self._remove_old_screenshots()
        elif note.why == "loss":
            self.at_stake = note.at_stake
        if note.why in ("assignment", "restart"):
            self.diff_pages = note.diff_pages
        self.heard += note.heard
        self.handing_off = note.why == "handoff"
        self._add_turn(Message(text=note.text, shared=note.shared), note.text)
        self.last = note

    def _add_reply(self, reply: Reply) -> None:
        self.last, self.provider_failures = reply, 0
        self.idle = 0 if reply.stop == "done" and reply.calls else self.idle + 1
        if reply.stop == "rejected":
            self.rejected_transcripts += 1
        elif self.handing_off:
            self.handoff = reply.text or self.handoff
        if reply.stop not in ("done", "paused", "truncated"):
            return
        if len(self.turns) >= TURNS_THAT_CLEAR_REJECTIONS:
            self.rejected_transcripts = 0
        if reply.native:
            self.awaits_search = awaits_search(reply.native)
        self._note_truncation(reply)
        if usage := reply.usage:
            self.recent_outputs.append(usage.output)
            # A provider that searches reads the context again after each search, and bills every reading.
            size = (
                min(usage.input, self.most_tokens + usage.searches * TOKENS_PER_SEARCH)
                if usage.searches
                else usage.input
            )
            self._counted_tokens, self._uncounted_bytes = size + (usage.output if reply.native else 0), 0
        self._add_turn(reply, "" if reply.usage else str(reply.native))
        self.unanswered, self.unread = deque(reply.calls), []

    def _note_truncation(self, reply: Reply) -> None:
        if reply.stop == "truncated":
            self.cut_at = max(self.cut_at, reply.max_output)
        cap = reply.max_output if reply.stop == "truncated" and not reply.native else 0
        self.is_cut_in_vain = 0 < cap <= self._cut_in_thought_at
        self._cut_in_thought_at = cap

    def _add_result(self, result: ToolResult) -> None:
        call = self.unanswered.popleft()
        self.observations.append((call, result))
        self.rejections += call.name == SUBMIT and result.is_error
        earlier = self._results.setdefault(action := (call.name, call.arguments), [])
        is_known = bool(earlier) and fingerprint(result.text) in map(fingerprint, earlier[-3:])
        self.stale = self.stale + 1 if is_known and action in self._in_sight else 0
        self.unread += [] if self.stale else [(call, result)]
        self.vain_restarts = self.vain_restarts if is_known else 0
        self._in_sight.add(action)
        earlier.append(result.text)
        self.at_stake = self.at_stake if result.at_stake is None else result.at_stake
        if result.image and _leave_no_room(self.images):
            self._remove_old_screenshots()
        self._add_turn(result, result.text)
        if result.image:
            self.images.append(result.image)
            self._uncounted_bytes += result.image.most_tokens
        self.last = result

    def _images_by_place(self) -> dict[int, Image]:
        turns = enumerate(self.turns)
        return {place: turn.image for place, turn in turns if turn.kind == "result" and turn.image}

    def _old_screenshots(self) -> list[int]:
        """Their places. One that the model has yet to see goes only if a single reply asked for too many."""
        places = [place for place, image in self._images_by_place().items() if image.is_screenshot]
        asked_at = max((place for place, turn in enumerate(self.turns) if turn.kind == "reply"), default=0)
        older = places[:-SCREENSHOTS_KEPT]
        return [place for place in older if place < asked_at] or older[:1]

    def _remove_old_screenshots(self) -> None:
        """Many at once, since each change to the past costs the prompt cache from there on.

        The journal stays whole. This follows from it, so every attempt sends the same turns.
        """
        old = self._old_screenshots()
        for place in range(min(old, default=len(self.turns)), len(self.turns)):
            turn = self.turns[place]
            if turn.kind == "reply":
                self.turns[place] = turn.model_copy(update={"native": without_bound_thinking(turn.native)})
            elif place in old:
                self.turns[place] = turn.model_copy(update={"image": None, "text": f"{turn.text}\n{REMOVED}"})
        self.images = list(self._images_by_place().values())

    def _add_turn(self, turn: Turn, text: str) -> None:
        self.turns.append(turn)
        self._uncounted_bytes += len(text.encode()) + FRAMING_TOKENS


def _leave_no_room(images: list[Image]) -> bool:
    return len(images) >= MOST_IMAGES or sum(each.size for each in images) > MOST_IMAGE_BYTES
