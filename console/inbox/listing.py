"""The pages about all runs: what waits, what has run, and what it cost."""

from datetime import date, datetime, time, timedelta

from fastapi import APIRouter, Response

from console.inbox.plots import stacked
from console.inbox.rendering import page
from console.inbox.routing import PageNumber, Paging, TheEngine
from loopwright.domain.adoption import ACCEPTED_FROM
from loopwright.store import accounts, overview, runs

ROWS, GLIMPSE = 40, 8
DAYS, WEEKS = 30, 12
ADOPTION = {"good": "Adopted as it was", "warn": "In part, or after rework", "bad": "Not adopted"}

router = APIRouter()


@router.get("/")
def home(engine: TheEngine, number: PageNumber = 1) -> Response:
    """The gate that has waited longest comes first."""
    open_runs = engine.store.read_now(runs.recent, only_open=True)
    waiting = sorted((run for run in open_runs if run.status.gates), key=lambda run: run.updated_at)
    busy = [run for run in open_runs if not run.status.gates]
    paging = Paging.over(len(waiting), ROWS, number)
    shown = engine.reconciled([*waiting[paging.start :][:ROWS], *busy[:ROWS]])
    latest = engine.store.read_now(runs.recent, GLIMPSE, only_finished=True)
    ended = [run for run in shown if run.status.outcome]
    gates = sum(len(run.status.gates) for run in waiting if run.key not in {each.key for each in ended})
    return page(
        "home.html",
        waiting=[run for run in shown if run.status.gates],
        gates=gates,
        paging=paging,
        busy=[run for run in shown if not (run.status.gates or run.status.outcome)],
        more_busy=max(len(busy) - ROWS, 0),
        finished=sorted([*ended, *latest], key=lambda run: run.started_at, reverse=True)[:GLIMPSE],
    )


@router.get("/runs")
def all_runs(engine: TheEngine, number: PageNumber = 1) -> Response:
    paging = Paging.over(engine.store.read_now(overview.run_count), ROWS, number)
    listed = engine.reconciled(engine.store.read_now(runs.recent, ROWS, skip=paging.start))
    return page("runs.html", listed=listed, paging=paging)


@router.get("/spend")
def spend(engine: TheEngine) -> Response:
    today = date.today()
    daily = {today - timedelta(days=back): [0.0] for back in reversed(range(DAYS))}
    weekly = {_monday(today) - timedelta(weeks=back): [0.0] * 3 for back in reversed(range(WEEKS))}
    accepted = judged = 0
    for run in engine.store.read_now(overview.days, datetime.combine(min(weekly), time())):
        if run.day in daily:
            daily[run.day][0] += run.usd
            judged += run.adopted is not None
            accepted += (run.adopted or 0) >= ACCEPTED_FROM
        if run.adopted is not None and _monday(run.day) in weekly:
            weekly[_monday(run.day)][2 if not run.adopted else int(run.needed_rework)] += 1
    return page(
        "spend.html",
        days=DAYS,
        usd=sum(map(sum, daily.values())),
        accepted=accepted,
        judged=judged,
        spending=stacked(daily, {"busy": "Spent"}, lambda usd: f"${usd:,.2f}", 0.1),
        adoption=stacked(weekly, ADOPTION, lambda count: f"{count:,.0f}", 2),
        jobs=engine.store.read_now(accounts.by_job, ROWS),
    )


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())
