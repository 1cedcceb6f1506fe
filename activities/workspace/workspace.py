"""One working copy: the files of a snapshot, with the environment and a git repository of its own."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from activities.workspace import warming
from activities.workspace.environment import Environment
from activities.workspace.git import Git
from activities.workspace.history import has_repository, write_repository
from activities.workspace.lending import Loan
from activities.workspace.sandbox.paths import real, remove, within
from activities.workspace.snapshots import Snapshots
from loopwright.domain.rounds import Snapshot

NEW_FILES = ("ls-files", "-z", "--others")


class Workspace:
    """Commands are shown `folder`, and what the `loan` adds. The rest of `root` is the engine's."""

    def __init__(
        self, snapshots: Snapshots, root: Path, loan: Loan | None = None, unwanted: Sequence[str] = ()
    ) -> None:
        """`unwanted` are patterns of files that are never part of the work, such as test reports."""
        self.root, self.folder, self.loan = root, root / "work", loan
        self._snapshots, self._unwanted = snapshots, unwanted
        git = snapshots.over(self.folder, root / "index")
        self.git: Git = replace(git, config={**git.config, "core.excludesFile": root / "exclude"})

    @property
    def seen_at(self) -> Path:
        return self.loan.project_at if self.loan else self.folder

    def reset(self, snapshot: Snapshot, committed: Snapshot | None = None) -> None:
        """Hold this snapshot and the environment, and nothing else. `committed` is what git calls HEAD."""
        self.folder.mkdir(parents=True, exist_ok=True)
        remove(self.folder / ".git")
        self.git.run("read-tree", "--reset", "-u", snapshot)
        if self.loan:
            self.loan = replace(self.loan, environment=warming.warmest(self.loan.environment))
        self._write_exclusions()
        with_builds = bool(self.loan and self._date_files(self.loan.environment, snapshot))
        kept = self.loan.kept_in_place(with_builds=with_builds) if self.loan else []
        self.git.run("clean", "-ffdxq", *(f"--exclude={_literal(path)}" for path in kept))
        if self.loan:
            self.loan.lay(with_builds=with_builds)
            if not with_builds:
                warming.drop_classes(self.loan)
            if history := self.loan.environment.history:
                write_repository(self._snapshots, history, self.root, committed or snapshot)

    def go_on(self, committed: Snapshot) -> None:
        """As an agent left it, but for an environment that an install has replaced or a restore has moved."""
        if self.loan:
            self.loan = self.loan.as_laid() or self.loan.lay(with_builds=False)
        self._write_exclusions()
        if (
            self.loan
            and (history := self.loan.environment.history)
            and not has_repository(history, self.root)
        ):
            write_repository(self._snapshots, history, self.root, committed)

    def _date_files(self, environment: Environment, snapshot: Snapshot) -> bool:
        """Build tools go by time, so the baseline's files are made older than its builds, and changes newer.

        Returns whether those builds may be used.
        """
        if not environment.history:
            return False
        changes = self._snapshots.changes(environment.baseline, snapshot)
        if not (dated := self.root / "dated").exists():
            # Earlier by whole seconds, which is all that Python's bytecode tells apart.
            self._set_times(
                self._snapshots.files(snapshot).keys() - changes.keys(), environment.history.read_at - 2
            )
            self.git.run("update-index", "-q", "--refresh")
            dated.touch()
        self._set_times((path for path, how in changes.items() if how in ("added", "modified")), time.time())
        return warming.still_serves(changes)

    def _set_times(self, paths: Iterable[str], moment: float) -> None:
        for path in paths:
            os.utime(f"{self.folder}/{path}", (moment, moment), follow_symlinks=False)

    def _write_exclusions(self) -> None:
        patterns = [*map(_literal, self._lent_paths()), *self._unwanted]
        (self.root / "exclude").write_text("\n".join(patterns), errors="surrogateescape")

    def _lent_paths(self) -> list[str]:
        if not self.loan:
            return []
        builds = (place for place in self.loan.environment.builds if place.startswith("work/"))
        return [*self.loan.environment.products, *(place.removeprefix("work/") for place in builds)]

    def locate(self, path: str, *, writing: bool) -> Path:
        """Where a path that a command would see lies on disk. Raises ValueError if it is out of bounds."""
        given = PurePath(path)
        file = real(
            self.folder / (given.relative_to(self.seen_at) if given.is_relative_to(self.seen_at) else given)
        )
        if not within(file, [self.folder]):
            raise ValueError(f"{path} is outside the workspace. Use a path relative to it.")
        inner = file.relative_to(self.folder)
        if writing and ".git" in (part.lower() for part in inner.parts):
            raise ValueError("Nothing under .git is part of the work, so nothing may be written there.")
        products = self.loan.environment.products if self.loan else {}
        product = next((each for each in map(str, (inner, *inner.parents)) if each in products), None)
        if product and writing:
            raise ValueError(
                f"{product} is installed or generated, so changes to it are never part of the work."
            )
        if product and self.loan and self.loan.is_mounted(products[product]):
            original = real(products[product].layers[0])
            file = real(original / inner.relative_to(product))
            if not within(file, [original]):
                raise ValueError(f"{path} is a link that leads out of {product}. Read it with `run`.")
        return file

    def untracked(self) -> list[str]:
        """Whatever the snapshot lacks, ignored or not. A whole new folder counts as one."""
        return [path.removesuffix("/") for path in self.git.paths(*NEW_FILES, "--directory")]

    def files(self) -> list[str]:
        listed = self.git.paths(*NEW_FILES, "--cached", "--exclude-standard")
        deleted = self.git.paths("ls-files", "-z", "--deleted")
        return sorted({*listed, *self._like_tracked_files()} - set(deleted))

    def snapshot(self, also: Sequence[str] = ()) -> Snapshot:
        """`also` names files or folders to take although the project's ignore rules match them."""
        # Git would look inside a nested repository, and obey the configuration planted there.
        while nested := [
            path for path in self.git.paths(*NEW_FILES, "--exclude-standard") if path.endswith("/")
        ]:
            for path in nested:
                remove(self.folder / path / ".git")
        self.git.run("add", "--all")
        if forced := [*self._like_tracked_files(), *(self._new_files(*also) if also else ())]:
            self.git.feed(forced, "update-index", "--add", "-z", "--stdin")
        return self.git.text("write-tree")

    def left_out(self) -> list[str]:
        """What the last `snapshot` did not take because the project ignores it."""
        return self.git.paths(*NEW_FILES, *self._litter, "--directory", "--no-empty-directory")

    def would_leave_out(self, file: Path) -> bool:
        path = str(file.relative_to(self.folder))
        is_ignored = self.git.run("check-ignore", "-z", "--stdin", stdin=os.fsencode(f"./{path}"), ok=(0, 1))
        return bool(is_ignored) and path not in self._like_tracked_files()

    def _like_tracked_files(self) -> list[str]:
        """Where a project tracks files despite its ignore rules, new ones of their kind belong too."""
        tracked = map(
            PurePath, self.git.paths("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        )
        kinds = {(path.parent, path.suffix) for path in tracked if path.suffix}
        if not kinds:
            return []
        new = map(PurePath, self._new_files(*{str(folder) for folder, _ in kinds}))
        return [
            str(path)
            for path in new
            if any((folder, path.suffix) in kinds for folder in (path.parent, *path.parents[:-1]))
        ]

    def _new_files(self, *places: str) -> list[str]:
        found = self.git.paths("--literal-pathspecs", *NEW_FILES, *self._litter, "--", *places)
        return [path for path in found if not path.endswith("/")]

    @property
    def _litter(self) -> tuple[str, ...]:
        """The engine's own ignore rules, without the project's."""
        return tuple(
            f"--exclude-from={file}"
            for file in (self._snapshots.folder / "info/exclude", self.root / "exclude")
        )


def _literal(path: str) -> str:
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path)
