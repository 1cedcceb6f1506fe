"""PLAN.md, REPORT.md and LOG.md, each a function of the run's state."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from loopwright.domain import markdown
from loopwright.domain.contracts import Event
from loopwright.domain.plan import WHOLE, in_order
from loopwright.domain.questions import assurance
from loopwright.domain.state import RunState
from loopwright.domain.status import Status
from loopwright.domain.text import shorten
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
    "block": lambda text: Block(text.strip("\n")),
    "shorten": shorten,
    "in_order": in_order,
}


def fill(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values).rstrip() + "\n"


def render(state: RunState, spending: Sequence[Line]) -> dict[str, str]:
    """By path in the run's folder."""
    whole = state.tasks.get(WHOLE)
    proof = assurance(state, whole) if whole and whole.outcome else []
    report = fill("report.md", run=state, status=Status.of(state), spending=spending, assurance=proof)
    return {"REPORT.md": report} | (
        {"PLAN.md": fill("plan.md", run=state)} if state.plan or state.tasks else {}
    )


def render_log(run_id: str, events: Sequence[Event]) -> str:
    lines = (f"- {event.at:%Y-%m-%d %H:%M:%S} {markdown.plain(event.text)}\n" for event in events)
    return f"# Log of {markdown.plain(run_id)}\n\nTimes are UTC.\n\n{''.join(lines)}"
