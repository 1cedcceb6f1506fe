"""The pages about all runs: what waits, what has run, and what it cost."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from console.client import scheduling, searching
from console.client.engine import Engine
from console.inbox.plots import stacked
from console.inbox.rendering import page
from console.inbox.routing import PageNumber, Paging, TheEngine
from loopwright.domain.core.errors import BadInput
from loopwright.domain.learning.adoption import ACCEPTED_FROM
from loopwright.store import job_costs, overview, runs
from loopwright.store.runs import Published

ROWS, GLIMPSE, DUE = 40, 8, 3
DAYS, WEEKS = 30, 12
SPEND = {"busy": "Confirmed", "warn": "Unconfirmed, at most"}
ADOPTION = {"good": "Approved or used as it was", "warn": "In part, or after rework", "bad": "Not used"}

router = APIRouter()


@router.get("/")
def home(engine: TheEngine, number: PageNumber = 1, again: bool = False) -> Response:
    """The gate that has waited longest comes first. A page that asks `again` keeps its schedules."""
    open_runs = sorted(engine.store.read_now(runs.recent, only_open=True), key=lambda run: run.updated_at)
    waiting, paging, busy = _sorted_out(open_runs, number)
    if any(run.status.outcome for run in engine.reconciled([*waiting[paging.start :][:ROWS], *busy[:ROWS]])):
        open_runs = engine.reconciled(open_runs)  # slower, but terminated runs must not fill the page
        waiting, paging, busy = _sorted_out(open_runs, number)
    ended = [run for run in open_runs if run.status.outcome]
    latest = {
        run.key: run for run in (*ended, *engine.store.read_now(runs.recent, GLIMPSE, only_finished=True))
    }
    return page(
        "home.html",
        outage=engine.outage() if waiting or busy else None,
        waiting=waiting[paging.start :][:ROWS],
        gates=sum(len(run.status.gates) for run in waiting),
        paging=paging,
        busy=busy[:ROWS],
        more_busy=max(len(busy) - ROWS, 0),
        due=[] if again else _due_next(engine),
        finished=_newest_first(latest.values())[:GLIMPSE],
    )


def _due_next(engine: Engine) -> list[scheduling.Summary]:
    with suppress(BadInput):  # with Temporal down, nothing is due
        return scheduling.due_next(engine, DUE)
    return []


def _sorted_out(listed: list[Published], number: int) -> tuple[list[Published], Paging, list[Published]]:
    waiting = [run for run in listed if run.status.gates]
    busy = _newest_first(run for run in listed if not (run.status.gates or run.status.outcome))
    return waiting, Paging.over(len(waiting), ROWS, number), busy


def _newest_first(listed: Iterable[Published]) -> list[Published]:
    return sorted(listed, key=lambda run: run.started_at, reverse=True)


@router.get("/runs")
def all_runs(
    engine: TheEngine, words: str = "", kind: str = "", state: str = "", number: PageNumber = 1
) -> Response:
    if wanted := searching.RunFilter(words, kind, state):
        found = searching.keys_of(engine, wanted)
        paging = Paging.over(count := len(found), ROWS, number)
        listed = searching.loaded(engine, found[paging.start :][:ROWS])
    else:
        paging = Paging.over(count := engine.store.read_now(overview.run_count), ROWS, number)
        listed = engine.reconciled(engine.store.read_now(runs.recent, ROWS, skip=paging.start))
    return page(
        "runs.html",
        listed=listed,
        count=count,
        paging=paging,
        wanted=wanted,
        query=f"{urlencode(asdict(wanted))}&" if wanted else "",
        kinds=searching.KINDS,
        states=searching.STATES,
    )


@router.get("/spend")
def spend(engine: TheEngine, number: PageNumber = 1) -> Response:
    today = date.today()
    daily = {today - timedelta(days=back): [0.0] * 2 for back in reversed(range(DAYS))}
    weekly = {_monday(today) - timedelta(weeks=back): [0.0] * 3 for back in reversed(range(WEEKS))}
    accepted = judged = 0
    recent = engine.store.read_now(overview.days, datetime.combine(min(weekly), time()))
    for run in recent:
        if run.day in daily:
            daily[run.day][0] += run.usd - run.unconfirmed_usd
            daily[run.day][1] += run.unconfirmed_usd
            judged += run.adopted is not None
            accepted += (run.adopted or 0) >= ACCEPTED_FROM
        if run.adopted is not None and _monday(run.day) in weekly:
            weekly[_monday(run.day)][2 if not run.adopted else int(run.needed_rework)] += 1
    paging = Paging.over(job_count := engine.store.read_now(job_costs.job_count), ROWS, number)
    return page(
        "spend.html",
        paging=paging,
        job_count=job_count,
        at_list_prices=any(run.at_list_prices for run in recent if run.day in daily),
        days=DAYS,
        usd=sum(map(sum, daily.values())),
        unconfirmed=sum(unconfirmed for _, unconfirmed in daily.values()),
        accepted=accepted,
        judged=judged,
        spending=stacked(daily, SPEND, lambda usd: f"${usd:,.2f}", 0.1),
        adoption=stacked(weekly, ADOPTION, lambda count: f"{count:,.0f}", 2),
        jobs=(jobs := engine.store.read_now(job_costs.by_job, ROWS, paging.start)),
        # A verification has costs but no page.
        with_a_page=engine.store.read_now(lambda db: {job.id for job in jobs if runs.find(db, job.id)}),
    )


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())
