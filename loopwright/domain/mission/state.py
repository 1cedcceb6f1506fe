"""The state of a mission: its plan, beside the research and the loops that it runs."""

from typing import Literal

from pydantic import BaseModel, Field

from loopwright.domain.core.state import RunState
from loopwright.domain.core.state_parts import Part
from loopwright.domain.mission.estimates import Forecast
from loopwright.domain.mission.plan import WHOLE, Plan, Sharpened
from loopwright.domain.proof.rounds import Results, Snapshot
from loopwright.domain.proof.state import LoopState
from loopwright.domain.research.state import ResearchState
from loopwright.domain.text.strings import Ref, digest

MissionRoute = Literal["direct", "advisor", "full"]


class ToolsAtHand(BaseModel, frozen=True):
    """What a check can run."""

    programs: list[str]
    missing: list[str]  # of the common ones
    python_modules: list[str]


class Draft(BaseModel):
    version: int  # 0 if it has questions for research, and 1 if it can be carried out
    plan: Plan
    baseline: Results | None = None  # of the checks that the commander wrote
    approved: bool = False
    sent_back: str = ""

    @property
    def subject(self) -> str:
        """Without defaults, so that it stays the same when a later version adds a field."""
        return digest(self.plan.model_dump_json(exclude_defaults=True))


class MissionState(LoopState, ResearchState):
    first_results: Results | None = None  # of the person's checks, before any planning
    tools: ToolsAtHand | None = None
    forecast: Forecast | None = None
    route: MissionRoute | None = None
    drafts: list[Part[Draft]] = Field(default_factory=list)
    sharpened: Sharpened | None = None
    merged: list[str] = Field(default_factory=list)
    integrated: Snapshot | None = None  # the work of the merged tasks

    @property
    def plan(self) -> Plan | None:
        return self.drafts[-1].plan if self.drafts else None

    @property
    def head(self) -> Snapshot:
        return self.integrated if self.integrated and WHOLE not in self.tasks else super().head

    @property
    def has_commander(self) -> bool:
        return self.route == "full"

    @property
    def has_advisor(self) -> bool:
        return self.route == "advisor"

    @property
    def web_dossiers(self) -> list[Ref] | None:
        return self.inquiry.web_dossiers if self.inquiry else None

    @property
    def finished_steps(self) -> list[str]:
        return [
            *(f"plan v{draft.version}" for draft in self.drafts if draft.approved),
            *super().finished_steps,
        ]

    @property
    def rests_on_baseline(self) -> bool:
        return super().rests_on_baseline or any(draft.approved for draft in self.drafts)

    def forget_baseline(self) -> None:
        super().forget_baseline()
        self.first_results = self.tools = None
        for draft in self.drafts:
            draft.baseline = None


def tried_in_planning(state: RunState) -> list[Results]:
    """What the checks gave on the untouched files, before any task began."""
    if not isinstance(state, MissionState):
        return []
    return [each for each in (state.first_results, *(draft.baseline for draft in state.drafts)) if each]


def plan_of(state: RunState) -> Plan | None:
    """For code that shows a run of any kind."""
    return state.plan if isinstance(state, MissionState) else None
