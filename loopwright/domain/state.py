"""Everything a run knows. It is serialisable, so that a stopped run can start again from it."""

from typing import Literal

from pydantic import BaseModel, Field, SerializeAsAny, ValidationInfo, field_validator

from loopwright.domain.agents import Assignment, Response
from loopwright.domain.edition import Edition
from loopwright.domain.gates import Answer, Gate
from loopwright.domain.inquiry import Inquiry
from loopwright.domain.job import JOB_TYPES, Job, Kind
from loopwright.domain.models import ModelName, Roster
from loopwright.domain.permissions import Grants
from loopwright.domain.plan import Plan, Sharpened
from loopwright.domain.rounds import Progress, Results, Snapshot
from loopwright.domain.text import Ref

Outcome = Literal["accepted", "partial", "overridden", "rejected", "stopped", "failed"]
Route = Literal["branch", "apply"]


class Baseline(BaseModel, frozen=True):
    """The person's folder as it was when the run read it."""

    snapshot: Snapshot
    commit: str | None = None  # HEAD; empty in a repository without commits, None in a plain folder
    uncommitted: Ref | None = None  # paths, separated by NUL
    uncommitted_names: str = ""
    hidden: dict[str, Snapshot] = Field(default_factory=dict)  # by criterion


class Draft(BaseModel):
    version: int
    plan: Plan
    approved: bool = False
    sent_back: str = ""


class Rates(BaseModel, frozen=True):
    """US dollars per million tokens."""

    input: float
    output: float


class Budget(BaseModel):
    usd: float = 0
    minutes: float = 0
    usd_spent: float = 0
    minutes_used: float = 0


class Delivery(BaseModel, frozen=True):
    route: Route | Literal["report"]
    place: str  # the branch, folder or file


class RunState(BaseModel):
    key: str  # the store's name for the run; workflow ids get reused
    id: str
    kind: Kind
    job: SerializeAsAny[Job]
    folder: str = ""
    about: str | None = None  # in a reflection, the key of the run that it looks back on

    phase: str = "preflight"
    paused: bool = False
    resumed: int = 0  # times
    outcome: Outcome | None = None
    summary: str = ""
    budget: Budget = Field(default_factory=Budget)

    roster: Roster = Field(default_factory=dict)
    confirmed: dict[ModelName, Rates] = Field(default_factory=dict)
    assignments: dict[str, Assignment] = Field(default_factory=dict)  # unfinished, by agent
    responses: dict[str, Response] = Field(default_factory=dict)  # not yet read, by agent
    conversations: dict[str, str] = Field(default_factory=dict)  # by agent and model

    baseline: Baseline | None = None
    environment: Ref | None = None
    first_results: Results | None = None
    drafts: list[Draft] = Field(default_factory=list)
    inquiry: Inquiry | None = None
    sharpened: Sharpened | None = None
    edition: Edition | None = None
    tasks: dict[str, Progress] = Field(default_factory=dict)
    delivery: Delivery | None = None

    gates: dict[str, Gate] = Field(default_factory=dict)
    answers: dict[str, Answer] = Field(default_factory=dict)
    grants: Grants = Field(default_factory=Grants)
    steering: list[str] = Field(default_factory=list)
    clarifications: list[str] = Field(default_factory=list)  # answers to agents' questions
    ignored: list[str] = Field(default_factory=list)

    @field_validator("job", mode="before")
    @classmethod
    def _as_its_kind(cls, job: object, info: ValidationInfo) -> object:
        return JOB_TYPES[info.data["kind"]].model_validate(job) if isinstance(job, dict) else job

    @property
    def runs_commands(self) -> bool:
        return "criteria" not in self.job.unused

    @property
    def held(self) -> bool:
        """No branch may go on, nor spend."""
        run_wide = any(gate.kind in ("budget", "blocked") for gate in self.gates.values())
        return self.paused or run_wide or self.outcome is not None

    @property
    def current(self) -> Progress | None:
        return next(reversed(self.tasks.values()), None)

    @property
    def plan(self) -> Plan | None:
        return self.drafts[-1].plan if self.drafts else None

    @property
    def origin(self) -> Baseline:
        assert self.baseline, "the folder is read before any work starts"
        return self.baseline

    @property
    def head(self) -> Snapshot:
        return self.current.head if self.current else self.origin.snapshot
