"""Path arithmetic for trees in which someone else may have planted symlinks."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path


def real(path: Path | str) -> Path:
    """Unlike `Path.resolve`, this does not raise at a symlink loop."""
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    # Many times faster than `is_relative_to`, which matters on every command.
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not within(path, kept[-1:]):
            kept.append(path)
    return kept


def links_to(path: Path) -> Iterator[Path]:
    """Every symlink crossed on the way to `path`, which must exist."""
    for step in (path, *path.parents):
        if step.is_symlink():
            link = real(step.parent) / step.name
            yield link
            yield from links_to(link.parent / link.readlink())


def remove(path: Path) -> None:
    """Delete whatever is there, read-only folders included, following no symlink."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
