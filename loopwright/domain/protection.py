"""Which files a maker may change, and which of its changes the checks do not get to see."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Literal

from pathspec import GitIgnoreSpec

from loopwright.domain.job import Criterion
from loopwright.domain.plan import Task

Change = Literal["added", "modified", "deleted", "moved"]
Changes = Mapping[str, Change]

TESTS = (
    *("tests/", "test/", "__tests__/", "spec/", "testdata/", "__snapshots__/", "__mocks__/"),
    *("test_*.py", "tests.py", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.rb", "/test.*"),
)
RUNNER_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *("pyproject.toml", "setup.cfg", "manage.py", ".coveragerc", "ruff.toml", ".ruff.toml", "mypy.ini"),
    *("Makefile", "makefile", "GNUmakefile", "*.mk", "justfile", "Taskfile.yml"),
    *("package.json", ".npmrc", "jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*"),
    *("vite.config.*", ".mocharc*", "playwright.config.*", "eslint.config.*", ".eslintrc*"),
    *("/.cargo/", ".rspec", "phpunit.xml*"),
)
START_UP_HOOKS = ("sitecustomize*", "usercustomize*", "*.pth", "entry_points.txt")

# Python finds these in the working folder before the real ones.
SHADOWABLE = sys.stdlib_module_names | {"pytest", "_pytest", "pluggy", "iniconfig", "packaging", "xdist"}
_CHECKING_SCRIPT = re.compile(r"(?<![a-z])(run)?(tests?|checks?|verify|validate|lint|ci)(?![a-z])")


def patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(line.removeprefix("./") for line in lines)


def mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<![A-Za-z0-9_-]){re.escape(name)}(?![A-Za-z0-9_-])", text) is not None


def is_test(path: str) -> bool:
    return _TESTS.match_file(path)


_TESTS = patterns(TESTS)
_DEFAULT = patterns((*TESTS, *RUNNER_CONFIGURATION))
_HOOKS = patterns(START_UP_HOOKS)


def protected_changes(
    changes: Changes,
    *,
    protect: Sequence[str] | None,
    criteria: Sequence[Criterion],
    goal: str,
    existing: Iterable[str],
) -> list[str]:
    """The changed paths that could alter how the work is judged, rather than the work itself."""
    if protect is not None and not protect:
        return []
    chosen = _DEFAULT if protect is None else patterns((*protect, *RUNNER_CONFIGURATION))
    commands = " ".join(criterion.check or "" for criterion in criteria)
    # A project's first tests, and what runs them, cannot undermine any that came before.
    has_tests = any(map((_TESTS if protect is None else chosen).match_file, existing))

    def is_protected(path: str, change: Change) -> bool:
        if change != "added":
            is_script = _CHECKING_SCRIPT.search(path) and mentions(commands, path)
            return bool(is_script and not mentions(goal, path)) or chosen.match_file(path)
        if _HOOKS.match_file(path) or (_shadows_a_module(path) and not mentions(goal, path)):
            return True
        return has_tests and chosen.match_file(path) and not mentions(commands, path)

    return [path for path, change in changes.items() if is_protected(path, change)]


def _shadows_a_module(path: str) -> bool:
    top, *rest = PurePosixPath(path.removeprefix("src/")).parts
    name, _, extension = (rest[0] if rest else top).partition(".")
    importable = extension.rpartition(".")[2] in ("py", "pyc", "so")
    if rest:
        return importable and name == "__init__" and top in SHADOWABLE - {"test"}
    return importable and name in SHADOWABLE - {"test"}


def trespasses(changes: Changes, task: Task, goal: str, granted: Iterable[str]) -> list[str]:
    """Changes that neither the contract nor a person allowed, each with the reason."""
    allowed = set(granted)
    planned = patterns((*task.deletes, *task.changes_tests))
    writes = patterns(task.writes or ["*"])
    found = []
    for path, change in changes.items():
        if path in allowed or planned.match_file(path):
            continue
        if not writes.match_file(path):
            found.append(f"{path} (outside the scope)")
        elif change == "deleted" and not mentions(f"{goal} {task.goal}", PurePosixPath(path).name):
            found.append(f"{path} (deleted)")
    return found
