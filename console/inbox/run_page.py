"""A run's page, and what a person can do to a run other than answer it."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from console.client import learning, screens, steering, transcripts
from console.client.engine import Engine
from console.inbox.backlog_page import backlog_page
from console.inbox.evidence import Text
from console.inbox.graph import graph_of
from console.inbox.rendering import page
from console.inbox.routing import RUN, PageNumber, Paging, TheEngine, TheRun, Typed, ViewedRun
from loopwright.domain.core.errors import BadInput, Invalid
from loopwright.store import job_costs, ledger, overview, runs, texts

EVENTS = 30
FIELDS = {"adopted": "“Used”", "rework_minutes": "“Rework”", "note": "“What was wrong or missing”"}

router = APIRouter()


@router.get(RUN)
def show(engine: TheEngine, run: TheRun, task: str = "", number: PageNumber = 1, done: str = "") -> Response:
    return _page(engine, run, task, number, {"done": done})


@router.post(RUN)
def act(
    engine: TheEngine,
    run: TheRun,
    action: Annotated[Literal["steer", "pause", "resume", "cancel", "feedback"], Form()],
    note: Typed = "",
    adopted: Typed = "",
    rework_minutes: Typed = "",
) -> Response:
    run_id, given = run.state.id, {"note": note, "adopted": adopted, "rework_minutes": rework_minutes}
    try:
        if action == "steer":
            if not note:
                raise BadInput("Write under “Steer” what the agents should know.")
            steering.steer(engine, run_id, note)
        elif action == "feedback":
            learning.take_feedback(engine, run_id, **given | {"rework_minutes": rework_minutes or 0})
        else:
            act = {"pause": steering.pause, "resume": steering.resume, "cancel": steering.cancel}[action]
            act(engine, run_id)
    except BadInput as error:
        trouble = error.naming(FIELDS) if isinstance(error, Invalid) else error
        return _page(engine, run, "", 1, given | {"trouble": str(trouble)})
    if note and action not in ("steer", "feedback"):  # a redirect would lose the text, which was not sent
        now = replace(run, published=engine.published(run_id))
        has_same_form = not (run.status.outcome or now.status.outcome)
        return _page(engine, now, "", 1, {"note" if has_same_form else "unsent": note})
    return RedirectResponse(f"{run.path}?done={action}", 303)


def _page(engine: Engine, run: ViewedRun, task: str, number: int, kept: dict[str, str]) -> Response:
    if run.state.kind == "backlog":
        return backlog_page(engine, run, kept)
    state, read = run.state, engine.store.read_now
    # The timeline starts at its newest end.
    paging = Paging.over(length := read(overview.history_length, state.key), EVENTS, number)
    end = length - paging.start
    product = run.documents.get(state.kind)  # that of a brief or of research has the name of its kind
    address = f"{run.path}/documents/{state.kind}"
    return page(
        "run.html",
        409 if "trouble" in kept else 200,
        run=run,
        kept=kept,
        outage=None if run.status.outcome else engine.outage(),
        task=task,
        graph=graph_of(state),
        progress=run.tasks.get(task) or run.tasks.get(state.progress_summary.task or ""),
        product=product and Text.of(f"The {state.kind}", read(texts.get, product), 1, address=address),
        events=read(runs.history, state.key, max(end - EVENTS, 0), min(end, EVENTS)),
        paging=paging,
        talks={talk.conversation: talk for talk in read(overview.conversations, state.key)},
        agents=[] if run.status.outcome else transcripts.at_work(engine, state),
        screens=screens.by_agent(state),
        spending=read(ledger.statement, state.key),
        adoption=read(job_costs.adoption, state),
    )
