"""Writing the work into a folder: all of it or none, and over nothing that the person has changed since."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from activities.workspace.delivery import Refused
from activities.workspace.git import GitError
from activities.workspace.merging import merge_file
from activities.workspace.sandbox.paths import remove
from activities.workspace.snapshots import Snapshots
from loopwright.domain.rounds import Snapshot
from loopwright.domain.text import listing

STAGING = ".loopwright-staging"


def apply(snapshots: Snapshots, base: Snapshot, work: Snapshot, folder: Path, backup: Path) -> None:
    """Each file is replaced in one step, so calling this again after a crash finishes the job."""
    paths = list(snapshots.changes(base, work))
    before, after = snapshots.files(base), snapshots.files(work)
    staging = folder / STAGING
    try:
        folder.mkdir(parents=True, exist_ok=True)
        now = snapshots.files(snapshots.take(folder, (path for path in paths if _is_a_file(folder, path))))
        pending = [path for path in paths if now.get(path) != after.get(path)]
        deleted = {path for path in pending if path not in after}
        written = snapshots.export(work, staging, pending)
        conflicts = [path for path in written if _is_obstructed(folder, path, deleted)]
        for path in (path for path in pending if now.get(path) != before.get(path)):
            merged = merge_file(snapshots, [each.get(path) for each in (now, before, after)])
            if merged and merged.is_clean:
                (staging / path).write_bytes(merged.content)
            else:
                conflicts.append(path)
        if conflicts:
            raise Refused(f"{folder} has changed in ways that conflict with the work: {listing(conflicts)}")
        _back_up(folder, (path for path in pending if path in now), backup)
        _swap(folder, deleted, {path: staging / path for path in written}, backup)
    except (OSError, GitError) as error:
        raise Refused(f"{folder} cannot be written: {error}") from None
    finally:
        with suppress(OSError):
            remove(staging)


def _is_a_file(folder: Path, path: str) -> bool:
    file = folder / path
    is_reached_directly = file.parent.resolve() == folder.resolve() / Path(path).parent
    return is_reached_directly and (file.is_symlink() or file.is_file())


def _is_obstructed(folder: Path, path: str, deleted: set[str]) -> bool:
    """By something that stays: a file where a folder must be, or files in a folder that must go."""
    for parent in map(str, reversed(Path(path).parents[:-1])):
        if _is_a_file(folder, parent):
            return parent not in deleted
    if _is_a_file(folder, path):
        return False
    inside = (each for each in (folder / path).rglob("*") if each.is_symlink() or not each.is_dir())
    return any(str(each.relative_to(folder)) not in deleted for each in inside)


def _back_up(folder: Path, paths: Iterable[str], backup: Path) -> None:
    for path in paths:
        (backup / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / path, backup / path, follow_symlinks=False)


def _swap(folder: Path, deleted: set[str], staged: Mapping[str, Path], backup: Path) -> None:
    touched: list[str] = []
    try:
        for path in deleted:
            _delete(folder, path)
            touched.append(path)
        for path, new in staged.items():
            _put(new, folder / path)
            touched.append(path)
    except OSError:
        for path in reversed(touched):
            _delete(folder, path)
            if os.path.lexists(backup / path):
                _back_up(backup, [path], folder)
        raise


def _delete(folder: Path, path: str) -> None:
    if _is_a_file(folder, path):
        (folder / path).unlink()
    with suppress(OSError):  # up to the first folder that is not empty
        for parent in Path(path).parents[:-1]:
            (folder / parent).rmdir()


def _put(new: Path, place: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)  # holds nothing but empty folders
    elif place.is_file() and not place.is_symlink() and not new.is_symlink():
        mode = place.stat().st_mode  # git knows only the executable bit; keep the rest
        new.chmod(mode & 0o666 | new.stat().st_mode & 0o111 & (mode >> 2))
    place.parent.mkdir(parents=True, exist_ok=True)
    new.replace(place)
