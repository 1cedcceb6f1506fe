"""The only code that writes to the person's folder. Both routes can be repeated safely."""

import re
import shutil
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from activities.workspace.git import Git, GitError
from activities.workspace.origin import Origin
from activities.workspace.snapshots import Snapshots
from loopwright.domain.rounds import Snapshot

AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Loopwright"), ("EMAIL", "loopwright@localhost"))
}


class Refused(Exception):
    """Nothing was changed."""


def nested_repositories(folder: Path, paths: Iterable[str]) -> list[str]:
    """Submodules that hold any of these paths. A commit in the outer repository cannot carry them."""
    places = {place for path in paths for place in (Path(path), *Path(path).parents[:-1])}
    return sorted(str(place) for place in places if (folder / place / ".git").exists())


def create_branch(
    origin: Origin, name: str, parent: str, commits: Sequence[tuple[Snapshot, Sequence[str], str]]
) -> str:
    """Commit each (snapshot, paths, message) on top of `parent`, touching no file, index or other branch."""
    try:
        tip = parent
        for snapshot, paths, message in commits:
            tree = _tree(origin, tip, snapshot, paths)
            parents = ("-p", tip) if tip else ()
            tip = origin.git.using(**AUTHOR).text(
                "commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode()
            )
        return _name_it(origin.git, name, tip)
    except (GitError, OSError) as error:
        raise Refused(f"git could not create the branch: {error}") from None


def _tree(origin: Origin, parent: str, snapshot: Snapshot, paths: Sequence[str]) -> str:
    """Built by the person's own git, so that their line-ending rules and filters apply."""
    with TemporaryDirectory(dir=origin.snapshots.folder) as temporary:
        top = Path(temporary, "work")
        folder = top / origin.prefix()
        present = origin.snapshots.export(snapshot, folder, paths)
        git = Git(folder, config={"core.sparseCheckout": "false", "core.splitIndex": "false"}).using(
            GIT_DIR=origin.git.text("rev-parse", "--absolute-git-dir"),
            GIT_WORK_TREE=top,
            GIT_INDEX_FILE=Path(temporary, "index"),
        )
        git.run("read-tree", parent or "--empty")
        git.feed(set(paths) - set(present), "update-index", "--force-remove", "-z", "--stdin")
        git.feed(present, "update-index", "--add", "--replace", "-z", "--stdin")
        return git.text("write-tree")


def _name_it(git: Git, name: str, tip: str) -> str:
    wanted = "loopwright/" + re.sub(r"[^\w-]+", "-", name)
    content = git.text("show", "--no-patch", "--format=%T %B", tip)
    for branch in (wanted if number == 1 else f"{wanted}-{number}" for number in count(1)):
        taken = git.text("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}", ok=(0, 1))
        if not taken:
            git.run("update-ref", f"refs/heads/{branch}", tip, "")
        elif git.text("show", "--no-patch", "--format=%T %B", taken) != content:
            continue  # else an attempt that crashed has made this very branch
        break
    return branch


def apply(
    snapshots: Snapshots, base: Snapshot, snapshot: Snapshot, folder: Path, backup: Path, *, maybe_done: bool
) -> None:
    """All of the change or none of it. The files that it replaces are kept in `backup`."""
    patch = snapshots.patch(base, snapshot)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with snapshots.scratch(folder) as git:
            if not patch or (maybe_done and not _conflicts(git, patch, "--reverse")):
                return
            if conflicts := _conflicts(git, patch):
                partly = f" An earlier attempt was interrupted; what it replaced is in {backup}." * maybe_done
                raise Refused(
                    f"{folder} has changed in a way that conflicts with the work ({conflicts}).{partly}"
                )
            modes = _back_up(folder, snapshots.changes(base, snapshot), backup)
            git.run("apply", "--whitespace=nowarn", stdin=patch)
    except OSError as error:
        raise Refused(f"{folder} cannot be written: {error}") from None
    for file, mode in modes.items():
        if file.is_file() and not file.is_symlink():  # git knows only the executable bit; keep the rest
            file.chmod(mode & 0o666 | file.stat().st_mode & 0o111 & (mode >> 2))


def _conflicts(git: Git, patch: bytes, *options: str) -> str:
    try:
        git.run("apply", "--check", "--whitespace=nowarn", *options, stdin=patch)
    except GitError as error:
        return "; ".join(line.removeprefix("error: ") for line in str(error).splitlines()[:10])
    return ""


def _back_up(folder: Path, paths: Iterable[str], backup: Path) -> dict[Path, int]:
    modes = {}
    for path in paths:
        if (file := folder / path).is_file() and not file.is_symlink():
            (backup / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, backup / path)
            modes[file] = file.stat().st_mode
    return modes
