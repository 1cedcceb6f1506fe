"""Forgetting the bulk of old runs. Their states, logs, reports, claims and costs stay."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, delete, func, select, update

from loopwright.domain.text.strings import Ref
from loopwright.store import runs, tables, texts
from loopwright.store.tables import (
    backlog_jobs,
    claims,
    fences,
    journal,
    memos,
    publications,
    sources,
    state_parts,
    watched,
)

T = TypeVar("T")

BATCH = 100  # runs or texts in one write, which workers have to wait for
KEPT_DOCUMENTS = ("plan", "research", "report", "log", "brief")
SLACK_SECONDS = 60  # between an activity's last tick and its last text, and between machines' clocks

_run, _text = tables.runs.c, tables.texts.c


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[start : start + BATCH] for start in range(0, len(listed), BATCH))


def idle(db: Connection, before: float) -> tuple[list[runs.Published], list[str]]:
    """What has not moved since then: runs, without any that is being resumed, and finished reflections."""
    is_idle = ~_run.pruned & (_run.updated_at < before)
    reflected_on = set(db.scalars(select(_run.about).where(~_run.finished)))
    finished = set(db.scalars(select(_run.key).where(is_idle, _run.finished)))
    listed = [
        run
        for run in runs.matching(db, is_idle)
        if run.key not in reflected_on and (run.key in finished or not run.status.outcome)
    ]
    return listed, list(db.scalars(select(_run.key).where(is_idle, _run.finished, _run.about.is_not(None))))


def pruned(db: Connection) -> set[str]:
    return set(db.scalars(select(_run.key).where(_run.pruned)))


def _bulk(keys: Sequence[str]) -> list[tuple[Column[Any], ColumnElement[bool]]]:
    """Where these runs' bulk is, apart from texts. A conversation is known as theirs by its fence."""
    return [
        (journal.c.entry, journal.c.conversation.in_(select(fences.c.name).where(fences.c.run.in_(keys)))),
        (sources.c.record, sources.c.run.in_(keys)),
        (memos.c.value, memos.c.run.in_(keys)),
        (fences.c.name, fences.c.run.in_(keys)),
    ]


def weigh(db: Connection, keys: Sequence[str]) -> int:
    """Not what is freed on disk, but the length of the records."""
    return sum(
        db.scalar(select(func.sum(func.length(column))).where(theirs)) or 0 for column, theirs in _bulk(keys)
    )


def forget(db: Connection, keys: Sequence[str], before: float) -> list[str]:
    """Returns those that had still not moved."""
    keys = list(db.scalars(select(_run.key).where(_run.key.in_(keys), _run.updated_at < before)))
    for column, theirs in _bulk(keys):
        db.execute(delete(column.table).where(theirs))
    db.execute(update(tables.runs).where(_run.key.in_(keys)).values(pruned=True, finished=True))
    db.execute(update(backlog_jobs).where(backlog_jobs.c.backlog.in_(keys)).values(job=None))
    for key in keys:
        state = runs.state(db, key)
        if not state.outcome:
            state.outcome, state.summary, state.gates = "stopped", "Its workflow was terminated.", {}
        runs.publish(db, state.model_copy(update={"pruned": True}))
        documents = json.dumps(_kept(runs.documents(db, key)))
        db.execute(update(publications).where(publications.c.run == key).values(documents=documents))
    return keys


def _kept(documents: dict[str, Ref]) -> dict[str, Ref]:
    return {name: ref for name, ref in documents.items() if name in KEPT_DOCUMENTS}


def unneeded(db: Connection, before: float, going: Collection[str]) -> list[Ref]:
    """The stored texts that can be deleted.

    Texts are shared between runs, so one is kept if any remaining record refers to it, directly or through
    other texts. An open run may also refer to a text only from Temporal's history, so every text stored while
    such a run was working is kept too.
    """
    old = select(tables.runs).where(~_run.pruned, _run.started_at < before)
    staying = [run for run in db.execute(old) if run.key not in going]
    at_work = [(run.started_at, max(run.updated_at, run.ticked_at)) for run in staying if not run.finished]
    needed = _reachable(db, _records(db, [run.key for run in staying]))
    for key, saved in db.execute(select(publications.c.run, publications.c.documents)):
        documents = json.loads(saved)
        needed.update((_kept(documents) if key in going else documents).values())
    return [
        ref
        for ref, first, last in db.execute(
            select(_text.digest, _text.first_at, _text.last_at).where(_text.last_at < before)
        )
        if ref not in needed
        and not any(first < end + SLACK_SECONDS and last > start - SLACK_SECONDS for start, end in at_work)
    ]


def _records(db: Connection, keys: Sequence[str]) -> Iterator[str]:
    yield from db.scalars(select(watched.c.record))
    for batch in batches(keys):
        own = [
            (publications.c.state, publications.c.run.in_(batch)),
            (state_parts.c.content, state_parts.c.run.in_(batch)),
            (claims.c.result, claims.c.run.in_(batch)),
        ]
        for column, theirs in (*own, *_bulk(batch)):
            yield from filter(None, db.scalars(select(column).where(theirs)))


def _reachable(db: Connection, records: Iterable[str]) -> set[Ref]:
    """Texts name further texts: a dossier its sources, a briefing its evidence."""
    found: set[Ref] = set()
    while fresh := {ref for record in records for ref in texts.named_in(record)} - found:
        found |= fresh
        records = (
            content.decode("latin-1")
            for batch in batches(fresh)
            for content in db.scalars(select(_text.content).where(_text.digest.in_(batch)))
        )
    return found


def sweep(db: Connection, refs: Sequence[Ref], before: float, *, dry_run: bool = False) -> int:
    """Returns the bytes freed. A text that was stored again since it was found unneeded stays."""
    unused = _text.digest.in_(refs) & (_text.last_at < before)
    size = db.scalar(select(func.sum(func.length(_text.content))).where(unused))
    if not dry_run:
        db.execute(delete(tables.texts).where(unused))
    return size or 0
