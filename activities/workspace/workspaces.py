"""Private working copies. One that an attempt did not hand back is never used again."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from activities.locks import lock_for
from activities.workspace.environment import Environment
from activities.workspace.git import Git
from activities.workspace.sandbox.paths import remove
from activities.workspace.snapshots import Snapshots
from loopwright.domain.rounds import EMPTY, Snapshot
from loopwright.domain.text import digest
from loopwright.files import make_once


def workspace_name(user: str, task: str) -> str:
    return f"{user}-{digest(task)[:8]}"


class Workspace:
    """One generation of a working copy. Only `folder` is ever shown to a command."""

    def __init__(self, snapshots: Snapshots, home: Path, environment: Environment | None) -> None:
        self.home, self.environment = home, environment
        self.folder = home / "work"
        git = snapshots.over(self.folder, home / "index")
        self.git: Git = replace(git, config={**git.config, "core.excludesFile": home / "exclude"})

    def reset(self, snapshot: Snapshot) -> None:
        """Make the folder hold this snapshot and the environment, and nothing else."""
        self.folder.mkdir(parents=True, exist_ok=True)
        remove(self.folder / ".git")
        self.git.run("read-tree", "--reset", "-u", snapshot)
        self.git.run("clean", "-ffdxq")
        self.lay_environment()

    def lay_environment(self) -> None:
        if self.environment:
            self.environment.lay(self.folder)

    def exclude(self, patterns: Sequence[str]) -> None:
        products = self.environment.products if self.environment else ()
        literal = ["/" + re.sub(r"[][*?\\]", r"\\\g<0>", product) for product in products]
        (self.home / "exclude").write_text("\n".join([*literal, *patterns]))

    def files(self) -> list[str]:
        listed = self.git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(listed) - set(self.git.paths("ls-files", "-z", "--deleted")))

    def snapshot(self) -> Snapshot:
        # Git would look inside a nested repository, and obey the configuration planted there.
        while nested := [
            path
            for path in self.git.paths("ls-files", "-z", "--others", "--exclude-standard")
            if path.endswith("/")
        ]:
            for path in nested:
                remove(self.folder / path / ".git")
        self.git.run("add", "--all")
        return self.git.text("write-tree")


class Workspaces:
    def __init__(self, folder: Path, snapshots: Snapshots) -> None:
        self._folder, self._snapshots = folder, snapshots

    @asynccontextmanager
    async def use(
        self,
        name: str,
        snapshot: Snapshot,
        *,
        purpose: str | None,
        environment: Environment | None = None,
        exclude: Sequence[str] = (),
    ) -> AsyncIterator[Workspace]:
        """The copy is kept as it was left while its `purpose` stays the same, else reset to `snapshot`."""
        workspace = await asyncio.to_thread(self._claim, name, snapshot, purpose, environment, exclude)
        abandoned = False
        try:
            yield workspace
        except asyncio.CancelledError:
            abandoned = True  # a thread of this attempt may still be writing
            raise
        finally:
            if not abandoned:
                (workspace.home / "busy").unlink(missing_ok=True)

    @asynccontextmanager
    async def preparing(self, name: str, snapshot: Snapshot) -> AsyncIterator[None]:
        """Make a copy while the block runs. Its first `use` then writes only the files that differ."""

        async def prepare() -> None:
            async with self.use(name, snapshot, purpose=None):
                pass

        copying = asyncio.create_task(prepare())
        try:
            yield
            await copying
        finally:
            copying.cancel()

    async def shared(self, snapshot: Snapshot) -> Workspace:
        """One copy for any number of agents that only read."""
        home = self._folder / f"reading-{snapshot[:8]}"

        def fill(draft: Path) -> None:
            workspace = Workspace(self._snapshots, draft, None)
            workspace.exclude(())
            workspace.reset(snapshot)

        if snapshot != EMPTY and not home.exists():  # most agents of research and briefs need no files
            async with lock_for(home):
                await asyncio.to_thread(make_once, home, fill)
        return Workspace(self._snapshots, home, None)

    def _claim(
        self,
        name: str,
        snapshot: Snapshot,
        purpose: str | None,
        environment: Environment | None,
        exclude: Sequence[str],
    ) -> Workspace:
        workspace = Workspace(
            self._snapshots, self._free_generation(self._folder / name, purpose), environment
        )
        (workspace.home / "busy").touch()
        workspace.exclude(exclude)
        lent = f"{workspace.folder} {environment and environment.origin}"
        if not _is_marked(workspace.home / "purpose", purpose):
            (workspace.home / "purpose").unlink(missing_ok=True)
            workspace.reset(snapshot)
        elif not _is_marked(workspace.home / "lent", lent):
            workspace.lay_environment()
        (workspace.home / "purpose").write_text(purpose or "")
        (workspace.home / "lent").write_text(lent)
        return workspace

    def _free_generation(self, folder: Path, purpose: str | None) -> Path:
        """A frozen worker may wake and write, so a copy that is still marked busy is left to it."""
        number = max((int(each.name) for each in folder.glob("[0-9]*")), default=1)
        latest, successor = folder / str(number), folder / str(number + 1)
        latest.mkdir(parents=True, exist_ok=True)
        if not (latest / "busy").exists():
            return latest
        if _is_marked(latest / "purpose", purpose):
            draft = folder / "copying"
            remove(draft)
            shutil.copytree(latest, draft, symlinks=True, ignore=_uncopyable)
            for leftover in ("busy", "index.lock"):
                (draft / leftover).unlink(missing_ok=True)
            draft.rename(successor)
        else:
            successor.mkdir()
        with suppress(OSError):
            remove(latest)
        return successor


def _is_marked(marker: Path, expected: str | None) -> bool:
    return marker.exists() and marker.read_text() == expected


def _uncopyable(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_socket() or path.is_fifo()]
