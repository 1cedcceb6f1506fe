"""A gate's page, and answering it."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Header, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from console.client import steering
from console.client.engine import Engine
from console.client.samples import Samples
from console.inbox.decision import Decision, NoteWouldGoUnread, offered
from console.inbox.evidence import GateEvidence, evidence_of, progress_at
from console.inbox.rendering import page, run_path
from console.inbox.routing import RUN, PageNumber, TheEngine, TheRun, ViewedRun, viewed_run
from console.inbox.samples import TemporaryFile, serve_sample
from loopwright.domain.core.errors import BadInput
from loopwright.domain.gates import consequences
from loopwright.domain.gates.gate import Gate
from loopwright.store import ledger, overview, runs

GATE = f"{RUN}/gates/{{gate_id}}"
LATEST_EVENTS = 8

SincePageNumber = Annotated[int, Query(alias="changes", ge=1, le=1_000_000)]

router = APIRouter()


@router.get(GATE + "/samples/{name}")
def sample(
    engine: TheEngine,
    run: TheRun,
    gate_id: str,
    name: str,
    file: TemporaryFile,
    before: bool = False,
    accept: Annotated[str, Header()] = "",
) -> Response:
    """With `before`, it is as it was at the person's last look."""
    gate = _gate(run, gate_id)
    if not (gate and gate.kind == "taste" and (progress := progress_at(run.state, gate))):
        raise HTTPException(404, "This is not a `taste` gate.")
    snapshot = gate.last_look.subject if before and gate.last_look else gate.subject
    return serve_sample(Samples(engine, run.state.key, progress), name, snapshot, file, accept)


@router.get(GATE)
def show(
    engine: TheEngine,
    run: TheRun,
    gate_id: str,
    number: PageNumber = 1,
    since_number: SincePageNumber = 1,
    glance: str = "",
) -> Response:
    """A glance keeps an open page up to date, and leaves out the evidence."""
    if glance:
        template = "gate_closed.html" if glance == "closed" else "gate_standing.html"
        return page(template, **_basics(run, gate_id), kept={}, shown=None)
    return _page(engine, run, gate_id, (number, since_number), {})


@router.post(GATE)
def answer(
    engine: TheEngine,
    run: TheRun,
    gate_id: str,
    decision: Annotated[Decision, Form()],
    number: PageNumber = 1,
    since_number: SincePageNumber = 1,
) -> Response:
    kept = decision.model_dump(exclude_none=True)
    try:
        if decision.action == "resume":
            steering.resume(engine, run.state.id)
        elif decision.action != "turn":
            _send(engine, run, gate_id, decision)
            return RedirectResponse(run_path(run.state.id, gate_id), 303)
    except BadInput as error:  # it may have been sent all the same, and then says so
        kept |= {"trouble": str(error), "is_unread": isinstance(error, NoteWouldGoUnread)}
    return _page(engine, viewed_run(engine, run.state.id), gate_id, (number, since_number), kept)


def _send(engine: Engine, run: ViewedRun, gate_id: str, decision: Decision) -> None:
    if not (gate := _open_gate(run, gate_id)):
        raise BadInput("Not taken: this gate is no longer open.")
    signal, details = decision.signal(gate)
    if refusal := steering.answer(engine, run.state.id, signal, gate=gate_id, by="the inbox", **details):
        raise BadInput(f"Not taken: {refusal}")


def _open_gate(run: ViewedRun, gate_id: str) -> Gate | None:
    return None if run.status.outcome else run.state.gates.get(gate_id)


def _gate(run: ViewedRun, gate_id: str) -> Gate | None:
    """Open or closed."""
    return run.state.gates.get(gate_id) or run.state.closed_gates.get(gate_id)


def _basics(run: ViewedRun, gate_id: str) -> dict[str, Any]:
    return {
        "run": run,
        "gate_id": gate_id,
        "gate": _gate(run, gate_id),
        "is_open": _open_gate(run, gate_id) is not None,
        "consequences": consequences,
    }


def _page(
    engine: Engine, run: ViewedRun, gate_id: str, numbers: tuple[int, int], kept: dict[str, object]
) -> Response:
    values, store, key = _basics(run, gate_id), engine.store, run.state.key
    gate, code = values["gate"], 409 if "trouble" in kept else 200
    shown = evidence_of(engine, run, gate, *numbers) if gate else None
    if not values["is_open"]:
        return page("gate_closed.html", code, **values, shown=shown, kept=kept)
    earlier = max(store.read_now(overview.history_length, key) - LATEST_EVENTS, 0)
    return page(
        "gate.html",
        code,
        **values,
        shown=shown,
        choices=offered(gate),
        outage=None if "trouble" in kept else engine.outage(),
        kept=kept,
        events=store.read_now(runs.history, key, earlier) if shown == GateEvidence() else [],
        spending=store.read_now(ledger.statement, key) if gate.kind == "budget" else [],
    )
