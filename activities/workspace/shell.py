"""Commands in a workspace, with what the job gives them: its toolchain, variables and services."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import AsyncFileLock

from activities.failures import OutOfBudget
from activities.site import Site
from activities.workspace.sandbox import Command, Inlet, Outcome
from activities.workspace.workspaces import Workspace
from loopwright.store import ledger

QUIET = {"CI": "1", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}


@dataclass(frozen=True)
class Shell:
    site: Site
    workspace: Workspace

    async def run(
        self,
        line: str,
        *,
        seconds: float | None = None,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        services: Sequence[str] = (),
        network: bool = False,
        home: Path | None = None,
        inlet: Inlet | None = None,
    ) -> Outcome:
        """The output comes back masked. Raises OutOfBudget if the run's time ends first."""
        site, folder, environment = self.site, self.workspace.folder, self.workspace.environment
        longest = site.settings.sandbox.command_minutes * 60
        reachable = [*site.job.services, *services]
        async with AsyncExitStack() as turns:
            # Two test suites on one database would trample each other. A server takes no turn, or its own
            # agent's commands would wait for it for ever.
            for port in sorted({service.rpartition(":")[2] for service in reachable if not inlet}):
                await turns.enter_async_context(AsyncFileLock(site.settings.home / f"locks/service-{port}"))
            account = await site.store.read(ledger.balance, site.key)
            allowed, remaining = (
                min(seconds or longest, longest),
                account.seconds_limit - account.seconds_used,
            )
            if remaining <= 0:
                raise OutOfBudget.of_time(account)
            outcome = await site.sandbox.run(
                Command(
                    line=line,
                    folder=folder,
                    seconds=min(allowed, remaining),
                    path=self._path(),
                    env={**QUIET, **self._own_code_first(), **site.variables, **(env or {})},
                    readable=environment.readable() if environment else (),
                    writable=writable,
                    private=site.private,
                    services=reachable,
                    network=network,
                    home=home,
                    inlet=inlet,
                )
            )
        if outcome.timed_out and remaining < allowed:
            raise OutOfBudget.of_time(account)
        return replace(outcome, output=self.presentable(outcome.output))

    def presentable(self, text: str) -> str:
        """Without secrets, and the same whichever copy it came from."""
        return self.site.masker.mask(text.replace(f"{self.workspace.folder}/", ""))

    def _path(self) -> list[str]:
        folder, environment = self.workspace.folder, self.workspace.environment
        own = environment.bin_folders(folder) if environment else []
        return [*own, str(folder / ".venv/bin"), *(self.site.job.path or os.get_exec_path())]

    def _own_code_first(self) -> dict[str, str]:
        """A copy of the project that is installed in the toolchain must not stand in for the workspace's."""
        folder = self.workspace.folder
        if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
            return {}
        has_src_layout = (folder / "src").is_dir() and not (folder / "src/__init__.py").exists()
        return {"PYTHONPATH": str(folder / "src" if has_src_layout else folder)}
