"""Texts stored once under their digest, and memos of things worth not doing again."""

import math
import re
import time
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from loopwright.domain.core.errors import BadInput
from loopwright.domain.text.strings import Ref, digest
from loopwright.store.tables import insert_new, memos, texts

_REF = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")
_TOUCH = update(texts).where(texts.c.digest == bindparam("ref"))
_MEMO = select(memos.c.value, memos.c.at).where(memos.c.key == bindparam("name"))


def put(db: Connection, text: str, name: str | None = None) -> Ref:
    """With a name, it replaces the earlier text of that name, and its ref is the digest of the name."""
    ref, now = digest("overwritten", name) if name else digest(text), time.time()
    row = {"last_at": now, "content": text.encode(errors="surrogateescape")}
    if not (db.execute(_TOUCH, row | {"ref": ref}).rowcount if name else touch(db, ref)):
        db.execute(insert_new(db, texts), row | {"digest": ref, "first_at": now})
    return ref


def touch(db: Connection, ref: Ref) -> bool:
    """Tells `prune` that it is in use. False if it is not there."""
    return bool(db.execute(_TOUCH, {"ref": ref, "last_at": time.time()}).rowcount)


def get(db: Connection, ref: Ref) -> str:
    content: bytes | None = db.scalar(select(texts.c.content).where(texts.c.digest == ref))
    if content is None:
        raise BadInput("A text of this run is gone. It was pruned, or the store is from an older backup.")
    return content.decode(errors="surrogateescape")


def beginning_with(db: Connection, beginning: bytes) -> dict[Ref, str]:
    alike = select(texts.c.digest).where(func.substr(texts.c.content, 1, len(beginning)) == beginning)
    return {ref: get(db, ref) for ref in db.scalars(alike).all()}


def erase(db: Connection, refs: Iterable[Ref]) -> None:
    """SQLite would leave their bytes in its free pages. Follow this with `empty_the_log`."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("PRAGMA secure_delete = ON").close()
    for ref in refs:
        db.execute(delete(texts).where(texts.c.digest == ref))


def empty_the_log(db: Connection) -> None:
    """Truncates SQLite's write-ahead log, which still holds earlier versions of erased pages."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def named_in(record: str) -> list[Ref]:
    """Every substring that looks like a digest.

    Scanning the raw JSON also finds references in future fields.
    """
    return _REF.findall(record)


def remember(db: Connection, key: str, value: str, run: str | None = None) -> None:
    db.execute(delete(memos).where(memos.c.key == key))
    db.execute(insert(memos), {"key": key, "run": run, "value": value, "at": time.time()})


def recall(db: Connection, key: str, within: float = math.inf) -> str | None:
    memo = db.execute(_MEMO, {"name": key}).first()
    return memo.value if memo and time.time() - memo.at < within else None
