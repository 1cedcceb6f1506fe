"""A run's private git repository. It lies outside every workspace, where no agent can reach it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from itertools import accumulate, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

from activities.workspace.encodings import LARGEST_TEXT, NOT_PLAIN_UTF8, decode, for_a_diff
from activities.workspace.git import Git, GitError
from loopwright.domain.proof.protection import Change, Changes
from loopwright.domain.proof.rounds import Snapshot
from loopwright.files import make_once

# These outrank any .gitattributes: bytes are stored as they are, and no change can hide from a diff.
ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"
LITTER = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/"),
    *(".coverage", "*.egg-info/", ".venv", "/venv", "node_modules", ".DS_Store", ".~lock.*#"),
)
CONFIG = {
    "core.compression": "1",
    "core.fsync": "loose-object",
    "core.fsyncMethod": "batch",
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "checkout.workers": "0",  # one for each core
}
INTO_ONE_PACK = ("-c", "core.bigFileThreshold=0")
FEWEST_PACKED = 200
MOST_SAMPLES = 100
_UNREADABLE = re.compile("\ufffd|\nBinary files | Bin ")
_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted"}


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        env: dict[str, str | Path] = {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DIR": folder,
        }
        self.git = Git(folder, env, CONFIG)

    def create(self) -> None:
        def fill(draft: Path) -> None:
            Snapshots(draft).git.run("init", "--quiet", "--bare", "--template=")
            (draft / "info").mkdir(exist_ok=True)
            (draft / "info/attributes").write_text(ATTRIBUTES)
            (draft / "info/exclude").write_text("\n".join(LITTER))

        make_once(self.folder, fill)

    def over(self, folder: Path, index: Path) -> Git:
        return replace(self.git.using(GIT_WORK_TREE=folder, GIT_INDEX_FILE=index), folder=folder)

    @contextmanager
    def scratch(self, folder: Path | None = None) -> Iterator[Git]:
        """Git with an empty index of its own."""
        with TemporaryDirectory(dir=self.folder) as temporary:
            yield self.over(folder or Path(temporary), Path(temporary, "index"))

    def take(self, folder: Path, paths: Iterable[str]) -> Snapshot:
        """One pack is several times quicker to write and read than many objects, unless most are known."""
        paths = list(paths)
        with self.scratch(folder) as git:
            settings = INTO_ONE_PACK if self._are_many_new(paths) and _writes_in_bulk(git) else ()
            git.feed(paths, *settings, "update-index", "--add", "--remove", "-z", "--stdin")
            return git.text("write-tree")

    def copy_committed(self, theirs: Git, paths: Collection[str]) -> None:
        """Saves `take` compressing what the person's repository holds compressed already.

        Nothing of theirs is trusted or needed later. Each copy is checked against its name, and `take` still
        reads every file. If anything is missing or damaged, `take` simply has more to write.
        """
        if not self._are_many_new(paths):
            return
        with suppress(GitError), self.scratch() as git:
            committed = theirs.tree("-t", "HEAD")
            blobs = [entry for path in paths if (entry := committed.get(path, "")).startswith(("10", "12"))]
            if len(blobs) < len(paths) / 2:  # the others are better off in a pack of their own
                return
            trees = [entry for entry in committed.values() if entry.startswith("04")]
            names = "".join(f"{entry.split()[2]}\n" for entry in (*trees, *blobs))
            objects = theirs.folder / theirs.text("rev-parse", "--git-path", "objects")
            pack = "pack-" + git.also_reading(objects).text(
                "pack-objects", "--quiet", "--window=0", f"{git.folder}/pack", stdin=names.encode()
            )
            git.run("index-pack", "--verify", f"{pack}.pack")
            for name in (f"{pack}.pack", f"{pack}.idx"):  # git sees a pack once its index is there
                (git.folder / name).rename(self.folder / "objects/pack" / name)

    def _are_many_new(self, paths: Collection[str]) -> bool:
        return len(paths) >= FEWEST_PACKED and not any(self.folder.glob("objects/pack/*.idx"))

    def has(self, snapshot: Snapshot) -> bool:
        return self.folder.is_dir() and "missing" not in self.git.text(
            "cat-file", "--batch-check", stdin=snapshot.encode()
        )

    def files(self, snapshot: Snapshot) -> Mapping[str, str]:
        """Each path, with its mode and object as git lists them."""
        return _files(self.folder, snapshot)

    def read(self, snapshot: Snapshot, path: str) -> str:
        """A binary file has no text."""
        found = decode(self.git.run("cat-file", "blob", f"{snapshot}:{path}"))
        return found.text if found else ""

    def read_many(self, places: Sequence[tuple[Snapshot, str]]) -> Iterator[str]:
        """With no process for each. A file that is missing, binary or too large has no text."""
        entries = [self.files(snapshot).get(path) for snapshot, path in places]
        contents = self.contents([entry.split()[2] for entry in entries if entry])
        return (file.text if entry and (file := decode(next(contents))) else "" for entry in entries)

    def contents(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """Read in batches, to bound the memory. One that is too large to be text reads as a zero byte."""
        sizes = self.git.text("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(blobs).encode())
        sized = list(zip(blobs, map(int, sizes.split()), strict=True))
        totals = accumulate(size for _, size in sized)
        for _, group in groupby(sized, lambda _: next(totals) // LARGEST_TEXT):
            batch = list(group)
            wanted = "\n".join(blob for blob, size in batch if size <= LARGEST_TEXT)
            output = BytesIO(self.git.run("cat-file", "--batch", stdin=wanted.encode()))
            for _, size in batch:  # a line that names it, the content, and a newline
                yield output.read(size + 1)[:-1] if size <= LARGEST_TEXT and output.readline() else b"\0"

    def holding(self, snapshot: Snapshot, text: str) -> list[str]:
        found = self.git.paths("grep", "-lzIF", "-e", text, snapshot, ok=(0, 1))
        others = self.git.using(LC_ALL="C").paths("grep", "-lzaP", "-e", NOT_PLAIN_UTF8, snapshot, ok=(0, 1))
        paths = {name.partition(":")[2] for name in found}
        if unread := [path for name in others if (path := name.partition(":")[2]) not in paths]:
            files = self.files(snapshot)
            contents = self.contents([files[path].split()[2] for path in unread])
            for path, content in zip(unread, contents, strict=True):
                # Git has found ASCII already, in every encoding without zero bytes.
                file = decode(content) if b"\0" in content or not text.isascii() else None
                if file and text in file.text:
                    paths.add(path)
        return sorted(paths)

    def changes(self, base: Snapshot, snapshot: Snapshot) -> Changes:
        if base == snapshot:
            return {}
        fields = iter(_listed(self.folder, "diff-tree", "-r", "-z", "-M", "--name-status", base, snapshot))
        changes: dict[str, Change] = {}
        for status in fields:
            if status.startswith("R"):
                changes |= {next(fields): "moved", next(fields): "added"}
            else:
                changes[next(fields)] = _CHANGES.get(status, "modified")
        return changes

    def samples(self, base: Snapshot, snapshot: Snapshot, named: Iterable[str]) -> list[str]:
        """What a person is shown: the files that the maker named, then those that it changed."""
        wanted, files = dict.fromkeys([*named, *self.changes(base, snapshot)]), self.files(snapshot)
        # A link could lead the person to open any file of theirs.
        return [path for path in wanted if files.get(path, "").startswith("100")][:MOST_SAMPLES]

    def patch(self, base: Snapshot, snapshot: Snapshot) -> bytes:
        return self.git.run("diff-tree", "-r", "-p", "--binary", base, snapshot)

    def diff(self, base: Snapshot, snapshot: Snapshot) -> str:
        """For reading: every text file is shown in UTF-8. `patch` is the one to apply."""
        return "" if base == snapshot else self._compared(base, snapshot, "-p")

    def diffstat(self, base: Snapshot, snapshot: Snapshot) -> str:
        return self._compared(base, snapshot, "--stat=100,70,20").rstrip() or "no changes"

    def _compared(self, base: Snapshot, snapshot: Snapshot, style: str) -> str:
        compare = ("diff-tree", "-r", "-M", style)
        shown = _shown(self.folder, *compare, base, snapshot)
        if _UNREADABLE.search(shown):
            shown = _shown(self.folder, *compare, *self._in_utf8(base, snapshot))
        return shown

    def _in_utf8(self, base: Snapshot, snapshot: Snapshot) -> tuple[Snapshot, Snapshot]:
        """The two snapshots, with the text files that differ between them in UTF-8."""
        fields, changed = iter(self.git.paths("diff-tree", "-r", "-z", "-M", base, snapshot)), []
        for entry in fields:
            old_mode, new_mode, old_blob, new_blob, status = entry.removeprefix(":").split()
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            sides = ((0, old_mode, old_path, old_blob), (1, new_mode, new_path, new_blob))
            changed.append([(side, path, blob) for side, mode, path, blob in sides if mode.startswith("100")])
        contents = self.contents([blob for versions in changed for _, _, blob in versions])
        rewritten: tuple[dict[str, bytes], ...] = ({}, {})
        for versions in changed:
            texts = for_a_diff([next(contents) for _ in versions])
            for (side, path, _), text in zip(versions, texts, strict=False):
                rewritten[side][path] = text
        return self.with_files(base, rewritten[0]), self.with_files(snapshot, rewritten[1])

    def mix(self, snapshot: Snapshot, sources: Mapping[str, Snapshot]) -> Snapshot:
        """`snapshot`, with each of these paths as its source has it, or lacks it."""
        if not sources:
            return snapshot
        listings = {source: self.files(source) for source in set(sources.values())}
        entries = {path: listings[source].get(path) for path, source in sources.items()}
        removals = [f"0 {'0' * 40}\t{path}" for path, entry in entries.items() if not entry]
        additions = [f"{entry}\t{path}" for path, entry in entries.items() if entry]
        return self.with_entries(snapshot, removals + additions)

    def overlay(self, snapshot: Snapshot, extra: Snapshot) -> Snapshot:
        return self.mix(snapshot, dict.fromkeys(self.files(extra), extra))

    def with_files(self, snapshot: Snapshot, contents: Mapping[str, bytes]) -> Snapshot:
        """A file that is there already keeps its mode."""
        if not contents:
            return snapshot
        present = self.files(snapshot)
        with self.scratch() as git:
            for number, content in enumerate(contents.values()):
                (git.folder / str(number)).write_bytes(content)
            names = "\n".join(map(str, range(len(contents)))).encode()
            blobs = git.text("hash-object", "-w", "--stdin-paths", stdin=names).split()
        entries = [
            f"{present.get(path, '100644')[:6]} {blob}\t{path}"
            for path, blob in zip(contents, blobs, strict=True)
        ]
        return self.with_entries(snapshot, entries)

    def with_entries(self, snapshot: Snapshot, entries: Iterable[str]) -> Snapshot:
        with self.scratch() as git:
            git.run("read-tree", snapshot)
            git.feed(entries, "update-index", "-z", "--index-info")
            return git.text("write-tree")

    def export(self, snapshot: Snapshot, folder: Path, paths: Iterable[str] | None = None) -> list[str]:
        """Write these paths, or all, into `folder`. Returns those that the snapshot has."""
        present = self.files(snapshot)
        chosen = list(present) if paths is None else [path for path in paths if path in present]
        folder.mkdir(parents=True, exist_ok=True)
        with self.scratch(folder) as git:
            git.feed((f"{present[path]}\t{path}" for path in chosen), "update-index", "-z", "--index-info")
            git.feed(chosen, "checkout-index", "--force", "-z", "--stdin")
        return chosen


def _writes_in_bulk(git: Git) -> bool:
    """An older `update-index` would make a pack for each file."""
    return [int(number) for number in re.findall(r"\d+", git.text("version"))[:2]] >= [2, 37]


@lru_cache(maxsize=12)
def _files(folder: Path, snapshot: Snapshot) -> Mapping[str, str]:
    """A snapshot never changes, and each step asks for the same few listings again."""
    return MappingProxyType(Snapshots(folder).git.tree(snapshot))


@lru_cache(maxsize=32)
def _listed(folder: Path, *command: str) -> Sequence[str]:
    return Snapshots(folder).git.paths(*command)


@lru_cache(maxsize=16)
def _shown(folder: Path, *command: str) -> str:
    """The audit, the checks, the verifier and the gate each ask for a round's diff."""
    return Snapshots(folder).git.run(*command).decode(errors="replace")
