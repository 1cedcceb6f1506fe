"""The schedules, and each one's page. `new_job_page.py` creates them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import RedirectResponse

from console.client import scheduling, searching
from console.client.engine import Engine
from console.client.jobs import JobRequest
from console.client.patience import advice_on_patience
from console.client.schedule_reports import report_on
from console.inbox.rendering import ROOT, page, run_path, schedule_path
from console.inbox.routing import TheEngine
from loopwright.domain.core.errors import BadInput
from loopwright.store import overview

router = APIRouter(prefix="/schedules")


@router.get("")
def all_schedules(engine: TheEngine) -> Response:
    try:
        listed = scheduling.list_all(engine)
    except BadInput as error:  # only Temporal knows the schedules
        return page("schedules.html", listed=[], outage=engine.outage() or str(error))
    keys = engine.store.read_now(overview.latest_named, [each.name for each in listed])
    found = {run.key: run for run in searching.loaded(engine, list(keys.values()))}
    latest = {name: found.get(key) for name, key in keys.items()}
    return page("schedules.html", listed=listed, latest=latest, outage=engine.outage() if listed else None)


@router.get("/{name}")
def show(engine: TheEngine, name: str, done: str = "") -> Response:
    return _page(engine, name, {"done": done})


@router.post("/{name}")
def act(
    engine: TheEngine, name: str, action: Annotated[Literal["pause", "resume", "run", "remove"], Form()]
) -> Response:
    try:
        if action == "run":
            return RedirectResponse(run_path(scheduling.trigger(engine, name).id), 303)
        if action == "remove":
            scheduling.remove(engine, name)
            return RedirectResponse(f"{ROOT.get()}/schedules", 303)
        (scheduling.pause if action == "pause" else scheduling.resume)(engine, name)
    except BadInput as error:
        return _page(engine, name, {"trouble": str(error)})
    return RedirectResponse(schedule_path(name), 303)


def _page(engine: Engine, name: str, kept: dict[str, str]) -> Response:
    try:
        scheduled = scheduling.describe(engine, name)
    except scheduling.NoSuchSchedule:
        raise HTTPException(404, f"There is no schedule `{name}`.") from None
    report, order = report_on(engine, scheduled), JobRequest(scheduled.summary.kind, scheduled.job)
    advice = kept.get("done") == "saved" and advice_on_patience(engine.settings, order)
    code = 409 if "trouble" in kept else 200
    return page("schedule.html", code, schedule=report, kept=kept, advice=advice, outage=engine.outage())
