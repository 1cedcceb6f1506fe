"""What a workflow asks of an agent, and how a stint of that work can end."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from loopwright.domain.gates import Answer
from loopwright.domain.job import JobCriterion
from loopwright.domain.models import ModelName
from loopwright.domain.permissions import Petition, Question
from loopwright.domain.plan import Plan, Task
from loopwright.domain.rounds import Results, Round, Snapshot
from loopwright.domain.text import Ref


class Finding(BaseModel, frozen=True):
    claim: str
    url: str
    quote: str
    verified: bool


class Findings(BaseModel, frozen=True):
    answer: str
    findings: list[Finding]
    unknown: list[str]


class Inquiry(BaseModel, frozen=True):
    """What became of one open question: findings, or the reason for the gap."""

    question: str
    findings: Ref | None = None
    gap: str = ""


class Planning(BaseModel, frozen=True):
    kind: Literal["commander"] = "commander"
    version: int
    snapshot: Snapshot
    baseline: Results
    previous: Plan | None
    inquiries: list[Inquiry]
    note: str


class Researching(BaseModel, frozen=True):
    kind: Literal["researcher"] = "researcher"
    snapshot: Snapshot
    question: str


class Making(BaseModel, frozen=True):
    kind: Literal["maker"] = "maker"
    task: Task
    criteria: list[JobCriterion]
    base: Snapshot
    snapshot: Snapshot
    baseline: Results
    previous: Round | None
    note: str
    rounds_left: int


class Verifying(BaseModel, frozen=True):
    """Holds nothing that the maker said."""

    kind: Literal["verifier"] = "verifier"
    task: Task
    criteria: list[JobCriterion]
    base: Snapshot
    snapshot: Snapshot
    baseline: Results
    checks: Results
    notes: list[str]


Briefing = Annotated[Planning | Researching | Making | Verifying, Field(discriminator="kind")]


class Assignment(BaseModel, frozen=True):
    """One piece of work within a conversation. Its id finds its place in the journal."""

    id: str
    agent: str
    conversation: str
    model: ModelName
    briefing: Ref


class Yielded(BaseModel, frozen=True):
    kind: Literal["yielded"] = "yielded"


class Submitted(BaseModel, frozen=True):
    kind: Literal["submitted"] = "submitted"
    result: dict[str, Any]


class GaveUp(BaseModel, frozen=True):
    kind: Literal["gave_up"] = "gave_up"
    reason: str


class Asked(BaseModel, frozen=True):
    kind: Literal["asked"] = "asked"
    position: int  # of the waiting tool call in the journal
    request: Question | Petition


class Response(BaseModel, frozen=True):
    """A person's answer, on its way to the tool call that waits for it."""

    asked: Asked
    answer: Answer
    trouble: str = ""  # why something that was granted could not be done


StintEnd = Annotated[Yielded | Submitted | GaveUp | Asked, Field(discriminator="kind")]
