"""The activities, by name and type. Workflows call these; `activities/` implements them."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from loopwright.domain.agents import Assignment, Response, StintEnd
from loopwright.domain.branches import BranchFiles
from loopwright.domain.breaches import Breach
from loopwright.domain.edition import Collected, Edition, Pile
from loopwright.domain.job import JobCriterion
from loopwright.domain.models import ModelName, Roster
from loopwright.domain.notices import News, Notifying
from loopwright.domain.permissions import Grants, Petition
from loopwright.domain.plan import Task
from loopwright.domain.rounds import Results, Snapshot
from loopwright.domain.state import Baseline, Budget, Delivery, Rates, Route, RunState
from loopwright.domain.text import Ref

In = TypeVar("In", bound=BaseModel)
Out = TypeVar("Out", bound=BaseModel)


@dataclass(frozen=True)
class Contract(Generic[In, Out]):
    name: str
    takes: type[In]
    returns: type[Out]


# The types of ApplicationError that a workflow tells apart.
BAD_INPUT = "BadInput"
BLOCKED = "Blocked"  # details: the model, if it is one that is missing
OUT_OF_BUDGET = "OutOfBudget"  # details: a `Resource`

Resource = Literal["usd", "minutes"]

MAX_PAYLOAD = 2_000_000  # bytes; Temporal allows 2 MiB

# In place of a job: go on with the stopped or failed run of this workflow id.
RESUME = {"resume": True}

# The reason on a reset that upgrades a workflow, which tells it from a reset by a person.
UPGRADE = "Loopwright was upgraded"

# The function that the worker lends to workflows, so that a query can read the store.
READ_DOCUMENT = "loopwright_read_document"


class Message(BaseModel, frozen=True):
    pass


class ForRun(Message, frozen=True):
    run: str


class Cast(Message, frozen=True):
    roster: Roster
    longest_history: int


EventKind = Literal["step", "source", "failure", "retry", "file", "person"]


class Event(Message, frozen=True):
    kind: EventKind
    id: str
    at: datetime
    text: str


class Checkpoint(Message, frozen=True):
    state: RunState
    events: list[Event]
    documents: bool  # whether to rewrite the run's documents too


class Keep(Message, frozen=True):
    text: str


class Kept(Message, frozen=True):
    ref: Ref


class Receipt(Message, frozen=True):
    budget: Budget
    folder: str
    searchable: bool
    notifying: Notifying | None
    secrets: list[str] = Field(default_factory=list)  # newly found; history holds them already


class Named(Message, frozen=True):
    id: str


class Parcel(Message, frozen=True):
    """A saved state may be larger than a Temporal payload, so its JSON travels in pieces."""

    piece: str
    following: Ref | None


class TakeOver(Named, frozen=True):
    execution: str
    first_execution: str
    was_reset: bool


class Handover(Message, frozen=True):
    """Empty unless the workflow was upgraded."""

    saved: Parcel | None = None
    applied: list[int] = []  # the positions of the signals that the saved state already holds
    is_cancelled: bool = False


class Confirm(ForRun, frozen=True):
    model: ModelName
    runs_commands: bool


class Confirmed(Message, frozen=True):
    rates: Rates | None  # None: the run was put on hold first


class Prepare(ForRun, frozen=True):
    baseline: Baseline
    environment: Ref | None
    install: Petition | None  # to run on top of `environment`; None runs the job's set-up


class Prepared(Message, frozen=True):
    environment: Ref | None = None
    manifests: dict[str, Snapshot] = Field(default_factory=dict)  # the files that installs have changed
    failure: str = ""


class InWorkspace(ForRun, frozen=True):
    environment: Ref | None
    grants: Grants


class Stint(InWorkspace, frozen=True):
    assignment: Assignment
    response: Response | None


class Stinted(Message, frozen=True):
    end: StintEnd


class Measure(InWorkspace, frozen=True):
    task: Task
    criteria: list[JobCriterion]
    hidden: dict[str, Snapshot]
    base: Snapshot
    snapshot: Snapshot | None  # None measures the baseline
    series: str  # results are compared for flakiness only until a person intervenes


class Measured(Message, frozen=True):
    results: Results


class Audit(ForRun, frozen=True):
    grants: Grants
    task: Task
    base: Snapshot
    snapshot: Snapshot
    dossiers: list[Ref] | None  # None if the mission did no research on the web
    parts: list[tuple[Snapshot, Snapshot]]  # the base and the work of each finished task that it takes over
    is_merged: bool  # it began from a merge by the engine, which may have left conflict markers


class Audited(Message, frozen=True):
    breaches: list[Breach]


class Inspect(ForRun, frozen=True):
    baseline: Baseline
    snapshot: Snapshot


class Inspected(Message, frozen=True):
    diffstat: str
    routes: list[Route]
    folder: str
    folder_changed: bool
    why_no_branch: str = ""
    branch: BranchFiles = BranchFiles()
    all_files: str = ""  # the file that names them all, if a gate cannot
    delivery: Delivery | None = None  # if this very work has been delivered


class Export(ForRun, frozen=True):
    base: Snapshot
    snapshot: Snapshot
    paths: list[str]


class Exported(Message, frozen=True):
    folder: str
    paths: list[str]


class Combination(Message, frozen=True):
    folder: Snapshot  # as it is now
    merged: Snapshot
    is_proven: bool  # the merge added nothing to the work, so its checks have passed already
    needs_set_up: bool  # the folder declares other dependencies than the run has installed


class Combined(Message, frozen=True):
    combination: Combination | None = None
    refusal: str = ""


class Deliver(Inspect, frozen=True):
    route: Route
    message: str
    combination: Combination | None = None  # for `apply`
    left_off: list[str] = Field(default_factory=list)  # a branch, as the gate said


class Delivered(Message, frozen=True):
    delivery: Delivery | None = None
    refusal: str = ""
    is_outdated: bool = False  # refused only because the folder changed after the combination was made
    failures: Results = {}  # of the combination's checks


class Merge(ForRun, frozen=True):
    base: Snapshot
    ours: Snapshot
    theirs: Snapshot


class Merged(Message, frozen=True):
    snapshot: Snapshot
    conflicts: list[str]


class NextRun(Message, frozen=True):
    at: datetime | None


class Collect(ForRun, frozen=True):
    source: str
    day: date


class PileUp(ForRun, frozen=True):
    pile: Pile
    harvests: list[Ref]


class WriteBrief(ForRun, frozen=True):
    edition: Edition


class Notify(Message, frozen=True):
    """Not a `ForRun`, whose time would count against the run."""

    news: News
    retry_in: int | None  # seconds; None at the last attempt


class Notified(Message, frozen=True):
    is_settled: bool  # no target is left to try again


class Undelivered(Notify, frozen=True):
    trouble: str


# Local activities: quick, and their input never enters history.
TAKE_OVER = Contract("take_over", TakeOver, Handover)
CAST = Contract("cast", RunState, Cast)
KEEP = Contract("keep", Keep, Kept)
CHECKPOINT = Contract("checkpoint", Checkpoint, Receipt)
LOG_UNDELIVERED = Contract("log_undelivered_notice", Undelivered, Message)

RECALL = Contract("recall", Named, Parcel)
RECALL_MORE = Contract("recall_more", Named, Parcel)
CONFIRM = Contract("confirm_model", Confirm, Confirmed)
CAPTURE = Contract("read_folder", ForRun, Baseline)
PREPARE = Contract("set_up", Prepare, Prepared)
STINT = Contract("stint", Stint, Stinted)
MEASURE = Contract("run_checks", Measure, Measured)
AUDIT = Contract("audit", Audit, Audited)
MERGE = Contract("merge", Merge, Merged)
INSPECT = Contract("inspect", Inspect, Inspected)
EXPORT = Contract("export_samples", Export, Exported)
COMBINE = Contract("merge_with_folder", Inspect, Combined)
DELIVER = Contract("deliver", Deliver, Delivered)
HAND_IN = Contract("hand_in_report", ForRun, Delivery)
NEXT_RUN = Contract("next_scheduled_run", Named, NextRun)
OPEN_EDITION = Contract("open_brief", ForRun, Edition)
COLLECT = Contract("collect", Collect, Collected)
PILE_UP = Contract("merge_items", PileUp, Pile)
WRITE_BRIEF = Contract("write_brief", WriteBrief, Delivery)
NOTIFY = Contract("send_notice", Notify, Notified)
