"""What each kind of agent is told. Its `kind` names its prompts and its role."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from loopwright.domain.edition import Edition
from loopwright.domain.inquiry import Inquiry, Topic
from loopwright.domain.job import Job, JobCriterion, MissionJob
from loopwright.domain.models import Role
from loopwright.domain.plan import Plan, Sharpened, Task
from loopwright.domain.rounds import EMPTY, Results, Round, Snapshot
from loopwright.domain.text import Ref
from loopwright.domain.words import Said


class Briefed(BaseModel, frozen=True):
    snapshot: Snapshot = EMPTY  # the files that it can see


class Planning(Briefed, frozen=True):
    kind: Literal["commander"] = "commander"
    version: int
    baseline: Results
    previous: Plan | None
    inquiry: Inquiry | None
    sharpened: Sharpened | None
    is_sent_back: bool = False


class Sharpening(Briefed, frozen=True):
    kind: Literal["sharpener"] = "sharpener"
    plan: Plan


class Outlining(Briefed, frozen=True):
    kind: Literal["outliner"] = "outliner"


class Researching(Briefed, frozen=True):
    kind: Literal["researcher"] = "researcher"
    topic: Topic
    until: str
    missing: str


class Auditing(Briefed, frozen=True):
    kind: Literal["auditor"] = "auditor"
    dossier: Ref


class Editing(Briefed, frozen=True):
    kind: Literal["editor"] = "editor"
    inquiry: Inquiry


class Sorting(Briefed, frozen=True):
    kind: Literal["sorter"] = "sorter"
    stories: Ref  # only those of this batch
    numbers: list[int]


class Highlighting(Briefed, frozen=True):
    kind: Literal["highlighter"] = "highlighter"
    edition: Edition


class Reflecting(Briefed, frozen=True):
    kind: Literal["reflector"] = "reflector"
    about: str


class Advising(Briefed, frozen=True):
    kind: Literal["advisor"] = "advisor"
    base: Snapshot
    question: str


class Reassigning(Briefed, frozen=True):
    kind: Literal["reassigner"] = "reassigner"
    task: Task
    diffstat: str
    failures: Results
    makers: list[Role]  # the present one first


class Making(Briefed, frozen=True):
    kind: Literal["maker"] = "maker"
    task: Task
    criteria: list[JobCriterion]
    base: Snapshot
    baseline: Results
    previous: Round | None
    rounds_left: int
    is_verified: bool
    is_advised: bool
    dossiers: list[Ref] | None  # None if the mission did no research on the web
    parts: list[tuple[Snapshot, Snapshot]] = Field(default_factory=list)  # these two as in `Audit`
    is_merged: bool = False


class Verifying(Briefed, frozen=True):
    """Holds nothing that the maker said."""

    kind: Literal["verifier", "reviewer"] = "verifier"
    verified: Results = Field(default_factory=dict)  # for the commander's final review
    task: Task
    criteria: list[JobCriterion]
    base: Snapshot
    baseline: Results
    checks: Results


Briefing = Annotated[
    Planning
    | Sharpening
    | Outlining
    | Researching
    | Auditing
    | Editing
    | Sorting
    | Highlighting
    | Reflecting
    | Advising
    | Reassigning
    | Making
    | Verifying,
    Field(discriminator="kind"),
]
BRIEFING: TypeAdapter[Briefing] = TypeAdapter(Briefing)


def for_agent(words: list[Said], briefing: Briefing, job: Job) -> list[Said]:
    """All of them, except that a mission's files must not reach the open web through its researchers."""
    is_outside = isinstance(briefing, Researching) and briefing.topic.web and isinstance(job, MissionJob)
    return [said for said in words if not (is_outside and said.may_quote_the_project)]
