"""A commit's files, as a checkout in the person's folder would hold them. Nothing here writes to it.

Snapshots hold a folder's bytes, which differ from a commit's where git converts line endings or runs a
filter. Without the same conversion, every such file would look changed.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from activities.workspace.git import Git
from activities.workspace.scratch_tree import scratch_tree
from activities.workspace.snapshots import Snapshots
from loopwright.domain.core.errors import BadInput
from loopwright.domain.proof.rounds import EMPTY, Snapshot
from loopwright.domain.text.strings import listing

SUBMODULE = "160000"
# Git LFS would download into the person's repository. What it has there already is read directly instead.
WITHOUT_LFS = {"filter.lfs.process": "", "filter.lfs.smudge": "", "filter.lfs.required": "false"}
LARGEST_LFS_POINTER = 1024
_LFS_POINTER = re.compile(rb"version \S+/spec/v1\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n")

Entries = dict[str, str]  # by path: the mode, type and object, as `git ls-tree` lists them


def snapshot_of_commit(
    snapshots: Snapshots,
    folder: Path,
    commit: str,
    current: Snapshot = EMPTY,
    place: str = ".",
    *,
    is_compared: bool = True,
) -> Snapshot:
    """Of the files at `place`. Only those unlike `current`, the folder's snapshot, are checked out.

    `is_compared` says that the folder is a change to the commit, so that no difference may go unseen.
    """
    if not commit:
        return EMPTY
    return snapshots.with_entries(
        EMPTY, _entries(snapshots, folder, commit, snapshots.files(current), place, is_compared)
    )


def text_at(folder: Path, commit: str, path: str) -> str | None:
    """None if the commit has no such file."""
    git = Git(folder).using(GIT_NO_LAZY_FETCH="1")
    entry = git.tree(commit, "--", path).get(path, "") if commit else ""
    return git.text("cat-file", "blob", entry.split()[2]) if entry.startswith("100") else None


def _entries(
    snapshots: Snapshots, folder: Path, commit: str, current: Mapping[str, str], place: str, is_compared: bool
) -> Iterator[str]:
    git = Git(folder)
    listed = _without_what_is_not_checked_out(git, git.tree(commit, "--", place), place, is_compared)
    submodules = {path: entry.split()[2] for path, entry in listed.items() if entry.startswith(SUBMODULE)}
    files = {path: entry for path, entry in listed.items() if path not in submodules}
    differing = [path for path, entry in files.items() if entry[6:] != current.get(path, "")[6:]]
    files |= _checked_out(snapshots, folder, commit, differing)
    trusts_modes = git.text("config", "--type=bool", "core.fileMode", ok=(0, 1)) != "false"
    for path, entry in files.items():
        yield f"{entry[:6] if trusts_modes else current.get(path, entry)[:6]}{entry[6:]}\t{path}"
    for path, pinned in submodules.items():
        if not (folder / path / ".git").exists():
            continue  # the change removes it
        if Git(folder / path).text("cat-file", "-t", pinned, ok=(0, 128)) != "commit":
            raise BadInput(f"The submodule {path} lacks the base's commit. Run `git fetch` in it.")
        below = f"{path}/"
        inner = {name.removeprefix(below): each for name, each in current.items() if name.startswith(below)}
        for line in _entries(snapshots, folder / path, pinned, inner, ".", is_compared):
            yield line.replace("\t", f"\t{below}", 1)


def _without_what_is_not_checked_out(git: Git, listed: Entries, place: str, is_compared: bool) -> Entries:
    """A sparse checkout leaves files out, and a clone its submodules. No check could see a change there."""
    is_sparse = git.text("config", "--type=bool", "core.sparseCheckout", ok=(0, 1)) == "true"
    absent = {}
    for line in git.paths("--literal-pathspecs", "ls-files", "-z", "--stage", "-t", "--", place):
        details, _, path = line.partition("\t")
        mark, mode, blob, _ = details.split()
        may_be_absent = mode == SUBMODULE or (is_sparse and mark == "S")
        if may_be_absent and not (git.folder / path / (".git" if mode == SUBMODULE else "")).exists():
            absent[path] = blob
    unseen = [path for path, blob in absent.items() if not listed.get(path, "").endswith(blob)]
    if unseen and is_compared:
        raise BadInput(
            f"The change reaches into what is not checked out: {listing(unseen)}. "
            "Use `git submodule update --init` or `git sparse-checkout add`."
        )
    return {path: entry for path, entry in listed.items() if path not in absent}


def _checked_out(
    snapshots: Snapshots, folder: Path, commit: str, paths: Collection[str]
) -> Mapping[str, str]:
    if not paths:
        return {}
    common = folder / Git(folder).text("rev-parse", "--git-common-dir")
    with _elsewhere(folder, common, snapshots.folder) as git:
        git.run("read-tree", commit)
        git.feed(paths, "checkout-index", "--force", "-z", "--stdin")
        for path in paths:
            _resolve_lfs_pointer(git.folder / path, common / "lfs/objects")
        return snapshots.files(snapshots.take(git.folder, paths))


@contextmanager
def _elsewhere(folder: Path, common: Path, scratch: Path) -> Iterator[Git]:
    """A scratch tree that also has a place of its own for the objects that a partial clone lacks."""
    with scratch_tree(folder, scratch) as git, TemporaryDirectory(dir=scratch) as objects:
        git = replace(git, config={**git.config, **WITHOUT_LFS})
        yield git.using(GIT_OBJECT_DIRECTORY=objects).also_reading(common / "objects")


def _resolve_lfs_pointer(file: Path, objects: Path) -> None:
    if file.is_symlink() or file.stat().st_size > LARGEST_LFS_POINTER:
        return
    if pointer := _LFS_POINTER.match(file.read_bytes()):
        name = pointer[1].decode()
        if (content := objects / name[:2] / name[2:4] / name).is_file():
            copyfile(content, file)
