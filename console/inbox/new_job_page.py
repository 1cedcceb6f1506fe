"""Starting or scheduling a job, from a form, or from a pasted job file."""

import re
import secrets
from collections.abc import Callable, Coroutine
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from console.client import jobs, scheduling, starting
from console.client.engine import Engine
from console.client.patience import usual_savings
from console.inbox.auth import LARGEST_FORM
from console.inbox.rendering import page, run_path, schedule_path
from console.inbox.routing import TheEngine, Typed
from loopwright.domain.core.cron import DAYS, in_words
from loopwright.domain.core.errors import BadInput, Invalid
from loopwright.domain.research.findings import is_url
from loopwright.domain.text.money import amount_in
from loopwright.domain.text.strings import digest
from loopwright.store import runs
from loopwright.time_zones import zone

LABELS = {
    "goal": "Goal",
    "focus": "Goal",
    "repo": "Folder",
    "output": "Folder",
    "criteria": "Checks",
    "setup": "Set-up",
    "sources": "Sources",
    "name": "Name",
    "limits.usd": "Budget",
    "limits.minutes": "Time limit",
    "schedule": "Cron line",
    "timezone": "Time zone",
}


class _RoomyRoute(APIRoute):
    """Starlette ends a field at 1 MB as quoted, which a job within its limits can exceed."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        handle = super().get_route_handler()

        async def with_room(request: Request) -> Response:
            await request.form(max_part_size=LARGEST_FORM)  # the request remembers it
            return await handle(request)

        return with_room


router = APIRouter(route_class=_RoomyRoute)
_starting = Lock()


class JobForm(BaseModel):
    """Either the fields that describe a job, or a pasted `file`."""

    nonce: Typed = ""
    goal: Typed = ""
    kind: Typed = ""
    folder: Typed = ""
    checks: Typed = ""
    setup: Typed = ""
    sources: Typed = ""
    name: Typed = ""
    usd: Typed = ""
    minutes: Typed = ""
    patient: bool = False
    repeat: Typed = ""  # a cron line's weekdays, "cron" for a whole line, or nothing for one run
    at: Typed = ""
    cron: Typed = ""
    timezone: Typed = ""
    file: Typed = ""
    meant: Literal["", "once", "schedule"] = ""  # by a file that has a `schedule`
    replace: bool = False  # a schedule of the same name


@router.get("/new")
def blank(engine: TheEngine, repeat: str = "") -> Response:
    return _page(engine, JobForm(nonce=secrets.token_hex(8), repeat=repeat))


@router.post("/new")
def submit(engine: TheEngine, form: Annotated[JobForm, Form()]) -> Response:
    try:
        fields = _pasted(form.file, form.folder) if form.file else _typed(form)
        is_scheduled = form.meant == "schedule" or ("schedule" in fields and not form.meant)
        order = jobs.job_request(fields, _options(form, unattended=is_scheduled))
        if is_scheduled and form.file and not form.meant:
            form.name = order.job.name or ""
            return _page(engine, form, times=in_words(order.job.schedule))
        path = _schedule(engine, order, form) if is_scheduled else _start(engine, order, form)
    except BadInput as error:
        trouble = str(error) if form.file else _as_labelled(error)
        return _page(engine, form, trouble, is_name_taken=isinstance(error, scheduling.NameTaken))
    return RedirectResponse(path, 303)


def _page(
    engine: Engine, form: JobForm, trouble: str = "", times: str = "", *, is_name_taken: bool = False
) -> Response:
    kept = dict(form) | {"trouble": trouble}
    shown = {"times": times, "is_name_taken": is_name_taken, "days": DAYS, "zone": zone(None).key}
    return page(
        "new.html", 400 if trouble else 200, kept=kept, savings=usual_savings(engine.settings), **shown
    )


def _start(engine: Engine, order: jobs.JobRequest, form: JobForm) -> str:
    # The same form, sent twice, names the same run, so that a double click is not paid for twice.
    run_id = f"{order.kind}-{digest(form.nonce or secrets.token_hex(8), form)[:8]}"
    with _starting:
        if not engine.store.read_now(runs.find, run_id):
            starting.start(engine, order, run_id)
    return run_path(run_id) + "?done=started" * (order.kind == "backlog")


def _schedule(engine: Engine, order: jobs.JobRequest, form: JobForm) -> str:
    if not (name := form.name or order.job.name):
        raise BadInput("A schedule needs a “Name”.")
    named = order._replace(job=order.job.model_copy(update={"name": name}))
    with _starting:
        scheduling.add(engine, named, name, replaces=form.replace)
    return f"{schedule_path(name)}?done=saved"


def _as_labelled(error: BadInput) -> str:
    """With the form's labels in place of a job file's fields."""
    labels = {field: f"“{label}”" for field, label in LABELS.items()}
    words = str(error.naming(labels) if isinstance(error, Invalid) else error)
    return re.sub(r"`(\w+)`", lambda found: labels.get(found[1], found[0]), words)


def _options(form: JobForm, *, unattended: bool) -> jobs.Options:
    limits = amount_in(form.usd, "“Budget”", "usd"), amount_in(form.minutes, "“Time limit”", "minutes")
    return jobs.Options(
        form.kind or None, _lines(form.checks), form.setup or None, *limits, unattended, patient=form.patient
    )


def _typed(form: JobForm) -> jobs.Fields:
    asked, place = ("focus", "output") if form.kind == "brief" else ("goal", "repo")
    sources = [
        each
        if is_url(each) or form.kind == "brief"
        else _full(each, "Each of the “Sources” must be a web address or")
        for each in _lines(form.sources)
    ]
    given = {asked: form.goal, place: _full(form.folder), "name": form.name, "sources": sources}
    if form.repeat:
        given |= {"schedule": _cron_line(form), "timezone": form.timezone}
    return {name: value for name, value in given.items() if value}


def _cron_line(form: JobForm) -> str:
    if form.repeat == "cron":
        if not form.cron:
            raise BadInput("“Cron line” is missing.")
        return form.cron
    if not (time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", form.at)):
        raise BadInput("“Time of day” must be a time such as 09:00.")
    return f"{int(time[2])} {int(time[1])} * * {form.repeat}"


def _pasted(text: str, folder: str) -> jobs.Fields:
    """Without a folder, a relative path is left for validation to refuse."""
    fields = jobs.parse(text, "The job file", is_json=text.startswith("{"))
    return (
        dict(jobs.with_absolute_paths(fields, Path(_full(folder, "“Relative paths start at” must be"))))
        if folder
        else fields
    )


def _full(typed: str, rule: str = "“Folder” must be") -> str:
    path = str(Path.home()) + typed[1:] if typed.startswith("~/") else typed
    if path and not path.startswith("/"):
        raise BadInput(f"{rule} a full path, which `{typed}` is not.")
    return path


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
