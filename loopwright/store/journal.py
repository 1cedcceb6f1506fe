"""Append-only conversations, and the mailbox through which the person's words reach every agent."""

import time
from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, insert, select

from loopwright.domain.core.steering import PersonMessage
from loopwright.store import fences
from loopwright.store.fences import FencingToken
from loopwright.store.tables import journal, runs

_MAILBOX = select(runs.c.steering).where(runs.c.key == bindparam("run"))
_MAILBOX_AND_EPOCH = _MAILBOX.add_columns(fences.EPOCH.scalar_subquery())
_APPEND = insert(journal)
_ENTRIES = (
    select(journal.c.entry)
    .where(journal.c.conversation == bindparam("conversation"), journal.c.position >= bindparam("start"))
    .order_by(journal.c.position)
)
WORDS = TypeAdapter(list[PersonMessage])


def mailbox(db: Connection, run: str) -> list[PersonMessage]:
    return WORDS.validate_json(db.execute(_MAILBOX, {"run": run}).scalar_one())


def append(
    db: Connection,
    token: FencingToken,
    position: int,
    entries: Sequence[str],
    round_number: int | None = None,
) -> list[PersonMessage]:
    """Returns the mailbox."""
    words, epoch = db.execute(_MAILBOX_AND_EPOCH, {"run": token.run, "fence": token.name}).one()
    fences.check(token, epoch)
    shared = {"conversation": token.name, "at": time.time(), "round": round_number}
    db.execute(
        _APPEND,
        [shared | {"position": place, "entry": entry} for place, entry in enumerate(entries, position)],
    )
    return WORDS.validate_json(words)


def entries(db: Connection, conversation: str, start: int = 0) -> Sequence[str]:
    return db.scalars(_ENTRIES, {"conversation": conversation, "start": start}).all()
