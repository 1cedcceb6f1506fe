"""What workflows publish about themselves, for the console and for running activities."""

import json
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, literal, select, update
from sqlalchemy.exc import NoResultFound

from loopwright.domain.core.activity_types import Event
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.formats import FORMAT, format_of, migrated
from loopwright.domain.core.state import RunSpec, RunState
from loopwright.domain.core.state_parts import CutState
from loopwright.domain.core.state_types import parse_state
from loopwright.domain.core.status import Status
from loopwright.domain.text.strings import Ref
from loopwright.store import job_costs, journal, ledger, texts
from loopwright.store.tables import events, insert_new, publications, runs, state_parts


class Published(NamedTuple):
    key: str
    status: Status
    started_at: datetime
    updated_at: datetime


_PUBLISHED = (
    select(runs, publications.c.status, ledger.USD_WITH_JOBS, ledger.UNCONFIRMED_WITH_JOBS)
    .join(publications, publications.c.run == runs.c.key)
    .where(runs.c.about.is_(None))
    .order_by(runs.c.started_at.desc())
)
_SPEC = select(publications.c.charter).where(publications.c.run == bindparam("key"))
_ITS_PARTS = state_parts.c.run == bindparam("key")
_PART_NAMES = select(state_parts.c.name).where(_ITS_PARTS)
_DROP_PART = delete(state_parts).where(_ITS_PARTS, state_parts.c.name == bindparam("part"))
# One statement, so that no checkpoint comes between the root and its parts. The root has no name.
_CUT_STATE = (
    select(literal(""), publications.c.state)
    .where(publications.c.run == bindparam("key"))
    .union_all(select(state_parts.c.name, state_parts.c.content).where(_ITS_PARTS))
)


def control(db: Connection, state: RunState) -> None:
    """Set what running activities obey: the limits, the hold and the person's words."""
    values = {
        "finished": state.outcome is not None,
        "pruned": state.pruned,
        "held": state.held,
        "usd_limit": state.budget.usd,
        "seconds_limit": state.budget.minutes * 60,
        "steering": journal.WORDS.dump_json(state.words, exclude_defaults=True).decode(),
        "updated_at": time.time(),
    }
    fixed = {"key": state.key, "id": state.id, "about": state.about, "started_at": time.time()}
    db.execute(insert_new(db, runs), values | fixed)
    db.execute(update(runs).where(runs.c.key == state.key).values(values))


def reopen(db: Connection, key: str) -> None:
    db.execute(update(runs).where(runs.c.key == key).values(finished=False, updated_at=time.time()))


def publish(db: Connection, state: RunState, cut: CutState | None = None) -> None:
    """`cut` is that same state, from a caller that already has it so."""
    cut = cut or CutState.of(state)
    _replace_parts(db, state.key, cut.parts)
    values = {
        "status": Status.of(state).model_dump_json(),
        "charter": state.model_dump_json(include=set(RunSpec.model_fields)),
        "state": cut.root,
    }
    if not db.execute(update(publications).where(publications.c.run == state.key), values).rowcount:
        db.execute(insert(publications), values | {"run": state.key, "documents": "{}"})
    if not state.about and state.kind != "backlog":  # its jobs have accounts of their own
        job_costs.record(db, state)


def _replace_parts(db: Connection, key: str, parts: dict[str, str]) -> None:
    stored = set(db.scalars(_PART_NAMES, {"key": key}).all())
    if outdated := stored - parts.keys():
        db.execute(_DROP_PART, [{"key": key, "part": name} for name in outdated])
    if new := parts.keys() - stored:
        db.execute(insert(state_parts), [{"run": key, "name": name, "content": parts[name]} for name in new])


def attach(db: Connection, key: str, more: dict[str, Ref]) -> None:
    attached = documents(db, key)
    if not more.items() <= attached.items():
        everything = json.dumps(attached | more)
        db.execute(update(publications).where(publications.c.run == key).values(documents=everything))


def put_documents(db: Connection, key: str, named: dict[str, str]) -> None:
    """Each replaces its earlier version, or a run's storage would grow with the square of its length."""
    attach(db, key, {name: texts.put(db, text, f"{key}/{name}") for name, text in named.items()})


def state(db: Connection, key: str) -> RunState:
    if not (saved := cut_state(db, key).whole()):
        raise NoResultFound(f"The run {key} has saved no state.")
    return parse_state(migrated(saved))


def cut_state(db: Connection, key: str) -> CutState:
    """Empty if the run has saved none."""
    parts: dict[str, str] = dict(db.execute(_CUT_STATE, {"key": key}).all())
    return CutState(parts.pop("", ""), parts)


def has_answer(db: Connection, key: str, gate: str) -> bool:
    """For polling: it reads none of the state's parts."""
    root = db.execute(select(publications.c.state).where(publications.c.run == key)).scalar_one()
    return gate in json.loads(root)["answers"]


def spec(db: Connection, key: str) -> RunSpec:
    return _read_spec(db.execute(_SPEC, {"key": key}).scalar_one()) or state(db, key)


@lru_cache(maxsize=32)  # 500 sources make 500 activities
def _read_spec(saved: str) -> RunSpec | None:
    """None for another format, since only a whole state can be migrated."""
    return RunSpec.model_validate_json(saved) if format_of(json.loads(saved)) == FORMAT else None


def documents(db: Connection, key: str) -> dict[str, Ref]:
    saved = db.scalar(select(publications.c.documents).where(publications.c.run == key))
    return dict(json.loads(saved or "{}"))


def find(db: Connection, run_id: str) -> Published | None:
    """The latest run of that id."""
    row = db.execute(_PUBLISHED.where(runs.c.id == run_id).limit(1)).first()
    return _published(row) if row else None


def latest_key(db: Connection, workflow_id: str) -> str | None:
    """Unlike `find`, it also knows reflections."""
    published = select(runs.c.key).join(publications, publications.c.run == runs.c.key)
    latest = published.where(runs.c.id == workflow_id).order_by(runs.c.started_at.desc()).limit(1)
    key: str | None = db.scalar(latest)
    return key


def is_open(db: Connection, key: str) -> bool:
    return bool(db.scalar(select(~runs.c.finished).where(runs.c.key == key)))


def open_ids(db: Connection) -> list[str]:
    return list(db.scalars(select(runs.c.id).where(~runs.c.finished)))


def require(db: Connection, run_id: str) -> Published:
    if found := find(db, run_id):
        return found
    raise BadInput(f"There is no run `{run_id}`. `loopwright list` shows the ids.")


def recent(
    db: Connection,
    most: int | None = None,
    *,
    only_open: bool = False,
    only_finished: bool = False,
    skip: int = 0,
) -> list[Published]:
    query = _PUBLISHED.where(~runs.c.finished) if only_open else _PUBLISHED
    query = query.where(runs.c.finished) if only_finished else query
    return [_published(row) for row in db.execute(query.offset(skip).limit(most))]


def matching(db: Connection, condition: ColumnElement[bool]) -> list[Published]:
    return [_published(row) for row in db.execute(_PUBLISHED.where(condition))]


def _published(row: Row[Any]) -> Published:
    status = Status.model_validate_json(row.status)
    # These move between checkpoints.
    status.cost_usd, status.unconfirmed_usd = row.usd_with_jobs, row.unconfirmed_with_jobs
    status.minutes = row.seconds_used / 60
    return Published(row.key, status, _moment(row.started_at), _moment(row.updated_at))


def log(db: Connection, key: str, news: Iterable[Event]) -> None:
    if rows := [dict(each) | {"run": key, "at": each.at.timestamp()} for each in news]:
        db.execute(insert_new(db, events), rows)


def history(db: Connection, key: str, skip: int = 0, most: int | None = None) -> list[Event]:
    query = select(events).where(events.c.run == key).order_by(events.c.number)
    rows = db.execute(query.offset(skip).limit(most))
    return [Event(id=row.id, at=_moment(row.at), kind=row.kind, text=row.text) for row in rows]


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
