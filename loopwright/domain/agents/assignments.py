"""An agent's assignment, and the ways in which one `agent_turns` activity on it can end."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from loopwright.domain.agents.cache_lifetime import LEFT_FOR_REFRESHING, LEFT_FOR_WAITING
from loopwright.domain.agents.models import ModelName, Service
from loopwright.domain.core.job import Line, Strict
from loopwright.domain.gates.gate import Answer
from loopwright.domain.gates.permissions import Ask
from loopwright.domain.mission.plan import WHOLE
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import Ref


class AgentName(NamedTuple):
    """As text it is the agent's key in the state, the ledger and its gates, such as "maker of docs"."""

    title: str
    task: str = ""

    def __str__(self) -> str:
        return f"{self.title} of {self.task}" if self.task else self.title

    @classmethod
    def of(cls, key: str) -> "AgentName":
        title, _, task = key.partition(" of ")
        return cls(title, task)

    @property
    def label(self) -> str:
        """For people, who do not know the whole goal as a task."""
        if self == PREFLIGHT:
            return "model check"
        return self.title if self.task == WHOLE else str(self)

    def in_rounds(self, first: int | None, last: int | None) -> str:
        """A heading for its work."""
        rounds = f", rounds {first} to {last}" if first and first != last else f", round {last}"
        return self.label[:1].upper() + self.label[1:] + rounds * bool(last)

    @property
    def spoken(self) -> str:
        """The start of a sentence about it."""
        return f"The {self.label}"

    @property
    def short(self) -> str:
        """For Temporal's timeline, where a maker goes by the name of its task."""
        if self.task == WHOLE:
            return self.title
        return self.task if self.title == "maker" else f"{self.title} {self.task}".strip()


PREFLIGHT = AgentName("preflight")  # in the ledger, it pays for the requests that confirm a model


class Assignment(BaseModel, frozen=True):
    """One piece of work within a conversation. The journal marks its start and its result with `id`."""

    id: str
    agent: str
    conversation: str
    model: ModelName
    briefing: Ref
    snapshot: Snapshot | None = None  # the files that the briefing is about
    round: int | None = None  # of its task, or of the research


class KeptCache(BaseModel, frozen=True):
    """What a provider has cached of a conversation that may get another assignment."""

    assignment: Assignment  # its last
    used_at: datetime
    lifetime: timedelta
    refreshes_left: int

    @property
    def refresh_at(self) -> datetime:
        return self.used_at + self.lifetime * LEFT_FOR_WAITING

    @property
    def too_late_at(self) -> datetime:
        return self.used_at + self.lifetime * LEFT_FOR_REFRESHING


class Consultation(BaseModel, frozen=True):
    question: str
    snapshot: Snapshot


class Advice(Strict):
    advice: Line


class Reassignment(Strict):
    maker: Literal["routine", "craft", "craft_xhigh", "deep"]
    reason: Line


class Wait(BaseModel, frozen=True):
    """For a cheaper tier, before it is asked again."""

    service: Service
    seconds: float


class Yielded(BaseModel, frozen=True):
    """The agent is not finished. The workflow saves, handles signals, and starts another activity."""

    kind: Literal["yielded"] = "yielded"
    wait: Wait | None = None


class Submitted(BaseModel, frozen=True):
    kind: Literal["submitted"] = "submitted"
    result: dict[str, Any]


class GaveUp(BaseModel, frozen=True):
    kind: Literal["gave_up"] = "gave_up"
    reason: str


class Asked(BaseModel, frozen=True):
    kind: Literal["asked"] = "asked"
    position: int  # of the waiting tool call in the journal
    request: Ask | Consultation


class Response(BaseModel, frozen=True):
    """A person's answer, on its way to the tool call that waits for it."""

    asked: Asked
    answer: Answer
    trouble: str = ""  # why something that was granted could not be done


TurnsEnd = Annotated[Yielded | Submitted | GaveUp | Asked, Field(discriminator="kind")]
