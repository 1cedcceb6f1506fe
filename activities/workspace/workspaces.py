"""A run's working copies.

A copy is marked busy while an attempt uses it. If the attempt dies, the next one gets a new copy, since the
old one may still be written to.
"""

import asyncio
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from activities.environment.contents import Environment
from activities.environment.mounting import MountedEnvironment
from activities.runtime.locks import lock_for
from activities.sandbox import Mounts, Sandbox
from activities.sandbox.paths import remove
from activities.workspace.snapshots import Snapshots
from activities.workspace.workspace import Workspace
from loopwright.domain.proof.rounds import EMPTY, Snapshot
from loopwright.domain.text.strings import digest
from loopwright.files import make_once, write_whole


def workspace_name(user: str, task: str) -> str:
    return f"{user}-{digest(task)[:8]}"


class Workspaces:
    def __init__(self, snapshots: Snapshots, sandbox: Sandbox) -> None:
        self.folder, self._snapshots, self._sandbox = snapshots.folder.parent, snapshots, sandbox

    @asynccontextmanager
    async def use(
        self,
        name: str,
        snapshot: Snapshot,
        *,
        purpose: str | None,
        environment: Environment | None = None,
        committed: Snapshot | None = None,
        exclude: Sequence[str] = (),
    ) -> AsyncIterator[Workspace]:
        """The copy is kept as it was left while its `purpose` stays the same, else reset to `snapshot`."""
        mounts = await self._sandbox.mounts() if environment else Mounts()

        def claim() -> Workspace:
            root = self._free_generation(self.folder / name, purpose)
            (root / "busy").touch()
            workspace = Workspace(
                self._snapshots,
                root,
                MountedEnvironment(environment, root, mounts) if environment else None,
                exclude,
            )
            if _is_marked(root / "purpose", purpose):
                workspace.reopen(committed or snapshot)
            else:
                (root / "purpose").unlink(missing_ok=True)
                workspace.reset(snapshot, committed)
            (root / "purpose").write_text(purpose or "")
            return workspace

        workspace = await asyncio.to_thread(claim)
        abandoned = False
        try:
            yield workspace
        except asyncio.CancelledError:
            abandoned = True  # a thread of this attempt may still be writing
            raise
        finally:
            if not abandoned:
                (workspace.root / "busy").unlink(missing_ok=True)

    @asynccontextmanager
    async def preparing(
        self, names: Sequence[str], snapshot: Snapshot, environment: Environment | None
    ) -> AsyncIterator[None]:
        """Make these copies while the block runs, so that a first `use` writes only the files that differ.

        A copy that exists is left alone, since it may hold an agent's work.
        """
        mounts = await self._sandbox.mounts() if environment else Mounts()

        def prepare(name: str) -> None:
            root = self.folder / name / "1"
            if make_once(root.parent, lambda draft: write_whole(draft / "1/busy", "")):
                mounted = MountedEnvironment(environment, root, mounts) if environment else None
                Workspace(self._snapshots, root, mounted).reset(snapshot)
                (root / "busy").unlink()

        copying = asyncio.gather(*(asyncio.to_thread(prepare, name) for name in names))
        try:
            yield
            await copying
        finally:
            copying.cancel()

    async def shared(self, snapshot: Snapshot) -> Workspace:
        """One copy for any number of agents that only read."""
        root = self.folder / f"reading-{snapshot[:8]}"
        if snapshot != EMPTY and not root.exists():  # most agents of research and briefs need no files
            async with lock_for(root):
                await asyncio.to_thread(
                    make_once, root, lambda draft: Workspace(self._snapshots, draft).reset(snapshot)
                )
        return Workspace(self._snapshots, root)

    def is_current(self, workspace: Workspace) -> bool:
        """False once the copy has been removed or given a successor. What ran in it then proves nothing."""
        root = workspace.root
        return (root / "busy").exists() and not root.with_name(str(int(root.name) + 1)).exists()

    def _free_generation(self, folder: Path, purpose: str | None) -> Path:
        """The numbered copy to use.

        If the latest is still marked busy, a frozen worker may wake and write to it, so the next number is
        made. It starts as a duplicate if the purpose is the same.
        """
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
    """Overlays' writes hold device files, and are only caches."""
    paths = (Path(folder, name) for name in names)
    overlays = ["writes"] if {"laid", "work", "writes"} <= set(names) else []
    return [*overlays, *(path.name for path in paths if path.is_socket() or path.is_fifo())]
