"""The activities, by name and type. Workflows call these; `activities/` implements them."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from loopwright.domain.agents.assignments import Assignment, KeptCache, Response, TurnsEnd
from loopwright.domain.agents.models import ModelName, Roster
from loopwright.domain.brief.edition import Collected, Edition, PendingStories
from loopwright.domain.core.job import JobCriterion
from loopwright.domain.core.notices import News, Notifying
from loopwright.domain.core.state import Baseline, Budget, Delivery, DeliveryRoute, Joined, Rates, RunSpec
from loopwright.domain.forges.pull_requests import PullOffer
from loopwright.domain.gates.permissions import Grants, PermissionRequest
from loopwright.domain.mission.estimates import Forecast
from loopwright.domain.mission.plan import Task
from loopwright.domain.mission.state import ToolsAtHand
from loopwright.domain.project.branches import BranchFiles, BranchOffer
from loopwright.domain.project.commit_messages import Trailer
from loopwright.domain.project.earlier_work import EarlierWork
from loopwright.domain.proof.breaches import Breach
from loopwright.domain.proof.hunks import Hunk
from loopwright.domain.proof.reproductions import Reproduction, Rerun
from loopwright.domain.proof.rounds import Results, Snapshot
from loopwright.domain.text.strings import Ref

In = TypeVar("In", bound=BaseModel)
Out = TypeVar("Out", bound=BaseModel)


@dataclass(frozen=True)
class ActivityType(Generic[In, Out]):
    name: str
    takes: type[In]
    returns: type[Out]


# The types of ApplicationError that a workflow tells apart.
BAD_INPUT = "BadInput"
BLOCKED = "Blocked"  # details: the model, if it is one that is missing
MODEL_DOWN = "ModelDown"  # details: an `Outage`
OUT_OF_BUDGET = "OutOfBudget"  # details: a `Resource`

Resource = Literal["usd", "minutes", "backlog"]  # the last is the money of the run's backlog

MAX_PAYLOAD = 2_000_000  # bytes; Temporal allows 2 MiB

# In place of a job: go on with the stopped or failed run of this workflow id.
RESUME = {"resume": True}

# The reason on a reset that upgrades a workflow, which tells it from a reset by a person.
UPGRADE = "Loopwright was upgraded"

# The name of a function that the worker passes into the workflow sandbox, so that a query can read the store.
READ_DOCUMENT = "loopwright_read_document"


class Payload(BaseModel, frozen=True):
    pass


class ForRun(Payload, frozen=True):
    run: str


class ConfirmDesktopInput(ForRun, frozen=True):
    snapshot: Snapshot
    environment: Ref | None
    applications: list[str]


class ChosenModels(Payload, frozen=True):
    roster: Roster
    longest_history: int


class ForecastInput(Payload, frozen=True):
    models: list[ModelName]


class FindToolsInput(ForRun, frozen=True):
    environment: Ref | None
    snapshot: Snapshot


EventKind = Literal["step", "source", "failure", "retry", "file", "person"]


class Event(Payload, frozen=True):
    kind: EventKind
    id: str
    at: datetime
    text: str


class CheckpointInput(Payload, frozen=True):
    key: str
    state: str  # the root of a `CutState`
    parts: dict[str, str | None]  # None for one that the last checkpoint had too
    events: list[Event]
    documents: bool  # whether to rewrite the run's documents too


class StoreTextInput(Payload, frozen=True):
    text: str


class StoreTextResult(Payload, frozen=True):
    ref: Ref


class Receipt(Payload, frozen=True):
    budget: Budget
    folder: str
    searchable: bool
    notifying: Notifying | None
    # Newly found in what the person typed, which history holds anyway.
    secrets: list[str] = Field(default_factory=list)


class CheckpointResult(Payload, frozen=True):
    receipt: Receipt | None  # None if the store lacks a part that was left out, so that nothing was saved


class ById(Payload, frozen=True):
    id: str


class StatePiece(Payload, frozen=True):
    """A saved state may be larger than a Temporal payload, so its JSON travels in pieces."""

    piece: str
    following: Ref | None


class TakeOverInput(ById, frozen=True):
    execution: str
    first_execution: str
    was_reset: bool


class TakeOverResult(Payload, frozen=True):
    """Empty unless the workflow was upgraded."""

    saved: StatePiece | None = None
    applied: list[int] = []  # the positions of the signals that the saved state already holds
    is_cancelled: bool = False


class ConfirmModelInput(ForRun, frozen=True):
    model: ModelName
    runs_commands: bool


class ConfirmModelResult(Payload, frozen=True):
    rates: Rates | None  # None: the run was put on hold first


class TryModelInput(ForRun, frozen=True):
    model: ModelName


class ReadFolderInput(ForRun, frozen=True):
    base: str | None = None  # a revision to read in place of the working tree


class SetUpInput(ForRun, frozen=True):
    baseline: Baseline
    environment: Ref | None
    install: PermissionRequest | None  # to run on top of `environment`; None runs the job's set-up


class SetUpResult(Payload, frozen=True):
    environment: Ref | None = None
    manifests: dict[str, Snapshot] = Field(default_factory=dict)  # the files that installs have changed
    failure: str = ""


class InWorkspace(ForRun, frozen=True):
    environment: Ref | None
    grants: Grants


class AgentTurnsInput(InWorkspace, frozen=True):
    assignment: Assignment
    response: Response | None
    is_patient: bool = False  # the job is, and its deadline has not passed


class AgentTurnsResult(Payload, frozen=True):
    end: TurnsEnd
    words_heard: int = 0  # how many of the person's messages the agent has been given
    cache: KeptCache | None = None


class RefreshCacheInput(ForRun, frozen=True):
    cache: KeptCache


class RefreshCacheResult(Payload, frozen=True):
    cache: KeptCache | None  # None if it is gone, or worth no further refresh


class RunChecksInput(InWorkspace, frozen=True):
    task: Task
    criteria: list[JobCriterion]
    hidden: dict[str, Snapshot]
    base: Snapshot
    snapshot: Snapshot | None  # None measures the baseline
    has_maker_next: bool = False
    # Runs of a check are compared for flakiness only within a series. A person's answer starts a new one.
    series: str
    # For a mission's whole: the work of tasks, with the criteria that must still pass under its tests.
    proved_on: dict[Snapshot, list[str]] = Field(default_factory=dict)
    first_base: Snapshot | None = None  # of that work, which may be older than `base`


class RunChecksResult(Payload, frozen=True):
    results: Results


class RerunCommandsInput(ForRun, frozen=True):
    environment: Ref | None
    task: str
    snapshot: Snapshot
    reproductions: list[Reproduction]


class RerunCommandsResult(Payload, frozen=True):
    reruns: list[Rerun]


class MarkHunksInput(ForRun, frozen=True):
    environment: Ref | None
    task: str
    criteria: list[JobCriterion]  # those with a check
    hidden: dict[str, Snapshot]
    base: Snapshot
    snapshot: Snapshot
    is_alone: bool = False  # no judge runs commands meanwhile, which could disturb a trial
    only_known: bool = False  # try nothing, and give the marks so far


class MarkHunksResult(Payload, frozen=True):
    hunks: list[Hunk]


class AuditInput(ForRun, frozen=True):
    grants: Grants
    task: Task
    base: Snapshot
    snapshot: Snapshot
    dossiers: list[Ref] | None  # None if the mission did no research on the web
    parts: list[tuple[Snapshot, Snapshot]]  # the base and the work of each finished task that it takes over
    is_merged: bool  # it began from a merge by the engine, which may have left conflict markers


class AuditResult(Payload, frozen=True):
    breaches: list[Breach]


class InspectInput(ForRun, frozen=True):
    baseline: Baseline
    snapshot: Snapshot


class InspectResult(Payload, frozen=True):
    diffstat: str
    routes: list[DeliveryRoute]
    folder: str
    folder_changed: bool
    why_no_branch: str = ""
    branch: BranchFiles = BranchFiles()
    all_files: str = ""  # the file that names them all, if a gate cannot
    delivery: Delivery | None = None  # if this very work has been delivered


class OfferBranchInput(ForRun, frozen=True):
    baseline: Baseline
    account: str  # the commit message that a model wrote, if any did
    trailers: list[Trailer]
    proof: str = ""  # for a pull request
    is_proven: bool = True  # false if the person overrode a failure


class ExportSamplesInput(ForRun, frozen=True):
    base: Snapshot
    snapshot: Snapshot
    paths: list[str]


class ExportSamplesResult(Payload, frozen=True):
    folder: str
    paths: list[str]


class FolderMerge(Payload, frozen=True):
    folder: Snapshot  # as it is now
    merged: Snapshot
    is_proven: bool  # the merge added nothing to the work, so its checks have passed already
    needs_set_up: bool  # the folder declares other dependencies than the run has installed


class MergeWithFolderResult(Payload, frozen=True):
    combination: FolderMerge | None = None
    refusal: str = ""


class DeliverInput(InspectInput, frozen=True):
    route: DeliveryRoute
    message: str
    adds_to: str = ""  # a delivered branch, to commit on in place of a new one
    combination: FolderMerge | None = None  # for `apply`
    pull: PullOffer | None = None  # for `pr`
    left_off: list[str] = Field(default_factory=list)  # the paths that the gate said stay off the branch


class DeliverResult(Payload, frozen=True):
    delivery: Delivery | None = None
    refusal: str = ""
    is_outdated: bool = False  # refused only because the folder changed after the combination was made
    is_unfinished: bool = False  # refused after its branch was pushed
    failures: Results = {}  # of the combination's checks


class MergeInput(ForRun, frozen=True):
    base: Snapshot
    ours: Snapshot
    theirs: Snapshot


class MergeResult(Payload, frozen=True):
    snapshot: Snapshot
    conflicts: list[str]


class JoinBranchResult(MergeResult, frozen=True):
    joined: Joined
    diffstat: str
    protected: list[str]  # the protected files that the branch has changed, where they merged cleanly
    deleted: list[str]  # by the branch


class NextRun(Payload, frozen=True):
    at: datetime | None


class CollectInput(ForRun, frozen=True):
    source: str
    day: date


class MergeItemsInput(ForRun, frozen=True):
    pile: PendingStories
    harvests: list[Ref]


class WriteBriefInput(ForRun, frozen=True):
    edition: Edition


class SendNoticeInput(Payload, frozen=True):
    """Not a `ForRun`, whose time would count against the run."""

    news: News
    retry_in: int | None  # seconds; None at the last attempt


class SendNoticeResult(Payload, frozen=True):
    is_settled: bool  # no target is left to try again


class UndeliveredNotice(SendNoticeInput, frozen=True):
    trouble: str


# Local activities: quick, and their input never enters history.
TAKE_OVER = ActivityType("take_over", TakeOverInput, TakeOverResult)
CHOOSE_MODELS = ActivityType("choose_models", RunSpec, ChosenModels)
FORECAST = ActivityType("forecast", ForecastInput, Forecast)
STORE_TEXT = ActivityType("store_text", StoreTextInput, StoreTextResult)
CHECKPOINT = ActivityType("checkpoint", CheckpointInput, CheckpointResult)
LOG_UNDELIVERED = ActivityType("log_undelivered_notice", UndeliveredNotice, Payload)

LOAD_STATE = ActivityType("load_state", ById, StatePiece)
LOAD_MORE_STATE = ActivityType("load_more_state", ById, StatePiece)
CONFIRM_MODEL = ActivityType("confirm_model", ConfirmModelInput, ConfirmModelResult)
TRY_MODEL = ActivityType("try_model", TryModelInput, Payload)
CONFIRM_MCP_SERVERS = ActivityType("confirm_mcp_servers", ForRun, ForRun)
CONFIRM_DESKTOP = ActivityType("confirm_desktop", ConfirmDesktopInput, ForRun)
FIND_EARLIER_WORK = ActivityType("find_earlier_work", ForRun, EarlierWork)
READ_FOLDER = ActivityType("read_folder", ReadFolderInput, Baseline)
SET_UP = ActivityType("set_up", SetUpInput, SetUpResult)
FIND_TOOLS = ActivityType("find_tools", FindToolsInput, ToolsAtHand)
AGENT_TURNS = ActivityType("agent_turns", AgentTurnsInput, AgentTurnsResult)
REFRESH_CACHE = ActivityType("refresh_cache", RefreshCacheInput, RefreshCacheResult)
RUN_CHECKS = ActivityType("run_checks", RunChecksInput, RunChecksResult)
RERUN_COMMANDS = ActivityType("rerun_commands", RerunCommandsInput, RerunCommandsResult)
MARK_HUNKS = ActivityType("mark_hunks", MarkHunksInput, MarkHunksResult)
AUDIT = ActivityType("audit", AuditInput, AuditResult)
MERGE = ActivityType("merge", MergeInput, MergeResult)
JOIN_BRANCH = ActivityType("join_branch", InspectInput, JoinBranchResult)
INSPECT = ActivityType("inspect", InspectInput, InspectResult)
OFFER_BRANCH = ActivityType("offer_branch", OfferBranchInput, BranchOffer)
EXPORT_SAMPLES = ActivityType("export_samples", ExportSamplesInput, ExportSamplesResult)
MERGE_WITH_FOLDER = ActivityType("merge_with_folder", InspectInput, MergeWithFolderResult)
DELIVER = ActivityType("deliver", DeliverInput, DeliverResult)
HAND_IN_REPORT = ActivityType("hand_in_report", ForRun, Delivery)
NEXT_SCHEDULED_RUN = ActivityType("next_scheduled_run", ById, NextRun)
OPEN_BRIEF = ActivityType("open_brief", ForRun, Edition)
COLLECT = ActivityType("collect", CollectInput, Collected)
MERGE_ITEMS = ActivityType("merge_items", MergeItemsInput, PendingStories)
WRITE_BRIEF = ActivityType("write_brief", WriteBriefInput, Delivery)
SEND_NOTICE = ActivityType("send_notice", SendNoticeInput, SendNoticeResult)
