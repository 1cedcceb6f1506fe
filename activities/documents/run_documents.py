"""PLAN.md, REPORT.md and LOG.md, each a function of the run's state."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from activities.documents import report_summary
from activities.documents.rendering import TEMPLATES, Block
from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.core.activity_types import Event, EventKind
from loopwright.domain.core.state import RunState
from loopwright.domain.core.status import Status
from loopwright.domain.learning.adoption import Adoption
from loopwright.domain.mission.plan import WHOLE, in_order
from loopwright.domain.mission.routing import is_always_verified
from loopwright.domain.mission.state import MissionState, plan_of
from loopwright.domain.proof.rounds import failed
from loopwright.domain.proof.state import LoopState, tasks_of
from loopwright.domain.secrets.masked_state import with_masks
from loopwright.domain.text import markdown
from loopwright.domain.text.repeats import Repeats
from loopwright.domain.text.strings import listing
from loopwright.store.ledger import Line

# These documents are about code, so backticks keep their meaning in them.
_prose = lru_cache(maxsize=8192)(markdown.prose)  # a document is rewritten with few of its lines changed
_TEMPLATES = TEMPLATES.overlay(
    finalize=lambda value: value if isinstance(value, Block) else _prose(str(value))
)
_TEMPLATES.filters = TEMPLATES.filters | {
    "agent_label": lambda key: AgentName.of(key).label,
    "cell": lambda text: Block(_prose(text, in_a_table=True)),
    "code": lambda text: Block(markdown.code(text)),
    "failed": failed,
    "in_order": in_order,
    "listing": listing,
    "paragraphs": lambda text: Block("\n\n".join(map(_prose, filter(str.strip, text.splitlines())))),
}


def _fill(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values).rstrip() + "\n"


def render(state: RunState, spending: Sequence[Line]) -> dict[str, str]:
    """By path in the run's folder."""
    state = state.shown()
    tasks, loop = tasks_of(state), state if isinstance(state, LoopState) else None
    report = _fill(
        "report.md",
        run=state,
        status=Status.of(state),
        tasks=tasks,
        whole=tasks.get(WHOLE),
        in_short=report_summary.in_short(loop) if loop else (),
        said=report_summary.what_was_said(loop) if loop else {},
        measured=loop and report_summary.last_measured(loop),
        is_reviewed=loop and report_summary.is_reviewed(loop),
        fold=Repeats().fold,
        spending=spending,
    )
    return {"REPORT.md": report} | ({"PLAN.md": render_plan(state)} if plan_of(state) or tasks else {})


def render_plan(state: RunState) -> str:
    is_light = isinstance(state, MissionState) and state.route in ("direct", "advisor")
    plan = plan_of(state)
    is_verified = not is_light or bool(plan and is_always_verified(plan))
    return _fill("plan.md", run=state, plan=plan, is_light=is_light, is_verified=is_verified)


def render_adoption(adoption: Adoption) -> str:
    return _fill("adoption.md", adoption=adoption)


def render_log(state: RunState, events: Sequence[Event]) -> str:
    events = with_masks(list(events), state.mask) if state.secrets else events
    state = state.shown()

    def of(kind: EventKind) -> list[str]:
        return [event.text for event in events if event.kind == kind]

    sections = {
        "What needs a person": [f"{gate.id}: {gate.question}" for gate in state.gates.values()],
        "What to fix before the next run": state.to_fix,
        "Steps that failed": of("failure"),
        "Retries": of("retry"),
        "Files added": of("file"),
        "Sources read": of("source"),
    }
    counted = {title: Counter(lines) for title, lines in sections.items()}
    return _fill("log.md", status=Status.of(state), events=events, sections=counted)
