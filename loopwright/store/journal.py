"""Append-only conversations. Each attempt takes a new epoch, which shuts out the attempts before it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from loopwright.store.tables import conversations, insert_new, journal, runs


class Superseded(Exception):
    """A later attempt owns this conversation."""


class Pen(NamedTuple):
    """The right to write in a conversation, and to spend for it."""

    run: str
    conversation: str
    epoch: int


class Mailbox(NamedTuple):
    held: bool
    steering: list[str]


_MAILBOX = (
    select(conversations.c.epoch, runs.c.held, runs.c.steering)
    .join(runs, runs.c.key == conversations.c.run)
    .where(conversations.c.id == bindparam("conversation"))
    .with_for_update(of=conversations)
)
_APPEND = insert(journal)


def take_over(db: Connection, run: str, conversation: str) -> Pen:
    db.execute(insert_new(db, conversations), {"id": conversation, "run": run, "epoch": 0})
    advance = update(conversations).where(conversations.c.id == conversation)
    epoch = db.execute(advance.values(epoch=conversations.c.epoch + 1).returning(conversations.c.epoch))
    return Pen(run, conversation, epoch.scalar_one())


def mailbox(db: Connection, pen: Pen) -> Mailbox:
    row = db.execute(_MAILBOX, {"conversation": pen.conversation}).one()
    if row.epoch != pen.epoch:
        raise Superseded(f"attempt {row.epoch} has taken over from attempt {pen.epoch}")
    return Mailbox(row.held, json.loads(row.steering))


def append(db: Connection, pen: Pen, position: int, entries: Sequence[str]) -> Mailbox:
    mail = mailbox(db, pen)
    rows = [
        {"conversation": pen.conversation, "position": place, "entry": entry}
        for place, entry in enumerate(entries, position)
    ]
    db.execute(_APPEND, rows)
    return mail


def entries(db: Connection, conversation: str) -> Sequence[str]:
    query = select(journal.c.entry).where(journal.c.conversation == conversation)
    return db.scalars(query.order_by(journal.c.position)).all()
