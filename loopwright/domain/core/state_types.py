"""Which class holds the state of each kind of run, for reading one back from JSON."""

from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationInfo

from loopwright.domain.backlog.state import BacklogState
from loopwright.domain.brief.state import BriefState
from loopwright.domain.core.job import Kind
from loopwright.domain.core.state import RunState
from loopwright.domain.mission.state import MissionState
from loopwright.domain.proof.state import LoopState
from loopwright.domain.research.state import ResearchState

STATE_TYPES: dict[Kind, type[RunState]] = {
    "loop": LoopState,
    "mission": MissionState,
    "research": ResearchState,
    "brief": BriefState,
    "backlog": BacklogState,
}


def _as_its_kind(state: dict[str, Any], info: ValidationInfo) -> RunState:
    return STATE_TYPES[state["kind"]].model_validate(state, context=info.context)


parse_state = TypeAdapter[RunState](Annotated[RunState, BeforeValidator(_as_its_kind)]).validate_json
