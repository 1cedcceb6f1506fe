"""A backlog's one page, and approving several of its results together."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from console.client import backlogs
from console.client.engine import Engine
from console.client.jobs import JobRequest
from console.client.patience import advice_on_patience
from console.inbox.rendering import page
from console.inbox.routing import RUN, TheEngine, TheRun, ViewedRun

BUTTONS = {"branch": "Make a branch of each", "pr": "Open a pull request for each"}

router = APIRouter()


@router.post(RUN + "/approvals")
def approve(
    engine: TheEngine,
    run: TheRun,
    choice: Annotated[Literal["branch", "pr"], Form()],
    gate: Annotated[list[str], Form()] = [],  # noqa: B006
) -> Response:
    if not gate:
        return backlog_page(engine, run, {"trouble": "Tick at least one result."})
    approvals = backlogs.approve_together(engine, run.state.id, gate, choice, "the inbox")
    if refused := [f"{each.run or each.gate}: {each.refusal}" for each in approvals if each.refusal]:
        trouble = (
            f"{len(approvals) - len(refused)} of {len(approvals)} were taken. Not {'. Not '.join(refused)}"
        )
        return backlog_page(engine, run, {"trouble": trouble})
    return RedirectResponse(f"{run.path}?done=approve", 303)


def backlog_page(engine: Engine, run: ViewedRun, kept: Mapping[str, object]) -> Response:
    results = backlogs.results(engine, run.state.id)
    offered = {choice for job in results.having("ready") for choice in job.gates[0].choices}
    is_moving = not run.status.outcome or bool(results.having("working"))
    order = JobRequest("backlog", run.state.job)
    return page(
        "backlog.html",
        409 if "trouble" in kept else 200,
        run=run,
        kept=kept,
        results=results,
        advice=kept.get("done") == "started" and advice_on_patience(engine.settings, order),
        is_moving=is_moving,
        outage=engine.outage() if is_moving else None,
        buttons={choice: words for choice, words in BUTTONS.items() if choice in offered},
    )
