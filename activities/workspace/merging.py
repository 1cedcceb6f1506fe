"""Three-way merges. A patch could slide to a place that merely looks alike; these cannot."""

from collections.abc import Sequence
from typing import NamedTuple

from activities.workspace.git import GitError
from activities.workspace.snapshots import Snapshots
from loopwright.domain.rounds import Snapshot

CONFLICT_COUNTS = tuple(range(128))
SIDES = ("ours", "base", "theirs")


class MergedFile(NamedTuple):
    content: bytes
    is_clean: bool


def merge_file(snapshots: Snapshots, entries: Sequence[str | None]) -> MergedFile | None:
    """`entries` are ours, the base and theirs. None unless all three are text files."""
    if not all(entry and entry.startswith("100") for entry in entries):
        return None
    with snapshots.scratch() as git:
        for side, entry in zip(SIDES, filter(None, entries), strict=True):
            (git.folder / side).write_bytes(git.run("cat-file", "blob", entry.split()[-1]))
        for is_clean, codes in ((True, (0,)), (False, CONFLICT_COUNTS)):
            try:
                return MergedFile(git.run("merge-file", "--stdout", *SIDES, ok=codes), is_clean)
            except GitError:
                continue
    return None


def merge(
    snapshots: Snapshots, base: Snapshot, ours: Snapshot, theirs: Snapshot
) -> tuple[Snapshot, list[str]]:
    """Also gives the paths in conflict. Those hold git's markers, or our side if they are not text."""
    mine, before, yours = map(snapshots.files, (ours, base, theirs))
    changed = [path for path in snapshots.changes(base, theirs) if mine.get(path) != yours.get(path)]
    only_theirs = [path for path in changed if mine.get(path) == before.get(path)]
    files = {
        path: merge_file(snapshots, [side.get(path) for side in (mine, before, yours)])
        for path in set(changed) - set(only_theirs)
    }
    result = snapshots.mix(ours, dict.fromkeys(only_theirs, theirs))
    result = snapshots.with_files(result, {path: file.content for path, file in files.items() if file})
    # A file on one side where the other has a folder displaces what was there.
    displaced = mine.keys() - snapshots.files(result).keys() - set(only_theirs)
    return result, sorted({path for path, file in files.items() if not (file and file.is_clean)} | displaced)
