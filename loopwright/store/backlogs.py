"""A row for each job of a backlog. These rows hand out its places, and see that no job starts twice.

They outlast the backlog's workflow, which ends once its jobs have come to rest, and `prune` keeps them.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, Row, false, func, select, update

from loopwright.domain.backlog.listing import ListedJob
from loopwright.domain.backlog.membership import Membership
from loopwright.domain.backlog.results import JobResult, Results
from loopwright.domain.backlog.stages import ACTIVE, IN_A_PLACE, Stage, can_afford_another, is_held, stage_of
from loopwright.domain.core.activity_types import Event
from loopwright.domain.core.job import Kind
from loopwright.domain.core.state import RunState
from loopwright.domain.core.status import Status
from loopwright.domain.text.strings import digest, shorten
from loopwright.store import ledger, runs, tables
from loopwright.store.tables import backlog_jobs, insert_new

_job, _run = backlog_jobs.c, tables.runs.c
_IS_STARTED = _job.stage.not_in(("unstarted", "skipped"))


class Start(NamedTuple):
    id: str
    kind: Kind
    title: str
    fields: dict[str, Any]


class Outlook(NamedTuple):
    active: int
    has_unstarted: bool
    has_place: bool
    has_money: bool
    has_time: bool
    is_held: bool

    @property
    def can_start(self) -> bool:
        return self.has_unstarted and self.has_place and self.has_money and self.has_time and not self.is_held

    @property
    def is_worth_a_wait(self) -> bool:
        is_kept_out = self.has_unstarted and self.has_money  # by jobs that an earlier backlog left at work
        return bool(self.active or is_kept_out) and self.has_time and not self.is_held


class Occupant(NamedTuple):
    backlog: str
    backlog_id: str
    run_id: str
    since: float | None  # None until its first checkpoint


def _of(key: str, *stages: Stage) -> ColumnElement[bool]:
    return (_job.backlog == key) & _job.stage.in_(stages)


def _row(key: str, run_id: str) -> ColumnElement[bool]:
    return (_job.backlog == key) & (_job.run_id == run_id)


def add(db: Connection, key: str, jobs: Iterable[ListedJob]) -> int:
    """Listing them again changes nothing. Returns how many the backlog has."""
    for number, each in enumerate(jobs, 1):
        row = {"backlog": key, "number": number, "identity": each.identity, "version": each.version}
        row |= {"title": each.title, "kind": each.kind, "job": json.dumps(each.fields), "stage": "unstarted"}
        db.execute(insert_new(db, backlog_jobs), row)
    for unstarted in db.execute(select(backlog_jobs).where(_of(key, "unstarted"))).all():
        _skip_if_started(db, unstarted)
    return _count(db, _job.backlog == key)


def _skip_if_started(db: Connection, row: Row[Any]) -> bool:
    """A job that failed or was stopped gets another run only once the person has changed it."""
    started = (_job.identity == row.identity) & _IS_STARTED
    stands = (_job.stage != "stopped") | (_job.version == row.version)
    if earlier := db.scalar(select(_job.run_id).where(started, stands).limit(1)):
        _change(db, row, stage="skipped", run_id=earlier, job=None)
    return bool(earlier)


def _change(db: Connection, row: Row[Any], **values: object) -> None:
    db.execute(update(backlog_jobs).where(_job.backlog == row.backlog, _job.identity == row.identity), values)


def _next_unstarted(db: Connection, key: str) -> Row[Any] | None:
    return db.execute(
        select(backlog_jobs).where(_of(key, "unstarted")).order_by(_job.number).limit(1)
    ).first()


def _sharing_places(backlog: Membership, *stages: Stage) -> ColumnElement[bool]:
    """Its own jobs at these stages, and those of its schedule's other backlogs."""
    theirs = (_job.schedule == backlog.schedule) & _job.stage.in_(stages) if backlog.schedule else false()
    return _of(backlog.key, *stages) | theirs


def _left_at_work(key: str) -> ColumnElement[bool]:
    """Jobs of this backlog that an earlier one started. They count against its places too."""
    mine = backlog_jobs.alias().c
    skipped = select(mine.run_id).where(mine.backlog == key, mine.stage == "skipped")
    return _job.run_id.in_(skipped) & (_job.stage == "working")


def outlook(db: Connection, backlog: Membership, begun: int) -> Outlook:
    """Jobs that are going on after a gate come before new ones."""
    key, account = backlog.key, ledger.balance(db, backlog.key)
    stages = Counter(db.scalars(select(_job.stage).where(_of(key, *ACTIVE, "short"))))
    active = sum(stages[each] for each in ACTIVE)
    is_affordable = can_afford_another(account.usd_spent, account.usd_limit, begun, active)
    taking_places = _sharing_places(backlog, *ACTIVE) | _left_at_work(key)
    return Outlook(
        active=active,
        has_unstarted=_count(db, _of(key, "unstarted"), most=1) > 0,
        has_place=active < backlog.places and _count(db, taking_places) < backlog.places,
        has_money=is_affordable and not stages["short"],
        has_time=account.seconds_used < account.seconds_limit,
        is_held=account.held,
    )


def _count(db: Connection, which: ColumnElement[bool], most: int | None = None) -> int:
    rows = select(_job.number).where(which).limit(most).subquery()
    return db.execute(select(func.count()).select_from(rows)).scalar_one()


def give_out_places(db: Connection, backlog: Membership, begun: int) -> int:
    """Each job gets its run's id here, before its workflow exists, so a retry starts the same one.

    Returns how many have begun now.
    """
    while outlook(db, backlog, begun).can_start and (row := _next_unstarted(db, backlog.key)):
        if not _skip_if_started(db, row):
            run_id = f"{backlog.id}-{row.number}"
            if runs.latest_key(db, run_id) or _count(db, _job.run_id == run_id):
                run_id += f"-{uuid4().hex[:6]}"
            _change(db, row, stage="starting", run_id=run_id, schedule=backlog.schedule)
            _log(db, backlog.key, f"Started {run_id}: {row.title}")
            begun += 1
    return begun


def starting(db: Connection, key: str) -> list[Start]:
    rows = db.execute(select(backlog_jobs).where(_of(key, "starting")).order_by(_job.number))
    return [Start(row.run_id, row.kind, row.title, json.loads(row.job)) for row in rows]


def begun(db: Connection, key: str) -> int:
    return _count(db, (_job.backlog == key) & _IS_STARTED)


def follow(db: Connection, state: RunState) -> None:
    """At each checkpoint of a job. This is how it frees its place."""
    assert state.backlog
    paying = {"backlog": state.backlog.key, "is_beyond_backlog": state.is_beyond_backlog}
    db.execute(update(tables.runs).where(_run.key == state.key), paying)
    its_row = select(backlog_jobs).where(_row(state.backlog.key, state.id))
    if not (row := db.execute(its_row).first()):
        _add_follow_up(db, state.backlog, Status.of(state))
        row = db.execute(its_row).one()
    if (stage := stage_of(state, row.stage)) != row.stage:
        _change(db, row, stage=stage, since=time.time(), job=None, trouble="")
        if stage not in ACTIVE:
            _log(db, row.backlog, f"{state.id}: {shorten(Status.of(state).headline, 400)}")


def _add_follow_up(db: Connection, backlog: Membership, run: Status) -> None:
    """The pull request of one of its jobs has started it."""
    key = backlog.key
    row = {"backlog": key, "number": _count(db, _job.backlog == key) + 1, "identity": digest(run.id)}
    row |= {"version": "", "title": run.goal.partition("\n")[0], "kind": run.kind, "stage": "starting"}
    db.execute(insert_new(db, backlog_jobs), row | {"run_id": run.id, "schedule": backlog.schedule})


def take_place(db: Connection, backlog: Membership, run_id: str) -> bool:
    if is_its_turn := ahead_of(db, backlog, run_id) is None:
        db.execute(
            update(backlog_jobs).where(_row(backlog.key, run_id), _job.stage == "queued"),
            {"stage": "working"},
        )
    return is_its_turn


def ahead_of(db: Connection, backlog: Membership, run_id: str) -> int | None:
    """How many queued jobs go before this one. None if it has a place, or may take one now."""
    row = db.execute(select(_job.stage, _job.since).where(_row(backlog.key, run_id))).first()
    if not row or row.stage != "queued":
        return None
    ahead = _count(db, _sharing_places(backlog, "queued") & (_job.since < row.since))
    is_its_turn = ahead + _count(db, _sharing_places(backlog, *IN_A_PLACE)) < backlog.places
    is_paused = db.scalar(select(_run.held & ~_run.finished).where(_run.key == backlog.key))
    return None if is_its_turn and not is_paused else ahead


def in_the_way(db: Connection, backlog: Membership) -> list[Occupant]:
    """The jobs that have a place, or are next for one."""
    listed = select(_job.backlog, _run.id, _job.run_id, _job.since).where(_run.key == _job.backlog)
    queries = (
        listed.where(_sharing_places(backlog, *IN_A_PLACE) | _left_at_work(backlog.key)),
        listed.where(_sharing_places(backlog, "queued")).order_by(_job.since).limit(backlog.places),
    )
    return [Occupant._make(row) for query in queries for row in db.execute(query)]


def give_up_on(db: Connection, job: Occupant, trouble: str) -> None:
    """For a job whose workflow has closed without a last checkpoint, unless it has moved meanwhile."""
    is_stuck = _row(job.backlog, job.run_id) & _job.stage.in_(ACTIVE) & (_job.since == job.since)
    ending = {"stage": "stopped", "job": None, "trouble": trouble}
    if db.execute(update(backlog_jobs).where(is_stuck), ending).rowcount:
        _log(db, job.backlog, f"{job.run_id}: {trouble}")
        if key := runs.latest_key(db, job.run_id):
            ledger.write_off_run(db, key)


def put_back(db: Connection, job: Occupant) -> None:
    """For a job that got a place but no workflow. It keeps its id, in case that is starting after all."""
    db.execute(
        update(backlog_jobs).where(_of(job.backlog, "starting"), _job.run_id == job.run_id),
        {"stage": "unstarted"},
    )


def hold(db: Connection, key: str) -> list[str]:
    """Notes that the backlog itself stops its active jobs, also those that an earlier one started.

    Returns them, and those that it has paused before, unless they have reached a gate since.
    """
    anywhere = backlog_jobs.alias().c
    is_active = _job.run_id.in_(select(anywhere.run_id).where(anywhere.stage.in_(ACTIVE)))
    db.execute(update(backlog_jobs).where(_job.backlog == key, is_active), {"is_held": True})
    paused = runs.matching(db, _run.id.in_(held(db, key)) & ~_run.finished)
    active = db.scalars(select(_job.run_id).where(_job.backlog == key, is_active))
    return sorted({*active, *(run.status.id for run in paused if run.status.state == "paused")})


def held(db: Connection, key: str) -> list[str]:
    return list(db.scalars(select(_job.run_id).where(_job.backlog == key, _job.is_held)))


def release(db: Connection, key: str) -> None:
    db.execute(update(backlog_jobs).where(_job.backlog == key, _job.is_held), {"is_held": False})


def leave_stopped(db: Connection, run_id: str) -> None:
    """The person has cancelled this very job, so resuming its backlog must not start it again."""
    db.execute(update(backlog_jobs).where(_job.run_id == run_id), {"is_held": False})


def is_open(db: Connection, key: str) -> bool:
    return not db.scalar(select(_run.finished).where(_run.key == key))


def _log(db: Connection, key: str, text: str) -> None:
    runs.log(db, key, [Event(id=uuid4().hex, at=datetime.now(UTC), kind="step", text=text)])


def results(
    db: Connection, key: str, reconciled: Callable[[list[runs.Published]], list[runs.Published]] = list
) -> Results:
    theirs = _run.id.in_(select(_job.run_id).where(_job.backlog == key)) & _run.backlog.is_not(None)
    statuses = {run.status.id: run.status for run in reconciled(runs.matching(db, theirs))}
    columns = select(_job.run_id, _job.title, _job.stage, _job.trouble)
    rows = db.execute(columns.where(_job.backlog == key).order_by(_job.number))
    return Results(
        jobs=[JobResult.of(row.title, row.stage, row.trouble, statuses.get(row.run_id)) for row in rows],
        holds_jobs=any(is_held(statuses[each]) for each in held(db, key) if each in statuses),
    )
