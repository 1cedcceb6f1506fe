"""A narrow row for each run, so that costs and adoption add up in SQL without any state being read."""

from datetime import date, datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Subquery, case, func, select, true, update

from loopwright.domain.core.state import RunState
from loopwright.domain.learning.adoption import ACCEPTED_FROM, RECENT_RUNS, Adoption, Feedback, advice
from loopwright.domain.text.strings import digest, shorten
from loopwright.store.ledger import IS_LIST_PRICED
from loopwright.store.tables import accounts, insert_new, ledger, runs

_ASKED = {"goal", "focus", "criteria", "questions", "until", "sources"}


class JobCosts(BaseModel):
    """The date, id, input size and result are those of the latest run. The rest are totals."""

    date: date
    job: str
    id: str
    input_bytes: int
    runs: int
    retries: int
    tokens: int
    usd: float
    rework_minutes: int
    result: str
    accepted: int
    usd_per_accepted: float | None
    advice: str
    unconfirmed_usd: float  # the part of `usd` for which no bill came
    at_list_prices: bool  # some of `usd` may be a plan's usage, and not a bill


def adoption(db: Connection, state: RunState) -> Adoption:
    saved = db.scalar(select(accounts.c.feedback).where(accounts.c.run == state.key))
    feedback = Feedback.model_validate_json(saved) if saved else None
    return Adoption.of(state, feedback if feedback and feedback.resumed == state.resumed else None)


def take_feedback(db: Connection, state: RunState, feedback: Feedback) -> None:
    db.execute(update(accounts).where(accounts.c.run == state.key), {"feedback": feedback.model_dump_json()})
    record(db, state)


def record(db: Connection, state: RunState) -> None:
    job, adopted = state.job, adoption(db, state)
    values = {
        "identity": job.name or digest(state.kind, job.goal, job.repo),
        "job": job.name or shorten(state.mask(job.goal), 60),
        "input_bytes": len(job.model_dump_json(include=_ASKED, exclude_defaults=True).encode()),
        "retries": state.repeated_rounds + state.resumed,
        "result": adopted.result or state.outcome or "open",
        "adopted": adopted.percent,
        "needed_rework": adopted.needed_rework,
        "rework_minutes": adopted.rework_minutes,
    }
    db.execute(insert_new(db, accounts), values | {"run": state.key})
    db.execute(update(accounts).where(accounts.c.run == state.key), values)


def job_count(db: Connection) -> int:
    return db.execute(select(func.count(accounts.c.identity.distinct()))).scalar_one()


def by_job(db: Connection, most: int | None = None, skip: int = 0) -> list[JobCosts]:
    """The job that ran last comes first."""
    newest = select(accounts.c.identity).join_from(accounts, runs, runs.c.key == accounts.c.run)
    newest = newest.group_by(accounts.c.identity).order_by(func.max(runs.c.started_at).desc())
    wanted = accounts.c.identity.in_(db.scalars(newest.offset(skip).limit(most)).all()) if most else true()
    run = _each_run(wanted).c
    is_recent = run.adopted.is_not(None) & (run.age_among_its_like <= RECENT_RUNS)
    # A report or a brief has no `deliver` gate, so its outcome stands until there is feedback.
    is_accepted = (run.adopted >= ACCEPTED_FROM) | (run.adopted.is_(None) & (run.result == "accepted"))
    latest = (run.started_at, run.job, run.id, run.input_bytes, run.result)
    totals = (run.retries, run.tokens, run.usd, run.unconfirmed_usd, run.rework_minutes)
    query = select(
        *(func.max(case((run.age == 1, column))).label(column.name) for column in latest),
        *(func.coalesce(func.sum(column), 0).label(column.name) for column in totals),
        func.count().label("runs"),
        (func.count().filter(run.list_priced_calls > 0) > 0).label("at_list_prices"),
        func.count().filter(is_accepted).label("accepted"),
        func.count().filter(is_recent).label("recent"),
        func.count().filter(is_recent, run.needed_rework).label("reworked"),
    )
    rows = db.execute(query.group_by(run.identity).order_by(func.max(run.started_at).desc()))
    return [_costs(row) for row in rows]


def _each_run(wanted: ColumnElement[bool]) -> Subquery:
    def age(*among: ColumnElement[Any]) -> ColumnElement[int]:
        return func.row_number().over(partition_by=among, order_by=runs.c.started_at.desc())

    # The ledger is joined directly, since SQLite would scan a subquery of its sums once for each run.
    billed = runs.alias()  # the run itself, and any reflection on it
    is_spent = (ledger.c.run == billed.c.key) & (ledger.c.state != "reserved")
    usd = func.sum(ledger.c.usd)
    return (
        select(
            accounts,
            runs.c.id,
            runs.c.started_at,
            func.sum(ledger.c.input + ledger.c.output).label("tokens"),
            usd.label("usd"),
            usd.filter(ledger.c.state == "unconfirmed").label("unconfirmed_usd"),
            func.count().filter(IS_LIST_PRICED).label("list_priced_calls"),
            age(accounts.c.identity).label("age"),
            # Runs that nobody has judged must not crowd the others out of the recent ones.
            age(accounts.c.identity, accounts.c.adopted.is_(None)).label("age_among_its_like"),
        )
        .join_from(accounts, runs, runs.c.key == accounts.c.run)
        .join(billed, (billed.c.key == runs.c.key) | (billed.c.about == runs.c.key))
        .outerjoin(ledger, is_spent)
        .where(wanted)
        .group_by(accounts.c.run, runs.c.key)
        .subquery()
    )


def _costs(row: Row[*tuple[Any, ...]]) -> JobCosts:
    return JobCosts(
        **row._asdict(),
        date=datetime.fromtimestamp(row.started_at).date(),
        usd_per_accepted=row.usd / row.accepted if row.accepted else None,
        advice=advice(row.reworked, row.recent),
    )
