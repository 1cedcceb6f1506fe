"""What each kind of agent is told. Its `kind` names its folder in `activities/roles/`."""

from typing import Literal

from pydantic import BaseModel, Field

from loopwright.domain.agents.models import Role
from loopwright.domain.brief.edition import Edition
from loopwright.domain.core.job import Job, JobCriterion, MissionJob
from loopwright.domain.core.steering import PersonMessage
from loopwright.domain.mission.plan import Plan, Sharpened, Task
from loopwright.domain.mission.state import ToolsAtHand
from loopwright.domain.proof.reproductions import Reproduction, Rerun
from loopwright.domain.proof.rounds import EMPTY, Results, Round, Snapshot
from loopwright.domain.research.findings import is_url
from loopwright.domain.research.inquiry import Inquiry, Outline, Topic
from loopwright.domain.text.strings import Ref


class Briefing(BaseModel, frozen=True):
    kind: str
    snapshot: Snapshot = EMPTY  # the files that it can see


class CommanderBriefing(Briefing, frozen=True):
    kind: Literal["commander"] = "commander"
    version: int
    baseline: Results
    previous: Plan | None
    inquiry: Inquiry | None
    sharpened: Sharpened | None
    is_sent_back: bool = False
    tools: ToolsAtHand | None = None


class SharpenerBriefing(Briefing, frozen=True):
    kind: Literal["sharpener"] = "sharpener"
    plan: Plan
    tools: ToolsAtHand | None = None


class OutlinerBriefing(Briefing, frozen=True):
    kind: Literal["outliner"] = "outliner"
    sent_back: Outline | None = None


class ResearcherBriefing(Briefing, frozen=True):
    kind: Literal["researcher"] = "researcher"
    topic: Topic
    until: str
    missing: str
    has_private_peers: bool = False  # another researcher reads what the open web may not


class AuditorBriefing(Briefing, frozen=True):
    kind: Literal["auditor"] = "auditor"
    dossier: Ref | None = None  # it judges either these findings
    inquiry: Inquiry | None = None  # or this draft of the report


class EditorBriefing(Briefing, frozen=True):
    kind: Literal["editor"] = "editor"
    inquiry: Inquiry


class SorterBriefing(Briefing, frozen=True):
    kind: Literal["sorter"] = "sorter"
    stories: Ref  # only those of this batch
    numbers: list[int]


class HighlighterBriefing(Briefing, frozen=True):
    kind: Literal["highlighter"] = "highlighter"
    edition: Edition


class ReflectorBriefing(Briefing, frozen=True):
    kind: Literal["reflector"] = "reflector"
    about: str


class AdvisorBriefing(Briefing, frozen=True):
    kind: Literal["advisor"] = "advisor"
    base: Snapshot
    question: str


class ReassignerBriefing(Briefing, frozen=True):
    kind: Literal["reassigner"] = "reassigner"
    task: Task
    diffstat: str
    failures: Results
    makers: list[Role]  # the present one first


class MakerBriefing(Briefing, frozen=True):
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
    parts: list[tuple[Snapshot, Snapshot]] = Field(default_factory=list)  # these two as in `AuditInput`
    is_merged: bool = False
    reproductions: list[Reproduction] = Field(default_factory=list)  # that its work must pass


class VerifierBriefing(Briefing, frozen=True):
    """For the verifier, it holds nothing that the maker said."""

    kind: Literal["verifier", "reviewer"] = "verifier"
    verified: Results = Field(default_factory=dict)  # for the commander's final review
    remarks: dict[str, list[str]] = Field(default_factory=dict)  # the same
    task: Task
    criteria: list[JobCriterion]
    settled: list[JobCriterion] = Field(default_factory=list)  # it owes these no verdict, but may fail them
    base: Snapshot
    baseline: Results
    checks: Results
    failed_before: dict[int, Results] = Field(default_factory=dict)  # by round
    reruns: list[Rerun] = Field(default_factory=list)  # on this work, and those that a person dismissed
    is_one_of_two: bool = False  # both the verifier and the final review judge these files

    @property
    def must_reopen(self) -> bool:
        """Not the final review, since the verifier has just reopened these very files."""
        return self.task.desktop and self.kind == "verifier"


def has_own_data(job: Job) -> bool:
    """Whether its agents can read anything that is not on the web."""
    return isinstance(job, MissionJob) or bool(job.repo or job.mcp) or not all(map(is_url, job.sources))


def for_agent(words: list[PersonMessage], briefing: Briefing, job: Job) -> list[PersonMessage]:
    """The person's messages that this agent may read.

    Web researchers get none that may quote the project, since they could pass it on to the web.
    """
    is_outside = (
        isinstance(briefing, ResearcherBriefing)
        and briefing.topic.web
        and (has_own_data(job) or briefing.has_private_peers)
    )
    return [said for said in words if not (is_outside and said.may_quote_the_project)]
