"""Texts stored once under their digest, and memos of things worth not doing again."""

import math
import time

from sqlalchemy import Connection, delete, insert, select

from loopwright.domain.text import Ref, digest
from loopwright.store.tables import insert_new, memos, texts


def put(db: Connection, text: str) -> Ref:
    ref = digest(text)
    db.execute(insert_new(db, texts), {"digest": ref, "content": text.encode(errors="surrogateescape")})
    return ref


def get(db: Connection, ref: Ref) -> str:
    content: bytes = db.execute(select(texts.c.content).where(texts.c.digest == ref)).scalar_one()
    return content.decode(errors="surrogateescape")


def remember(db: Connection, key: str, value: str) -> None:
    db.execute(delete(memos).where(memos.c.key == key))
    db.execute(insert(memos), {"key": key, "value": value, "at": time.time()})


def recall(db: Connection, key: str, within: float = math.inf) -> str | None:
    memo = db.execute(select(memos).where(memos.c.key == key)).first()
    return memo.value if memo and time.time() - memo.at < within else None
