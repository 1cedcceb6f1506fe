"""Keeping what a check built on the untouched baseline, so that later commands need not start cold.

A check starts only from these caches, because any later build could have been influenced by a maker.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from activities.environment.contents import BUILD_MARKS, Environment, EnvironmentPath, is_large
from activities.environment.mounting import MountedEnvironment
from activities.sandbox.paths import is_real_folder, remove
from activities.sandbox.toolchains import matching
from activities.workspace.copying import mirror
from loopwright.domain.proof.protection import Changes, patterns
from loopwright.files import make_once

MOST_CHECKS = 4  # each adds a layer to every mount
RECORD = "environment.json"
# Only the folders of tools that know what is out of date. Any other output could pass for a later check's.
MARKS = f"{BUILD_MARKS} */CMakeCache.txt CACHEDIR.TAG maven-status pyvenv.cfg"
NAMES = ("__pycache__", ".gradle", ".tox", ".nox")
IN_TMP = "jest_* node-compile-cache v8-compile-cache* tsx-*"
# CMake remembers its options' old defaults, and none of these tools removes what it no longer builds.
BUILD_SCRIPTS = patterns(
    (
        "CMakeLists.txt",
        "*.cmake",
        "CMake*Presets.json",
        "meson.build",
        "meson*options*",
        "Makefile",
        "pom.xml",
    )
)


def warmest(environment: Environment) -> Environment:
    """The environment with the caches of every baseline check so far.

    Each `warm-N` folder adds one check's.
    """
    while (record := _next_folder(environment) / RECORD).exists():
        environment = Environment.model_validate_json(record.read_bytes(), context=environment.folder.parent)
    return environment


def would_warm(environment: Environment, check: str) -> bool:
    return check not in environment.warmed_by and len(environment.warmed_by) < MOST_CHECKS


def still_serves(changes: Changes) -> bool:
    """Whether the baseline's builds may be reused for this work.

    Not if it removes a file, whose compiled output would remain, or changes a build script.
    """
    return not any(
        how in ("deleted", "moved") or BUILD_SCRIPTS.match_file(path) for path, how in changes.items()
    )


def drop_classes(mounted: MountedEnvironment) -> None:
    """Removes compiled classes from Maven's `target`, since Maven keeps them after their sources are gone."""
    for path in mounted.environment.holding("maven-status"):
        if is_real_folder(mounted.root / "work", path):
            for folder in matching(mounted.root / "work" / path, "classes test-classes generated-*sources"):
                remove(folder)


def keep(mounted: MountedEnvironment, check: str, untracked: Iterable[str]) -> None:
    """Saves what `check` built as the next `warm-N` folder, unless another workspace was quicker."""
    environment, folder = mounted.environment, _next_folder(mounted.environment)

    def fill(draft: Path) -> None:
        def with_writes(at: Path, entry: EnvironmentPath) -> EnvironmentPath:
            if not (mounted.is_mounted(entry) and matching(writes := mounted.writes(at), "*")):
                return entry
            writes.rename(draft / writes.name)
            return entry.under(folder / writes.name)

        def copied(place: str) -> Path:
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            mirror(mounted.root / place, draft / place)
            return folder / place

        home = environment.home
        if home and mounted.is_mounted(home):
            home = with_writes(mounted.home_at, home)
        elif home:
            home = EnvironmentPath(layers=(copied("home"),), is_mounted=is_large(mounted.root / "home"))
        products = environment.products.items()
        warm = {
            "warmed_by": (*environment.warmed_by, check),
            "home": home,
            "products": {path: with_writes(mounted.project_at / path, entry) for path, entry in products},
            "caches": {path: with_writes(path, entry) for path, entry in environment.caches.items()},
            "builds": {place: copied(place) for place in _builds(mounted, untracked)},
            "built_at": environment.built_at
            if mounted.mounts.can_move
            else (*environment.built_at, mounted.root),
        }
        (draft / RECORD).write_text(environment.model_copy(update=warm).model_dump_json())

    make_once(folder, fill)
    mounted.record_materialised()  # the workspace's builds now equal the originals


def _builds(mounted: MountedEnvironment, untracked: Iterable[str]) -> Iterator[str]:
    for path in untracked:
        folder, entry = mounted.root / "work" / path, mounted.environment.products.get(path)
        if folder.is_symlink() or folder.name == ".pytest_cache" or (entry and entry.is_mounted):
            continue  # pytest's cache decides which tests run
        is_gradles = folder.name == "build" and matching(folder.parent, "build.gradle*")
        if folder.name in NAMES or is_gradles or matching(folder, MARKS):
            yield f"work/{path}"
    yield from (f"tmp/{each.name}" for each in matching(mounted.root / "tmp", IN_TMP))


def _next_folder(environment: Environment) -> Path:
    return environment.folder / f"warm-{len(environment.warmed_by)}"
