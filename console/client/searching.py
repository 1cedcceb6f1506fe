"""Finding runs by their words, kind and state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import get_args
from unicodedata import normalize

from sqlalchemy import Connection

from console.client.engine import Engine
from loopwright.domain.core.errors import BadInput, suggest
from loopwright.domain.core.job import Kind
from loopwright.domain.core.state import Outcome
from loopwright.domain.core.status import State, Status
from loopwright.store import overview, runs
from loopwright.store.overview import Outline

KINDS = get_args(Kind)
STATES = ("open", *get_args(State), *get_args(Outcome))


@dataclass(frozen=True)
class RunFilter:
    """A run must meet every part that is given."""

    words: str = ""
    kind: str = ""
    state: str = ""

    def __post_init__(self) -> None:
        for what, given, known in (("kind", self.kind, KINDS), ("state", self.state, STATES)):
            if given and given not in known:
                raise BadInput(f"`{given}` is not a {what} of run ({suggest(given, known)})")

    def __bool__(self) -> bool:
        return bool(self.words.strip() or self.kind or self.state)

    def admits(self, run: Status | Outline, has_later: Callable[[list[str]], bool]) -> bool:
        """A status has only the start of a long goal. The rest is asked about only if it could decide."""
        states = ("", run.state, run.outcome or "open", "paused" * (run.paused and not run.outcome))
        if self.kind not in ("", run.kind) or self.state not in states:
            return False
        text = _folded(f"{run.id} {run.name or ''} {run.goal} {run.summary}")
        missing = [word for word in _folded(self.words).split() if word not in text]
        return not missing or (run.goal.endswith("…") and has_later(missing))


def newest(engine: Engine, wanted: RunFilter, most: int) -> list[runs.Published]:
    if not wanted:
        return engine.reconciled(engine.store.read_now(runs.recent, most))
    return loaded(engine, keys_of(engine, wanted, most))


def keys_of(engine: Engine, wanted: RunFilter, most: int | None = None) -> list[str]:
    """Not in SQL: SQLite folds the case of ASCII only, and the store cannot know of a terminated run."""
    believed_open = engine.store.read_now(runs.recent, only_open=True) if wanted.state else []
    standing = {run.key: run.status for run in engine.reconciled(believed_open)}

    def search(db: Connection) -> list[str]:
        found = (
            key
            for key, outline in overview.outlines(db)
            if wanted.admits(standing.get(key, outline), partial(_goal_has, db, key))
        )
        return list(islice(found, most))

    return engine.store.read_now(search)


def loaded(engine: Engine, keys: list[str]) -> list[runs.Published]:
    return engine.reconciled(engine.store.read_now(overview.runs_of, keys))


def _goal_has(db: Connection, key: str, words: list[str]) -> bool:
    """Only the masked goal counts, or a search could spell out a secret. The raw job rules most runs out."""
    stored = _folded(overview.spec_as_json(db, key)).replace("\\", "")  # JSON escapes quotes
    if not all(word.replace("\\", "") in stored for word in words):
        return False
    state = runs.state(db, key)
    goal = _folded(state.mask(state.job.subject))
    return all(word in goal for word in words)


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()
