"""A run's spending of money and time.

Each model call reserves its worst case as a lease, which is then settled at the real cost, released if
nothing was billed, or written off if the reply was lost.
"""

import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Executable,
    Label,
    Row,
    bindparam,
    case,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.models import LIST_PRICED, Model, Usage
from loopwright.store import fences
from loopwright.store.fences import FencingToken
from loopwright.store.tables import ledger, runs

LEASE_SECONDS = 15
IN_FLIGHT_SECONDS = 3  # since a lease was last renewed
SPARE_SHARE = 1 / 3  # of the unspent budget; the rest is kept for other agents' least reservations

Ruling = Literal["granted", "wait", "held", "usd", "minutes", "backlog"]


class Lease(NamedTuple):
    id: str
    holder: str  # the activity attempt that makes the call
    agent: str
    model: str
    usd: float  # the most that it can cost
    accrued_usd: float | None = None  # the most that it can have cost by its next renewal


class Balance(NamedTuple):
    usd_spent: float  # unconfirmed spend included
    usd_limit: float
    seconds_used: float
    seconds_limit: float
    held: bool
    usd_unconfirmed: float


class Line(NamedTuple):
    agent: str
    model: str
    served_by: str | None
    calls: int
    input: int
    cache_read: int
    output: int
    usd: float
    unconfirmed_usd: float
    at_list_prices: bool


def _total(state: str, payer: ColumnElement[str] = ledger.c.run) -> Label[float]:
    of_the_run = (payer == runs.c.key) & (ledger.c.state == state)
    total = select(func.coalesce(func.sum(ledger.c.usd), 0.0)).where(of_the_run).correlate(runs)
    return total.scalar_subquery().label(f"usd_{state}")


UNCONFIRMED = _total("unconfirmed")  # a column for any query on `runs`
# A backlog's figures include its jobs', so these must not be summed over runs.
USD_WITH_JOBS = (runs.c.usd_spent + runs.c.usd_of_jobs).label("usd_with_jobs")
UNCONFIRMED_WITH_JOBS = (UNCONFIRMED + _total("unconfirmed", ledger.c.backlog)).label("unconfirmed_with_jobs")
IS_LIST_PRICED = or_(*(ledger.c.model.startswith(f"{provider}:") for provider in LIST_PRICED))

_THIS_RUN = runs.c.key == bindparam("run")
_THIS_LEASE = ledger.c.id == bindparam("lease")
_LIMITS = select(*(runs.c[name] for name in Balance._fields[:-1])).where(_THIS_RUN)
_BALANCE = select(
    USD_WITH_JOBS,
    runs.c.usd_limit,
    runs.c.seconds_used,
    runs.c.seconds_limit,
    runs.c.held,
    UNCONFIRMED_WITH_JOBS,
).where(_THIS_RUN)
_OF_A_BACKLOG = select(
    USD_WITH_JOBS.element.label("usd_spent"), runs.c.usd_limit, _total("reserved", ledger.c.backlog)
).where(_THIS_RUN)
_STANDING = _LIMITS.add_columns(
    _total("reserved"),
    runs.c.backlog,
    runs.c.is_beyond_backlog,
    fences.EPOCH.scalar_subquery().label("epoch"),
)
_RESERVE = insert(ledger)
_LEASE = select(ledger.c.run, ledger.c.backlog, ledger.c.state, ledger.c.usd).where(_THIS_LEASE)
_CHANGE = update(ledger).where(_THIS_LEASE)
_SPEND = update(runs).where(_THIS_RUN).values(usd_spent=runs.c.usd_spent + bindparam("usd"))
_SPEND_ON_JOBS = update(runs).where(_THIS_RUN).values(usd_of_jobs=runs.c.usd_of_jobs + bindparam("usd"))
_NOW, _WORKED = bindparam("now", type_=Double), bindparam("worked", type_=Double)
_UNCOUNTED = _NOW - runs.c.ticked_at
_TICK = (
    update(runs)
    .where(_THIS_RUN, _UNCOUNTED > 0)
    .values(
        ticked_at=_NOW,
        seconds_used=runs.c.seconds_used + case((_UNCOUNTED < _WORKED, _UNCOUNTED), else_=_WORKED),
    )
)
_RENEW = _CHANGE.where(ledger.c.state == "reserved")
_ACCRUED = case((ledger.c.accrued_usd < ledger.c.usd, ledger.c.accrued_usd), else_=ledger.c.usd)
_LOST = (
    update(ledger)
    .where(ledger.c.state == "reserved")
    .values(state="unconfirmed", usd=_ACCRUED)
    .returning(ledger.c.run, ledger.c.backlog, ledger.c.usd)
)
_LOST_IN_A_CONVERSATION = _LOST.where(
    ledger.c.run == bindparam("of_run"), ledger.c.conversation == bindparam("name")
)
_IN_FLIGHT = select(ledger.c.model).where(
    ledger.c.run.in_(select(runs.c.key).where(~runs.c.finished)),
    ledger.c.state == "reserved",
    ledger.c.renewed_at > _NOW - IN_FLIGHT_SECONDS,
)


def balance(db: Connection, run: str) -> Balance:
    return Balance(*db.execute(_BALANCE, {"run": run}).one())


class Standing:
    """What a run has left, as one write finds it, so that a lease can be sized before it is taken."""

    def __init__(self, db: Connection, token: FencingToken) -> None:
        self._db, self._token = db, token
        self._account = account = db.execute(_STANDING, {"run": token.run, "fence": token.name}).one()
        fences.check(token, account.epoch)
        self._budgets = [account]  # all that a call must fit
        if account.backlog and not account.is_beyond_backlog:
            self._budgets.append(db.execute(_OF_A_BACKLOG, {"run": account.backlog}).one())

    @property
    def unspent(self) -> float:
        return float(min(each.usd_limit - each.usd_spent for each in self._budgets))

    @property
    def spare(self) -> float:
        """How large a lease may grow without making other calls wait."""
        shares = (
            (each.usd_limit - each.usd_spent) * SPARE_SHARE - each.usd_reserved for each in self._budgets
        )
        return float(min(shares))

    def reserve(self, lease: Lease) -> Ruling:
        """Takes the lease if the budget allows. `wait` means that it would fit but for other open leases."""
        account, token, now = self._account, self._token, time.time()
        if account.held:
            return "held"
        if account.seconds_used >= account.seconds_limit:
            return "minutes"
        for budget in self._budgets:
            if budget.usd_spent + lease.usd > budget.usd_limit:
                return "usd" if budget is account else "backlog"
        if any(each.usd_spent + lease.usd + each.usd_reserved > each.usd_limit for each in self._budgets):
            theirs = ledger.c.backlog == account.backlog if account.backlog else ledger.c.run == token.run
            _write_off(self._db, _LOST.where(theirs, ledger.c.renewed_at < now - LEASE_SECONDS))
            return "wait"
        row = {"run": token.run, "conversation": token.name, "state": "reserved", "renewed_at": now}
        self._db.execute(_RESERVE, row | lease._asdict() | {"backlog": account.backlog})
        return "granted"


def reserve(db: Connection, token: FencingToken, lease: Lease) -> Ruling:
    return Standing(db, token).reserve(lease)


def renew(db: Connection, accrued: Sequence[tuple[str, float]]) -> None:
    """Takes leases, each with the most that it can have cost by its next renewal."""
    now = time.time()
    db.execute(_RENEW, [{"lease": lease, "renewed_at": now, "accrued_usd": usd} for lease, usd in accrued])


def in_flight(db: Connection, model: str) -> int:
    """Calls to a model at any effort, from all runs."""
    called = db.scalars(_IN_FLIGHT, {"now": time.time()})
    return sum(Model.parse(each).without_effort == model for each in called)


def settle(db: Connection, lease: str, usd: float, usage: Usage, served_by: str) -> None:
    counts = usage.model_dump(exclude={"cache_write_long", "service"})  # those show only in the price
    _close(db, lease, usd, state="settled", served_by=served_by, **counts)


def write_off(db: Connection, lease: str, most_usd: float) -> None:
    """For a call that the provider may have billed, but sent no bill for."""
    _close(db, lease, most_usd, state="unconfirmed")


def release(db: Connection, lease: str) -> None:
    _close(db, lease, 0)
    db.execute(delete(ledger).where(_THIS_LEASE), {"lease": lease})


def _close(db: Connection, lease: str, usd: float, **values: object) -> None:
    """The word of the call's own worker, however late, replaces what was written off in its absence."""
    if before := db.execute(_LEASE, {"lease": lease}).first():
        db.execute(_CHANGE, {"lease": lease, "usd": usd} | values)
        _spend(db, before, usd - (0 if before.state == "reserved" else before.usd))


def _spend(db: Connection, call: Row[*tuple[Any, ...]], usd: float) -> None:
    db.execute(_SPEND, {"run": call.run, "usd": usd})
    if call.backlog:
        db.execute(_SPEND_ON_JOBS, {"run": call.backlog, "usd": usd})


def write_off_conversation(db: Connection, token: FencingToken) -> None:
    _write_off(db, _LOST_IN_A_CONVERSATION, of_run=token.run, name=token.name)


def write_off_run(db: Connection, run: str) -> None:
    _write_off(db, _LOST.where(ledger.c.run == run))


def _write_off(db: Connection, lost: Executable, **parameters: str) -> None:
    """Their worker is silent. A dead worker's connections close, so each counts as of its last renewal."""
    for call in db.execute(lost, parameters).all():
        _spend(db, call, call.usd)


def tick(db: Connection, worked: Sequence[tuple[str, float]]) -> None:
    """Takes runs, each with the seconds that one of its attempts has worked.

    It adds no more than has passed since the run's last tick, so parallel activities do not count the same
    second twice.
    """
    for run, longest in dict(sorted(worked)).items():
        db.execute(_TICK, {"run": run, "now": time.time(), "worked": longest})


def statement(db: Connection, run: str) -> list[Line]:
    grouping = ledger.c.agent, ledger.c.model
    unconfirmed = case((ledger.c.state == "unconfirmed", ledger.c.usd), else_=0.0)
    totals = map(func.sum, (ledger.c.input, ledger.c.cache_read, ledger.c.output, ledger.c.usd, unconfirmed))
    query = select(*grouping, func.max(ledger.c.served_by), func.count(), *totals)
    with_reflections = select(runs.c.key).where((runs.c.key == run) | (runs.c.about == run))
    spent = query.where(
        ledger.c.run.in_(with_reflections) | (ledger.c.backlog == run), ledger.c.state != "reserved"
    )
    rows = db.execute(spent.group_by(*grouping).order_by(*grouping))
    return [
        Line._make((AgentName.of(row.agent).label, *row[1:], Model.parse(row.model).is_list_priced))
        for row in rows
    ]
