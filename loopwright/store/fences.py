"""A frozen worker can wake and write before it hears that it was replaced. Fences shut it out."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from loopwright.store.tables import fences, insert_new


class Superseded(Exception):
    """A later attempt has taken over."""


class Pen(NamedTuple):
    """One attempt's right to write under a name, such as a conversation's id."""

    run: str
    name: str
    epoch: int  # when Temporal handed out the attempt, so even one that starts late knows that it is old

    @property
    def holder(self) -> str:
        return f"{self.name}@{self.epoch}"


_EPOCH = select(fences.c.epoch).where(fences.c.name == bindparam("name"))


def take(db: Connection, pen: Pen) -> None:
    db.execute(insert_new(db, fences), pen._asdict())
    db.execute(
        update(fences).where(fences.c.name == pen.name, fences.c.epoch < pen.epoch).values(epoch=pen.epoch)
    )
    check(db, pen)


def check(db: Connection, pen: Pen) -> None:
    if db.scalar(_EPOCH, {"name": pen.name}) != pen.epoch:
        raise Superseded(f"a later attempt has taken over {pen.name}")
