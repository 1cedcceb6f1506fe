"""PLAN.md, RESEARCH.md, REPORT.md and LOG.md, each a function of the run's state."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from loopwright.domain import markdown
from loopwright.domain.agents import Findings
from loopwright.domain.contracts import Event
from loopwright.domain.plan import WHOLE, in_order
from loopwright.domain.questions import assurance
from loopwright.domain.state import RunState
from loopwright.domain.status import Status
from loopwright.domain.text import Ref, shorten
from loopwright.store.ledger import Line


class Block(str):
    """Markdown that is already safe. Everything else that a template prints is escaped."""


_TEMPLATES = Environment(
    loader=PackageLoader("activities.documents"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
    finalize=lambda value: value if isinstance(value, Block) else markdown.plain(value),
)
_TEMPLATES.filters |= {
    "fenced": lambda text: Block(markdown.fenced(text)),
    "shorten": shorten,
    "in_order": in_order,
}


def render(state: RunState, reports: Mapping[Ref, Findings], spending: Sequence[Line]) -> dict[str, str]:
    whole = state.tasks.get(WHOLE)
    wanted = {"plan": state.plan or state.tasks, "research": state.inquiries, "report": True}
    return {
        name: _TEMPLATES.get_template(f"{name}.md").render(
            run=state,
            status=Status.of(state),
            reports=reports,
            spending=spending,
            assurance=assurance(state, whole) if whole and whole.outcome else [],
        )
        for name, has_content in wanted.items()
        if has_content
    }


def render_log(run_id: str, events: Sequence[Event]) -> str:
    lines = (f"- {event.at:%Y-%m-%d %H:%M:%S} {markdown.plain(event.text)}\n" for event in events)
    return f"# Log of {markdown.plain(run_id)}\n\nTimes are UTC.\n\n{''.join(lines)}"
