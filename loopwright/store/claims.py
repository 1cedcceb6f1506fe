"""Actions that must happen at most once claim a row first, and record their result in it."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from loopwright.store.tables import claims, insert_new


class Claim(NamedTuple):
    is_new: bool
    result: str | None  # None on an old claim: the action began, and how it ended is unknown


def take(db: Connection, run: str, name: str) -> Claim:
    inserted = db.execute(insert_new(db, claims).returning(claims.c.name), {"run": run, "name": name})
    return Claim(inserted.first() is not None, result(db, run, name))


def result(db: Connection, run: str, name: str) -> str | None:
    recorded: str | None = db.scalar(select(claims.c.result).where(_row(run, name)))
    return recorded


def has_any(db: Connection, run: str, prefix: str) -> bool:
    named = select(claims.c.name).where(claims.c.run == run, claims.c.name.startswith(prefix))
    return db.execute(named.limit(1)).first() is not None


def fulfil(db: Connection, run: str, name: str, outcome: str) -> None:
    db.execute(update(claims).where(_row(run, name)).values(result=outcome))


def withdraw(db: Connection, run: str, name: str) -> None:
    db.execute(delete(claims).where(_row(run, name), claims.c.result.is_(None)))


def _row(run: str, name: str) -> ColumnElement[bool]:
    return (claims.c.run == run) & (claims.c.name == name)
