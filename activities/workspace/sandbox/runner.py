"""Chooses a backend and takes a command through it."""

import asyncio
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from activities.workspace.sandbox import toolchains
from activities.workspace.sandbox.backends import BACKENDS
from activities.workspace.sandbox.command import Command, NoSandbox, Outcome
from activities.workspace.sandbox.paths import real, remove
from activities.workspace.sandbox.process import supervise
from activities.workspace.sandbox.view import View
from loopwright.settings import Settings

HOW_TO_GET_ONE = (
    "Install bubblewrap (`apt install bubblewrap`) and allow it user namespaces, or use macOS or "
    "Linux 6.2 or later with Landlock enabled. To run commands unconfined, with everything that you can "
    'reach, set `backend = "off"` under [sandbox] in settings.toml.'
)


class Sandbox:
    def __init__(self, settings: Settings, engine_addresses: Sequence[str]) -> None:
        self._settings = settings
        self._engine_addresses = engine_addresses
        self._backend: str | None = None

    async def backend(self) -> str:
        """The first backend that really runs a command. A failure is not remembered: it may get fixed."""
        self._backend = self._backend or await self._choose()
        return self._backend

    async def run(self, command: Command) -> Outcome:
        """Nothing that the command starts outlives this call, even if it is cancelled."""
        return await self._run(command, await self.backend())

    async def unreachable(self, services: Sequence[str]) -> list[str]:
        return []

    async def _choose(self) -> str:
        wanted = self._settings.sandbox.backend
        automatic = ["bubblewrap", "nono"] if sys.platform == "linux" else ["nono"]
        failures = []
        for backend in automatic if wanted == "auto" else [wanted]:
            async with _scratch() as folder:
                trial = await self._run(Command("true", folder, seconds=30), backend)
            if trial.exit_code == 0:
                return backend
            reason = trial.output.strip().rpartition("\n")[2] or f"exit code {trial.exit_code}"
            failures.append(f"{backend}: {reason}")
        raise NoSandbox(f"No sandbox works on this machine ({'; '.join(failures)}). {HOW_TO_GET_ONE}")

    async def _run(self, command: Command, backend: str) -> Outcome:
        async with _scratch() as scratch:
            program = await asyncio.to_thread(self._prepare, command, backend, scratch)
            return await supervise(program, command.seconds, self._settings.sandbox.memory_mb)

    def _prepare(self, command: Command, backend: str, scratch: Path) -> list[str]:
        home = command.home or scratch / "home"
        for folder in (home, scratch / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        view = View.of(replace(command, writable=[*command.writable, home, scratch]), self._settings)
        variables = toolchains.variables() | {
            "PATH": ":".join(map(str, view.path)),
            "HOME": str(home),
            "TMPDIR": str(scratch / "tmp"),
            "LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
            "TERM": "dumb",
            "GIT_CONFIG_NOSYSTEM": "1",  # git gives up at a file that exists and cannot be read.
        }
        start = scratch / "start"
        start.write_text(_start_script(command, {**variables, **command.env}), "utf-8", "replace")
        return [*BACKENDS[backend](view, scratch), "/bin/sh", str(start)]


def _start_script(command: Command, variables: Mapping[str, str]) -> str:
    """Variables are set only once inside: outside, `ps` would show them and LD_PRELOAD would act on us."""
    shell = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
    steps = [["command", "export", f"{name}={value}"] for name, value in variables.items()]
    steps += [["exec", shell, "-c", command.line]]
    return "\n".join([f"cd {shlex.quote(str(command.folder))} || exit", *map(shlex.join, steps)])


@asynccontextmanager
async def _scratch() -> AsyncIterator[Path]:
    folder = real(tempfile.mkdtemp(prefix="loopwright-"))
    try:
        yield folder
    finally:
        await asyncio.to_thread(remove, folder)
