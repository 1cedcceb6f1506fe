"""Building the environment of a job without `setup` from what the person has already installed.

That is the git-ignored files beside their code, and their package caches. People also have git ignore private
files, so only known kinds of file are taken, and secret files are dropped from those.
"""

import base64
import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from platformdirs import user_cache_path, user_data_path

from activities.environment import dotfiles, java
from activities.environment.contents import (
    Environment,
    EnvironmentPath,
    can_be_recorded,
    is_build,
    is_empty,
    is_large,
)
from activities.sandbox import Mounts
from activities.sandbox.paths import real, within
from activities.sandbox.toolchains import base_interpreter, matching
from activities.workspace.conventions import folders_above
from activities.workspace.copying import mirror
from activities.workspace.project import Project
from activities.workspace.shell import POETRY_ENV
from loopwright.domain.project.setup import LOCK_FILES
from loopwright.domain.proof.protection import Changes, is_test, mentions, patterns, protected_changes
from loopwright.domain.proof.rounds import Snapshot
from loopwright.secret_files import is_secret_file

PACKAGES = patterns(
    (".venv", "venv", "node_modules", "bower_components", "vendor", ".yarn", ".pnp.*", ".tox", ".nox")
)
PACKAGE_MARKS = "pyvenv.cfg conda-meta"
GENERATED = patterns(
    (
        *(
            f"*.{suffix}"
            for suffix in ("py", "pyi", "so", "dylib", "node", "wasm", "js", "mjs", "cjs", "ts", "go")
        ),
        *(f"*.{suffix}" for suffix in ("rs", "c", "h", "cc", "cpp", "java", "jar", "mo", "m4", "in")),
        *("go.work", ".python-version", "CMakeUserPresets.json", "Makefile", "configure", "config.status"),
        *(
            "libtool",
            "ltmain.sh",
            "build-aux",
            ".deps",
            "compile",
            "depcomp",
            "install-sh",
            "missing",
            "test-driver",
        ),
    )
)
PERSONAL = re.compile(
    r"(?i)secret|private|credential|passw|token|local|settings|(?<![a-z])(keys?|env)(?![a-z])|conf(ig)?\.[^hs]"
)
# A build folder with one of these marks is not taken: Cargo and Maven rebuild it from their caches.
REBUILT = "CACHEDIR.TAG maven-status"
LARGEST_BUILD = 2**30  # bytes
MOST_WITHHELD = 200
LONG_AGO = 946_684_800  # the year 2000, since some archive formats take no time before 1980


def find_installed(
    project: Project, bare: Environment, mounts: Mounts, folder_now: Snapshot | None = None
) -> Environment:
    """`folder_now` is given if the folder already holds the work, none of which may count as installed."""
    files = {*project.snapshots.files(bare.baseline), *project.snapshots.files(folder_now or bare.baseline)}
    products, withheld, hidden = {}, [], _hidden_stems(project, files)
    for path in _ignored(project, files):
        if not can_be_recorded(path) or _is_made_from(hidden, PurePath(path)):
            continue
        entry = _provided(project, path, frozen := bare.folder / "work" / path, hidden)
        if entry and folder_now and entry.layers == (frozen,):
            _clear_of_the_work(project, path, frozen, files)
        if entry and os.path.lexists(entry.layers[0]):
            products[path] = entry
        else:
            withheld.append(path)
    assert bare.home
    caches = dict(_link_caches(bare.home.layers[0], files, mounts, project.private))
    if "poetry.lock" in files and (venv := _poetry_env(project, caches, mounts)):
        (bare.home.layers[0] / POETRY_ENV).symlink_to(venv)
    # The person's own links, and the interpreters of their virtual environments, lead out of the project.
    originals = [project.repo / path for path in products] if project.repo else []
    originals += [venv for cache in caches if cache.name == "virtualenvs" for venv in matching(cache, "*")]
    readable = [part for each in originals for part in base_interpreter(each)]
    readable += [real(each) for each in originals if each.is_symlink() and PACKAGES.match_file(each.name)]
    found = {"products": products, "caches": caches, "withheld": tuple(withheld[:MOST_WITHHELD])}
    return bare.model_copy(update=found | {"readable": (*bare.readable, *readable)})


def _poetry_env(project: Project, caches: Collection[Path], mounts: Mounts) -> Path | None:
    """Poetry uses the activated environment, or else the one that it has named after the project's path."""
    activated = Path((project.job.path or os.get_exec_path())[0]).parent
    mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(real(project.repo or ""))).digest())[:8]
    named = [each for cache in caches for each in matching(cache, f"*-{mark.decode()}-py*")]
    if named:
        return None if mounts.can_move else max(named, key=lambda each: each.stat().st_mtime)
    return activated if matching(activated, PACKAGE_MARKS) else None


def _ignored(project: Project, files: Collection[str]) -> Iterator[str]:
    """The paths in the person's folder that the baseline lacks, apart from hidden checks."""
    if not (origin := project.origin):
        return
    folders = {""}.union(*map(folders_above, {path.rpartition("/")[0] for path in files} - {""}))
    for folder in sorted(folders):
        for name in _names_in(f"{origin.folder}/{folder}"):
            path = folder + name
            if path in files or f"{path}/" in folders or name in (".git", "__pycache__"):
                continue
            entry = origin.folder / path
            is_withheld = any(within(each, [entry]) or within(entry, [each]) for each in origin.withheld)
            if os.access(entry, os.F_OK) and not is_withheld:
                yield path


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _hidden_stems(project: Project, files: Collection[str]) -> set[str]:
    """The names of hidden files, without their suffixes, that no visible file shares."""
    hidden = (each for path in project.hidden for each in (path, *path.rglob("*")) if each.is_file())
    stems = {each.stem for each in hidden if each.parent.name != "__pycache__"}
    return stems and stems - {PurePath(path).stem for path in files}


def _is_made_from(stems: Collection[str], path: PurePath) -> bool:
    """Whether `path` is named after a hidden file, as `exam.c.o` and `exam.o` are after `exam.c`."""
    parts = path.name.lstrip(".#").split(".")
    return any(".".join(parts[:length]) in stems for length in range(1, len(parts) + 1))


def _provided(project: Project, path: str, frozen: Path, hidden: Collection[str]) -> EnvironmentPath | None:
    """How a workspace gets this git-ignored path, or None if it must not.

    Package folders are used where they are. Anything else is copied to `frozen` now, so that a later build by
    the person cannot change it during the run.
    """
    assert project.repo
    original = project.repo / path
    if PACKAGES.match_file(original.name) or matching(original, PACKAGE_MARKS):
        return EnvironmentPath(layers=(original,), is_mounted=is_large(original))
    if is_empty(original):  # git tracks no empty folder, and a check may still need it
        for folder in (original, *original.rglob("*/")):
            if "__pycache__" not in folder.parts:
                (frozen / folder.relative_to(original)).mkdir(parents=True, exist_ok=True)
        return EnvironmentPath(layers=(frozen,), is_mounted=False)
    checks = project.job.checks
    is_named = f"{path}/" in checks if original.is_dir() else mentions(checks, path)
    is_built = is_build(original) and original.is_dir() and not matching(original, REBUILT)
    is_wanted = is_named or is_built or is_test(path) or (GENERATED + LOCK_FILES).match_file(original.name)
    if not is_wanted or PERSONAL.search(original.name) or str(original) == project.job.env_file:
        return None
    inside = [each for each in (original, *original.rglob("*")) if each.is_file() and not each.is_symlink()]
    if sum(each.stat().st_size for each in inside) > LARGEST_BUILD:
        return None
    # The rest of the build may hold that file, linked or bundled.
    if any(_is_made_from(hidden, each) for each in inside):
        return None
    frozen.parent.mkdir(parents=True, exist_ok=True)
    mirror(original, frozen)
    for secret in filter(is_secret_file, inside):
        (frozen / secret.relative_to(original)).unlink(missing_ok=True)
    return EnvironmentPath.of(frozen) if os.path.lexists(frozen) else None


def _clear_of_the_work(project: Project, path: str, frozen: Path, files: Collection[str]) -> None:
    """Whoever made the work could also write to these ignored paths, and has built from their own tests."""
    inside = {
        str(path / each.relative_to(frozen)): each
        for each in (frozen, *frozen.rglob("*"))
        if each.is_symlink() or not each.is_dir()
    }
    if is_build(frozen) and frozen.is_dir() and not is_test(path):
        for each in inside.values():  # older than any source, so that build tools make it again
            os.utime(each, (LONG_AGO, LONG_AGO), follow_symlinks=False)
        return
    # Test data may stay. Code may not if it is protected where it lies, nor any file that is by its name.
    names = {name: name if GENERATED.match_file(each.name) else each.name for name, each in inside.items()}
    added: Changes = dict.fromkeys(names.values(), "added")
    steering = set(protected_changes(added, protect=None, criteria=[], goal="", existing=files)) - {
        "Makefile"
    }
    for name, each in inside.items():
        if names[name] in steering:
            each.unlink()


def _link_caches(
    home: Path, files: Collection[str], mounts: Mounts, private: Collection[Path]
) -> Iterator[tuple[Path, EnvironmentPath]]:
    names = {path.rpartition("/")[2] for path in files}
    for manifests, places in _package_caches().items():
        for place, cache in places.items() if names & set(manifests.split()) else ():
            if not cache.is_dir() or any(
                within(real(cache), [each]) or within(each, [real(cache)]) for each in private
            ):
                continue
            (home / place).parent.mkdir(parents=True, exist_ok=True)
            if mounts.can_overlay or not re.search(r"gradle|/uv$", place):
                (home / place).symlink_to(real(cache))
                yield real(cache), EnvironmentPath(layers=(real(cache),))
            elif "gradle" in place:  # neither tool can work from a read-only cache, and uv has its `.venv`
                mirror(real(cache), home / place)


def _package_caches() -> dict[str, dict[str, Path]]:
    """Package caches, by the manifests that need them and then by their path in a home. None has a login."""
    home, variables = Path.home(), dotfiles.go_settings() | dict(os.environ)

    def chosen(variable: str, default: Path) -> Path:
        return Path(variables.get(variable, "").split(os.pathsep)[0] or default)

    def usual(*folders: Path) -> dict[str, Path]:
        return {str(folder.relative_to(home)): folder for folder in folders if folder.is_relative_to(home)}

    cargo, gradle = chosen("CARGO_HOME", home / ".cargo"), java.gradle_home()
    cache, data, dot_cache = user_cache_path(), user_data_path(), chosen("XDG_CACHE_HOME", home / ".cache")
    browsers = usual(cache / "ms-playwright", cache / "Cypress", home / ".cache/puppeteer")
    return {
        "go.mod": {"go/pkg/mod": chosen("GOMODCACHE", chosen("GOPATH", home / "go") / "pkg/mod")},
        "Cargo.toml": {f".cargo/{part}": cargo / part for part in ("registry", "git")},
        "pom.xml": {".m2/repository": java.maven_repository(), **usual(home / ".m2/wrapper")},
        "build.gradle build.gradle.kts": {
            f".gradle/{part}": gradle / part for part in ("caches/modules-2", "wrapper/dists", "jdks")
        },
        "package.json": {
            ".cache/node/corepack": chosen("COREPACK_HOME", dot_cache / "node/corepack"),
            **usual(home / ".npm/_cacache", home / ".npm/_npx", home / ".yarn/berry/cache", cache / "yarn"),
            **usual(
                *(
                    each / part
                    for each in (data / "pnpm", home / "Library/pnpm")
                    for part in ("store", ".tools")
                )
            ),
            **browsers,
        },
        "pyproject.toml setup.py Pipfile requirements.txt": {
            ".cache/uv": chosen("UV_CACHE_DIR", dot_cache / "uv"),
            **usual(cache / "pypoetry/virtualenvs", home / ".local/share/virtualenvs", data / "hatch/env"),
            **browsers,
        },
        ".pre-commit-config.yaml": {".cache/pre-commit": chosen("PRE_COMMIT_HOME", dot_cache / "pre-commit")},
    }
