"""Whether two tasks may write the same file, and so cannot run side by side, or may undo each other."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from loopwright.domain.mission.plan import Task
from loopwright.domain.proof.protection import patterns

_WILDCARD = re.compile(r"[*?\[!]")


def overlap(one: Task, other: Task) -> bool:
    """Whether both may write one file. A miss here is caught when their results are merged."""
    if one.read_only or other.read_only:
        return False
    if not one.writes or not other.writes:
        return True
    return any(_meet(mine, theirs) or _meet(theirs, mine) for mine in _scope(one) for theirs in _scope(other))


def can_reach(task: Task, earlier: Task) -> bool:
    """Whether, by what the plan says, this task's changes may break the earlier one's checks."""
    if task.read_only or earlier.read_only:
        return False
    relied_on = earlier.model_copy(update={"writes": earlier.reads, "deletes": [], "changes_tests": []})
    return (
        earlier.id in task.depends_on
        or overlap(task, earlier)
        or bool(earlier.reads and overlap(task, relied_on))
    )


def _scope(task: Task) -> Sequence[str]:
    return [pattern.removeprefix("./") for pattern in (*task.writes, *task.deletes, *task.changes_tests)]


def _meet(pattern: str, other: str) -> bool:
    start, other_start = (_WILDCARD.split(each.lstrip("/"))[0] for each in (pattern, other))
    if _WILDCARD.search(pattern) and (_WILDCARD.search(other) or other.endswith("/")):
        return other_start.startswith(start)
    return _compiled(pattern).match_file(other_start + "x" * other_start.endswith("/"))


@lru_cache(maxsize=1024)  # each task is compared with every other
def _compiled(pattern: str) -> GitIgnoreSpec:
    return patterns([pattern])
