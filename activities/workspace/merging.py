"""Three-way merges of snapshots. Unlike a patch, a merge cannot apply a change to a similar-looking place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from activities.workspace.encodings import decode_versions, is_converted
from activities.workspace.git import Git, GitError
from activities.workspace.snapshots import ATTRIBUTES, Snapshots
from loopwright.domain.proof.rounds import Snapshot

CONFLICT_COUNTS = tuple(range(128))
SIDES = ("ours", "base", "theirs")


class MergedFile(NamedTuple):
    content: bytes
    is_clean: bool


class Versions(NamedTuple):
    """One file on each side, as its mode and blob. None where a side lacks it."""

    ours: str | None
    base: str | None
    theirs: str | None

    @property
    def kept(self) -> str | None:
        """Ours if there is one, but executable or not as the side that changed that has it."""
        if not (self.ours and self.theirs):
            return self.ours or self.theirs
        our_mode, base_mode, their_mode = ((each or "100644")[:6] for each in self)
        takes_their_mode = our_mode == base_mode and our_mode[:3] == their_mode[:3]
        return their_mode + self.ours[6:] if takes_their_mode else self.ours


def merge_file(snapshots: Snapshots, entries: Sequence[str | None]) -> MergedFile | None:
    """`entries` are ours, the base and theirs. None unless all three are text files."""
    if not all(entry and entry.startswith("100") for entry in entries):
        return None
    contents = [snapshots.git.run("cat-file", "blob", entry.split()[-1]) for entry in filter(None, entries)]
    if not (versions := decode_versions(contents)):
        return None
    if not (is_converted(versions) or any(b"\0" in each for each in contents)):
        return _merge_lines(snapshots, contents)
    # Git cannot find the lines of UTF-16, and would mix two encodings in one file.
    ours, base, theirs = versions
    try:
        is_lossless = [each.encode(each.text) for each in versions] == contents
        merged = _merge_lines(snapshots, [each.text.encode() for each in versions]) if is_lossless else None
        saved_as = theirs if ours.form == base.form else ours
        return merged and merged._replace(content=saved_as.encode(merged.content.decode()))
    except UnicodeError:
        return None


def _merge_lines(snapshots: Snapshots, contents: Sequence[bytes]) -> MergedFile | None:
    with snapshots.scratch() as git:
        for side, content in zip(SIDES, contents, strict=True):
            (git.folder / side).write_bytes(content)
        for is_clean, codes in ((True, (0,)), (False, CONFLICT_COUNTS)):
            try:
                return MergedFile(git.run("merge-file", "--stdout", *SIDES, ok=codes), is_clean)
            except GitError:
                continue
    return None


def merge(
    snapshots: Snapshots, base: Snapshot, ours: Snapshot, theirs: Snapshot
) -> tuple[Snapshot, list[str]]:
    """Also gives the paths in conflict. Those hold git's markers, else the side that is left, else ours."""
    if base in (ours, theirs) or ours == theirs:
        return (theirs if base == ours else ours), []
    with suppress(GitError), snapshots.scratch() as git:
        # Most tasks only add and edit files of their own. Git refuses anything else here, deletions too.
        git.run("read-tree", "-i", "-m", "--trivial", base, ours, theirs)
        return git.text("write-tree"), []
    with _merged_index(snapshots, base, ours, theirs) as git:
        unmerged = _take_unmerged(git, ours, theirs)
        folders = {str(each) for path in git.paths("ls-files", "-z") for each in PurePosixPath(path).parents}
        texts: dict[str, bytes] = {}
        entries, conflicts = [], []
        for path, versions in unmerged.items():
            text = _merge_versions(snapshots, versions)
            if not (text and text.is_clean) or path in folders:
                conflicts.append(path)
            if versions.ours or versions.theirs:
                if path in folders:  # the other side made it a folder, so the file moves aside, as in git
                    path += "~ours" if versions.ours else "~theirs"
                entries.append(f"{versions.kept}\t{path}")
                texts |= {path: text.content} if text else {}
        git.feed(entries, "update-index", "-z", "--index-info")
        return snapshots.with_files(git.text("write-tree"), texts), sorted(conflicts)


@contextmanager
def _merged_index(snapshots: Snapshots, base: Snapshot, ours: Snapshot, theirs: Snapshot) -> Iterator[Git]:
    """Git pairs the files, following renames. It leaves those that both sides changed to `merge_file`.

    `merge-tree` would need no index, but only git 2.38 and later have it, and Ubuntu 22.04 ships 2.34.
    """
    with TemporaryDirectory(dir=snapshots.folder) as folder:
        # A repository of its own, since a merge writes refs and may run beside another.
        repository = Snapshots(Path(folder, "git"))
        repository.create()
        (repository.folder / "info/attributes").write_text(f"{ATTRIBUTES}* merge=binary\n")
        with repository.scratch() as scratch:
            git = scratch.using(GIT_OBJECT_DIRECTORY=snapshots.folder / "objects")
            git.run("read-tree", ours)
            git = replace(git, config={**git.config, "merge.directoryRenames": "false"})
            git.run("merge-recursive", base, "--", ours, theirs, ok=(0, 1))
            yield git


def _take_unmerged(git: Git, ours: Snapshot, theirs: Snapshot) -> dict[str, Versions]:
    """Removes them from the index."""
    stages: dict[str, dict[str, str]] = defaultdict(dict)
    removals = []
    for line in git.paths("ls-files", "-z", "--unmerged"):
        entry, _, name = line.partition("\t")
        mode, blob, stage = entry.split()
        # Newer versions of git append the side's name to a file that stands in the way of something else.
        path = name.removesuffix(f"~{ours}").removesuffix(f"~{theirs}")
        stages[path][stage] = f"{mode} {blob}"
        removals.append(f"0 {blob}\t{name}")
    git.feed(removals, "update-index", "-z", "--index-info")
    return {path: Versions(*map(found.get, "213")) for path, found in stages.items()}


def _merge_versions(snapshots: Snapshots, versions: Versions) -> MergedFile | None:
    if versions.ours and versions.theirs and not versions.base:  # both added it, as if it had been empty
        nothing = snapshots.git.text("hash-object", "-w", "--stdin")
        versions = versions._replace(base=f"100644 {nothing}")
    return merge_file(snapshots, versions)
