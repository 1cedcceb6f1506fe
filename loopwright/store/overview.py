"""What the inbox reads: a page at a time, and sums that touch no run's state."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, select

from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.models import Model
from loopwright.domain.text.money import spent
from loopwright.store.ledger import IS_LIST_PRICED, UNCONFIRMED
from loopwright.store.pruning import batches
from loopwright.store.runs import Published, matching
from loopwright.store.tables import accounts, events, journal, ledger, publications, runs

_SPEC = select(publications.c.charter).where(publications.c.run == bindparam("key"))


class Outline(BaseModel):
    """The fields of a `Status` by which a run is found. They parse in a fraction of its time."""

    id: str
    name: str | None = None
    kind: str
    goal: str
    summary: str
    state: str
    paused: bool
    outcome: str | None


class ConversationSummary(NamedTuple):
    conversation: str
    agent: str
    model: str
    calls: int
    usd: float
    unconfirmed_usd: float
    length: int
    first_round: int | None
    last_round: int | None

    @property
    def title(self) -> str:
        return AgentName.of(self.agent).in_rounds(self.first_round, self.last_round)

    @property
    def cost(self) -> str:
        return spent(self.usd, self.unconfirmed_usd, at_list_prices=Model.parse(self.model).is_list_priced)


class JournalRow(NamedTuple):
    """Version 0.1 recorded neither time nor round."""

    position: int
    at: datetime | None
    round: int | None
    entry: str


class Day(NamedTuple):
    """One run, on the day when it started."""

    day: date
    usd: float
    unconfirmed_usd: float
    adopted: int | None
    needed_rework: bool
    at_list_prices: bool


def run_count(db: Connection) -> int:
    return db.execute(select(func.count()).where(runs.c.about.is_(None))).scalar_one()


def outlines(db: Connection) -> Iterator[tuple[str, Outline]]:
    """Of every run, by its key, newest first."""
    query = select(runs.c.key, publications.c.status).join(publications, publications.c.run == runs.c.key)
    rows = db.execute(query.where(runs.c.about.is_(None)).order_by(runs.c.started_at.desc())).all()
    return ((key, Outline.model_validate_json(status)) for key, status in rows)


def spec_as_json(db: Connection, key: str) -> str:
    saved: str = db.execute(_SPEC, {"key": key}).scalar_one()
    return saved


def runs_of(db: Connection, keys: list[str]) -> list[Published]:
    return [run for batch in batches(keys) for run in matching(db, runs.c.key.in_(batch))]


def runs_named(db: Connection, name: str, most: int) -> list[Published]:
    """The latest runs of the job with this `name`."""
    named = select(runs.c.key).join(accounts, accounts.c.run == runs.c.key).where(accounts.c.identity == name)
    return matching(
        db, runs.c.key.in_(db.scalars(named.order_by(runs.c.started_at.desc()).limit(most)).all())
    )


def latest_named(db: Connection, names: list[str]) -> dict[str, str]:
    """The key of the latest run of each job with one of these names."""
    named = select(accounts.c.identity, runs.c.key).join(runs, runs.c.key == accounts.c.run)
    oldest_first = named.where(accounts.c.identity.in_(names)).order_by(runs.c.started_at)
    return dict(db.execute(oldest_first).tuples().all())


def conversations(db: Connection, key: str) -> list[ConversationSummary]:
    """In the order in which they began. A call that only confirms a model leaves no transcript."""
    totals = (
        func.coalesce(func.sum(ledger.c.usd).filter(counted), 0.0)
        for counted in (ledger.c.state != "reserved", ledger.c.state == "unconfirmed")
    )
    query = select(
        ledger.c.conversation,
        func.max(ledger.c.agent),
        func.max(ledger.c.model),
        func.count(),
        *totals,
        _at_an_end(journal.c.position + 1, journal.c.position.desc()),
        _at_an_end(journal.c.round, journal.c.position),
        _at_an_end(journal.c.round, journal.c.position.desc()),
    )
    is_journalled = exists().where(journal.c.conversation == ledger.c.conversation)
    grouped = query.where(ledger.c.run == key, is_journalled).group_by(ledger.c.conversation)
    return list(map(ConversationSummary._make, db.execute(grouped.order_by(func.min(ledger.c.renewed_at)))))


def _at_an_end(column: ColumnElement[int], order: ColumnElement[int]) -> ColumnElement[int]:
    """Of the first or last entry, which the index finds without reading the others."""
    own = select(column).where(journal.c.conversation == ledger.c.conversation).correlate(ledger)
    return own.order_by(order).limit(1).scalar_subquery()


def round_starts(db: Connection, conversation: str) -> dict[int, int]:
    """The position at which each round begins."""
    own = (journal.c.conversation == conversation) & journal.c.round.is_not(None)
    query = select(journal.c.round, func.min(journal.c.position)).where(own).group_by(journal.c.round)
    return dict(db.execute(query.order_by(journal.c.round)).tuples().all())


def entries(db: Connection, conversation: str, start: int, most: int) -> list[JournalRow]:
    query = _journal_of(conversation).where(journal.c.position >= start)
    return _rows(db, query.order_by(journal.c.position).limit(most))


def last_entries(db: Connection, conversation: str, most: int) -> list[JournalRow]:
    return _rows(db, _journal_of(conversation).order_by(journal.c.position.desc()).limit(most))[::-1]


def _journal_of(conversation: str) -> Select[Any]:
    return select(journal).where(journal.c.conversation == conversation)


def _rows(db: Connection, query: Select[Any]) -> list[JournalRow]:
    return [
        JournalRow(row.position, row.at and datetime.fromtimestamp(row.at, UTC), row.round, row.entry)
        for row in db.execute(query)
    ]


def history_length(db: Connection, key: str) -> int:
    return db.execute(select(func.count()).where(events.c.run == key)).scalar_one()


def days(db: Connection, since: datetime) -> list[Day]:
    """A reflection has a cost but no adoption."""
    listed = exists().where(ledger.c.run == runs.c.key, IS_LIST_PRICED).correlate(runs)
    query = select(
        runs.c.started_at, runs.c.usd_spent, UNCONFIRMED, accounts.c.adopted, accounts.c.needed_rework, listed
    )
    joined = query.outerjoin_from(runs, accounts, accounts.c.run == runs.c.key)
    return [
        Day(date.fromtimestamp(started_at), usd, unconfirmed, adopted, bool(reworked), bool(is_listed))
        for started_at, usd, unconfirmed, adopted, reworked, is_listed in db.execute(
            joined.where(runs.c.started_at >= since.timestamp())
        )
    ]
