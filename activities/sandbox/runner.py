"""Chooses a backend and takes a command through it."""

import asyncio
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from activities.sandbox import registries, toolchains
from activities.sandbox.backends import AllowedConnections, Backend
from activities.sandbox.bubblewrap import Bubblewrap
from activities.sandbox.command import HOME_INSIDE, Command, CommandResult, Mounts, NoSandbox, Overlay
from activities.sandbox.network import Address, Forbidden, Rules
from activities.sandbox.nono import Nono
from activities.sandbox.paths import real, remove
from activities.sandbox.process import inline, supervise
from activities.sandbox.remedies import how_to_get_a_sandbox
from activities.sandbox.seatbelt import Seatbelt
from activities.sandbox.view import View
from loopwright.settings import Settings

IS_MACOS = sys.platform == "darwin"


class Sandbox:
    def __init__(self, settings: Settings, engine_addresses: Iterable[str]) -> None:
        self._settings = settings
        self._engine_addresses = engine_addresses
        fallback = Seatbelt(settings.sandbox.local_servers, engine_addresses) if IS_MACOS else Nono()
        self._backends = {"bubblewrap": Bubblewrap(), "nono": fallback, "off": Backend()}
        self.passed_over = ""  # why the backends before the chosen one do not work
        self._backend: str | None = None
        self._mounts: Mounts | None = None
        self._trying = asyncio.Lock()  # or every run that a new worker takes up would make the same trials

    async def backend(self) -> str:
        """The first backend that really runs a command. A failure is not remembered: it may get fixed."""
        if not self._backend:  # the overlay's trial comes here while it holds the lock
            async with self._trying:
                self._backend = self._backend or await self._choose()
        return self._backend

    async def mounts(self) -> Mounts:
        """Overlays are tried, since they depend on bubblewrap's version, the kernel and the file system."""
        if not self._mounts:
            can_move = self._backends[await self.backend()].can_move
            async with self._trying:
                self._mounts = self._mounts or Mounts(can_move, can_move and await self._can_overlay())
        return self._mounts

    async def _can_overlay(self) -> bool:
        (workspaces := self._settings.home / "workspaces").mkdir(parents=True, exist_ok=True)
        async with _scratch(workspaces) as folder:
            for name in ("layer/inner", "work"):
                (folder / name).mkdir(parents=True)
            overlay = Overlay(folder / "work/merged", [folder / "layer"], folder / "writes")
            trial = Command(
                "rmdir merged/inner && mkdir merged/inner", folder / "work", 30, overlays=[overlay]
            )
            return (await self.run(trial)).exit_code == 0

    async def run(self, command: Command) -> CommandResult:
        """Nothing that the command starts outlives this call, even if it is cancelled."""
        return await self._run(command, self._backends[await self.backend()])

    async def unreachable(self, services: Sequence[str]) -> list[str]:
        """A sentence for each service that is forbidden or down."""
        backend = self._backends[await self.backend()]
        _, problems = await self._admit(services, backend, must_answer=True)
        return problems

    async def _choose(self) -> str:
        wanted = self._settings.sandbox.backend
        automatic = ["bubblewrap", "nono"] if sys.platform == "linux" else ["nono"]
        failures: list[str] = []
        for backend in automatic if wanted == "auto" else [wanted]:
            async with _scratch() as folder:
                trial = await self._run(Command("true", folder, seconds=30), self._backends[backend])
            if trial.exit_code == 0:
                self.passed_over = "; ".join(failures)
                return backend
            reason = trial.output.strip().rpartition("\n")[2] or f"exit code {trial.exit_code}"
            failures.append(f"{backend}: {reason}")
        raise NoSandbox(f"No sandbox works on this machine ({'; '.join(failures)}). {how_to_get_a_sandbox()}")

    async def _admit(
        self, services: Sequence[str], backend: Backend, must_answer: bool = False
    ) -> tuple[list[Address], list[str]]:
        """The services that a command may reach, and a sentence about each of the others."""
        admitted, problems = [], []
        for text in services:
            try:
                service = Address.parse(text)
                rules = self._rules([service], internet=False)
                await rules.permit(service)
                if not service.is_website:
                    backend.check(service, rules.engine)
                if must_answer:
                    _, writer = await rules.connect(service)
                    writer.close()
                admitted.append(service)
            except Forbidden as reason:
                problems.append(f"The service {text} {reason}.")
            except OSError:
                problems.append(f"The service {text} does not answer. Start it, or correct its address.")
        return admitted, problems

    def _rules(self, services: Sequence[Address], internet: bool) -> Rules:
        engine = [Address.parse(address) for address in self._engine_addresses]
        return Rules(engine, services, internet, self._settings.sandbox.private_network)

    async def _run(self, command: Command, backend: Backend) -> CommandResult:
        services, problems = await self._admit(command.services, backend)
        async with AsyncExitStack() as stack:
            scratch = await stack.enter_async_context(_scratch())
            allowed = None
            if services or command.network:
                allowed = stack.enter_context(
                    backend.open_connections(self._rules(services, command.network))
                )
                await stack.enter_async_context(_in_background(allowed.serve()))
            program = await asyncio.to_thread(self._prepare, command, backend, scratch, allowed)
            megabytes = self._settings.sandbox.memory_mb
            fds = [
                *(allowed.fds if allowed else ()),
                *([command.exposed.listener.fileno()] if command.exposed else ()),
            ]
            outcome = await supervise(program, command.seconds, megabytes, fds)
        return replace(outcome, output="".join(f"[{problem}]\n" for problem in problems) + outcome.output)

    def _prepare(
        self, command: Command, backend: Backend, scratch: Path, allowed: AllowedConnections | None
    ) -> list[str]:
        home, temporary = command.home or scratch / "home", command.temporary or scratch / "tmp"
        for folder in (home, temporary, scratch / "shm"):
            folder.mkdir(parents=True, exist_ok=True)
        command = replace(command, writable=[*command.writable, home, temporary, scratch])
        moved = {command.seen_at: command.folder} if command.seen_at else {}
        if backend.can_move:
            moved |= {HOME_INSIDE: home, Path("/tmp"): temporary, Path("/dev/shm"): scratch / "shm"}
            home, temporary = HOME_INSIDE, Path("/tmp")
        packaging, files = registries.configure(scratch) if command.network else (registries.offline(), [])
        also = [*files, *backend.needs] if allowed or command.exposed else []
        view = View.of(command, self._settings, also, moved)
        variables = {
            "PATH": ":".join(map(str, view.path)),
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
            "TERM": "dumb",
            **toolchains.variables(),
            **packaging,
            **(allowed.variables() if allowed else {}),
            **command.env,
        }
        variables |= registries.for_java(variables)
        start = scratch / "start"
        start.write_text(_start_script(command, variables), "utf-8", "replace")
        return [*backend.wrap(view, scratch, allowed), "/bin/sh", str(start)]


def _start_script(command: Command, variables: Mapping[str, str]) -> str:
    """The script that runs inside the sandbox and exports the variables there.

    If they were set outside, `ps` would show them, and one such as LD_PRELOAD would act on the unconfined
    launcher.
    """
    shell = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
    steps = [["command", "export", f"{name}={value}"] for name, value in variables.items()]
    steps += [["exec", shell, "-c", command.line]]
    # The script removes itself, since it may hold secrets.
    opening = f'rm -f "$0"; cd {shlex.quote(str(command.seen_at or command.folder))} || exit'
    if exposed := command.exposed:
        opening += (
            f"\n{shlex.join([*inline('relay.py'), str(exposed.listener.fileno()), str(exposed.port)])} &"
        )
    return "\n".join([opening, *map(shlex.join, steps)])


@asynccontextmanager
async def _scratch(inside: Path | None = None) -> AsyncIterator[Path]:
    folder = real(tempfile.mkdtemp(prefix="loopwright-", dir=inside))
    try:
        yield folder
    finally:
        with suppress(OSError, RecursionError):  # Litter is no reason to lose the outcome.
            await asyncio.to_thread(remove, folder)


@asynccontextmanager
async def _in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
