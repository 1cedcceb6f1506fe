"""What a run of any kind knows. It is serialisable, so that a stopped run can start again from it.

Each kind adds its own fields in a subclass, in the `state.py` of its subject's package.
"""

from datetime import datetime
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, SerializeAsAny, ValidationInfo

from loopwright.domain.agents.assignments import Assignment, KeptCache, Response
from loopwright.domain.agents.cooldown import Outage
from loopwright.domain.agents.models import ModelName, Roster, Service
from loopwright.domain.backlog.membership import Membership, Place
from loopwright.domain.core.formats import FORMAT
from loopwright.domain.core.job import JOB_TYPES, Job, Kind
from loopwright.domain.core.standings import ProgressSummary
from loopwright.domain.core.state_parts import Part
from loopwright.domain.core.steering import IgnoredSignal, PersonMessage
from loopwright.domain.forges.pull_requests import PullRequest
from loopwright.domain.gates.gate import Answer, Gate, GateKind, kind_of
from loopwright.domain.gates.permissions import Grants
from loopwright.domain.project.earlier_work import EarlierWork
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.secrets.masked_state import with_masks
from loopwright.domain.secrets.masking import Masker
from loopwright.domain.text.strings import Ref

Outcome = Literal["accepted", "unverified", "partial", "overridden", "rejected", "stopped", "failed"]
DeliveryRoute = Literal["branch", "apply", "pr"]
Occasion = Literal["gate", "reminder", "brief", "outage", "pull_request", "ending"]  # for a notice

PRUNED = "was pruned: its workspaces, diffs and transcripts are gone"


class Joined(BaseModel, frozen=True):
    """The delivered branch into which a run merges its baseline."""

    ref: str
    commit: str
    snapshot: Snapshot
    paths: list[str]  # that the branch has changed


class Baseline(BaseModel, frozen=True):
    """The person's folder as it was when the run read it, or a commit of their repository."""

    snapshot: Snapshot
    commit: str | None = None  # HEAD; empty in a repository without commits, None in a plain folder
    ref: str = ""  # the branch or tag that was at `commit`, in full
    uncommitted: Ref | None = None  # paths, separated by NUL
    hidden: dict[str, Snapshot] = Field(default_factory=dict)  # by criterion
    folder_now: Snapshot | None = None  # if the baseline is a commit, and not the folder
    joined: Joined | None = None

    @property
    def parent(self) -> str:
        """The commit that the work's goes on."""
        return self.joined.commit if self.joined else self.commit or ""

    @property
    def parents_ref(self) -> str:
        return self.joined.ref if self.joined else self.ref


class Rates(BaseModel, frozen=True):
    """US dollars per million tokens."""

    input: float
    output: float


class Budget(BaseModel):
    usd: float = 0
    minutes: float = 0
    usd_spent: float = 0
    usd_unconfirmed: float = 0  # the part of that for which no bill came
    minutes_used: float = 0


class Delivery(BaseModel, frozen=True):
    route: DeliveryRoute | Literal["report"]
    place: str  # the branch, folder or file, or the pull request's address
    commit: str = ""  # on that branch
    pull_request: PullRequest | None = None


def _as_its_kind(job: object, info: ValidationInfo) -> object:
    return JOB_TYPES[info.data["kind"]].model_validate(job) if isinstance(job, dict) else job


class RunSpec(BaseModel):
    """The part of a run's state that every activity needs. It does not grow with the work."""

    format: int = FORMAT
    key: str  # the store's name for the run; workflow ids get reused
    id: str
    kind: Kind
    job: Part[Annotated[SerializeAsAny[Job], BeforeValidator(_as_its_kind)]]
    grants: Grants = Field(default_factory=Grants)
    earlier: EarlierWork | None = None  # if the job `follows` another run
    backlog: Membership | None = None  # that started it
    baseline: Baseline | None = None


class RunState(RunSpec):
    asks_for_more_time: ClassVar[bool] = True  # at a `budget` gate, when its minutes run out

    folder: str = ""
    about: str | None = None  # in a reflection, the key of the run that it looks back on

    phase: str = "preflight"
    paused: bool = False
    longest_history: int = 10_000  # events, before the workflow continues as new
    resumed: int = 0  # times
    decided_at: datetime | None = None  # when Temporal handed out the workflow task that last saved it
    outcome: Outcome | None = None
    summary: str = ""
    pruned: bool = False
    budget: Budget = Field(default_factory=Budget)
    place: Place = "held"  # in its backlog
    is_beyond_backlog: bool = False  # a person has let it go on after the backlog's money ran out

    roster: Roster = Field(default_factory=dict)
    confirmed: dict[ModelName, Rates] = Field(default_factory=dict)
    outages: dict[str, Outage] = Field(default_factory=dict)  # that the run is waiting out, by model
    assignments: dict[str, Assignment] = Field(default_factory=dict)  # unfinished, by agent
    responses: dict[str, Response] = Field(default_factory=dict)  # not yet read, by agent
    conversations: dict[str, str] = Field(default_factory=dict)  # by agent and model
    caches: dict[str, KeptCache] = Field(default_factory=dict)  # worth refreshing, by agent
    patient_until: datetime | None = None  # a patient job's deadline, after which calls go at the normal tier
    is_out_of_patience: bool = False
    waits_for: dict[str, Service] = Field(default_factory=dict)  # a cheaper tier, by agent

    environment: Ref | None = None
    delivery: Delivery | None = None

    gates: dict[str, Gate] = Field(default_factory=dict)
    closed_gates: dict[str, Part[Gate]] = Field(default_factory=dict)
    asked: dict[str, str] = Field(default_factory=dict)  # the gates whose answers are unread, by their gist
    acting_on: dict[str, str] = Field(default_factory=dict)  # the same, once read but before any effect
    answers: dict[str, Answer] = Field(default_factory=dict)
    notices_due: dict[str, dict[Occasion, datetime]] = Field(default_factory=dict)  # by gate
    words: list[PersonMessage] = Field(default_factory=list)
    words_heard: int | None = None  # how many of them some agent has been given
    ignored: list[IgnoredSignal] = Field(default_factory=list)
    secrets: list[str] = Field(default_factory=list)  # that the person typed; checkpoints find them

    def shown(self) -> Self:
        """The state as a document, a page or a commit may show it."""
        return (
            with_masks(self.model_copy(update={"secrets": []}), self._masker.mask) if self.secrets else self
        )

    def mask(self, text: str) -> str:
        return self._masker.mask(text) if self.secrets else text

    @property
    def _masker(self) -> Masker:
        return Masker(self.secrets, self.key)

    @property
    def runs_commands(self) -> bool:
        return "criteria" not in self.job.unused

    @property
    def steering(self) -> list[str]:
        return [said.text for said in self.words if not said.gate]

    @property
    def unread_words(self) -> list[str]:
        """The steering and notes that came after the last agent's last turn."""
        unheard = [] if self.words_heard is None else self.words[self.words_heard :]
        return ["\n".join([said.text, *map(str, said.lines)]) for said in unheard]

    @property
    def held(self) -> bool:
        """No branch may go on, nor spend."""
        run_wide = any(gate.kind in ("budget", "blocked") for gate in self.gates.values())
        return self.paused or run_wide or self.outcome is not None

    @property
    def is_resting(self) -> bool:
        """It waits for a person, or has nothing left to make."""
        return bool(self.gates or self.paused or self.delivery)

    @property
    def origin(self) -> Baseline:
        assert self.baseline, "the folder is read before any work starts"
        return self.baseline

    def close_gate(self, gate_id: str) -> bool:
        """False if it was not open."""
        if gate := self.gates.pop(gate_id, None):
            self.closed_gates[gate_id] = gate
        return gate is not None

    def record_refusal(self, answer: Answer, refusal: str) -> None:
        self.answers[answer.gate] = answer.model_copy(update={"refusal": refusal})

    def is_asking(self, kind: GateKind) -> bool:
        return any(kind_of(gate) == kind for gate in self.asked.values())

    # Shared code asks these instead of branching on the kind. Each kind overrides those that concern it.

    @property
    def head(self) -> Snapshot:
        """The project's files, with the run's work so far."""
        return self.origin.snapshot

    @property
    def heading(self) -> str:
        return f"Goal: {self.job.goal}"

    @property
    def progress_summary(self) -> ProgressSummary:
        return ProgressSummary()

    @property
    def finished_steps(self) -> list[str]:
        return []

    @property
    def repeated_rounds(self) -> int:
        return 0

    @property
    def to_fix(self) -> list[str]:
        """What a person should mend before they run the job again."""
        blockers = [gate.question for gate in self.gates.values() if gate.kind == "blocked"]
        return [self.summary, *blockers] if self.outcome == "failed" else blockers

    @property
    def needs_ending_notice(self) -> bool:
        return True

    @property
    def rests_on_baseline(self) -> bool:
        """Whether anything would be lost if the folder were read anew."""
        return bool(self.assignments)

    def forget_baseline(self) -> None:
        self.baseline = None
