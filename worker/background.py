"""`up` and `down`: keeping the embedded server, one worker and the inbox running."""

import asyncio
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

import psutil
from filelock import FileLock

from loopwright.domain.errors import BadInput
from loopwright.domain.text import digest
from loopwright.settings import Settings
from worker import inbox, processes

EXIT_SECONDS = 15  # to cancel what outlasted the drain
START_SECONDS = 60
WATCH_SECONDS = 2
RETRY_SECONDS = 30
CONFIGURATION_VARIABLE = "LOOPWRIGHT_STARTED_WITH"


def ensure_server(settings: Settings) -> None:
    if not settings.temporal.address and not processes.running(settings.home, "server"):
        from worker.server import start_server  # slow to import, and seldom needed

        with _starting(settings):
            if not processes.running(settings.home, "server"):
                start_server(settings)


def up(settings: Settings, *, refresh: bool) -> None:
    """Start what is missing. With `refresh`, also restart what has outdated keys or settings."""
    with _starting(settings):
        _down_mark(settings.home).unlink(missing_ok=True)
        ensure_server(settings)
        worker, configuration = processes.running(settings.home, "worker"), _configuration(settings)
        if worker and worker.configuration:
            moved = worker.address != _address(settings)
            if moved or (refresh and _is_outdated(worker, settings, configuration)):
                _require_temporal(settings)
                processes.stop(settings.home, "worker", _patience(settings))
                worker = None
        if not worker:
            _start_worker(settings, configuration)
        served = processes.running(settings.home, "inbox")
        if served and served.configuration and refresh and _is_outdated(served, settings, configuration):
            processes.stop(settings.home, "inbox", EXIT_SECONDS)
        if settings.inbox.enabled and not processes.running(settings.home, "inbox"):
            _start_inbox(settings, configuration)


def down(settings: Settings) -> list[str]:
    with _starting(settings):
        _down_mark(settings.home).touch()
        names: tuple[processes.Name, ...] = ("inbox", "worker", "server")
        return [name for name in names if processes.stop(settings.home, name, _patience(settings))]


def keep_up() -> None:
    """What the login service runs. It restarts whatever dies, but respects a `down` until the next login."""
    login = psutil.Process().create_time()
    while True:
        try:
            settings = Settings.load()
            with _starting(settings):
                mark = _down_mark(settings.home)
                if not (mark.exists() and mark.stat().st_mtime > login):
                    up(settings, refresh=False)
        except BadInput as error:
            print(error, file=sys.stderr)
            time.sleep(RETRY_SECONDS)
        time.sleep(WATCH_SECONDS)


def _require_temporal(settings: Settings) -> None:
    """A mistyped address must not cost the open runs their worker."""
    from worker.client import connect  # slow to import

    asyncio.run(connect(settings))


def _patience(settings: Settings) -> float:
    return settings.worker.drain_seconds + EXIT_SECONDS


def _require_unmanaged(settings: Settings) -> None:
    """Its processes may be in other containers, where a recorded pid means nothing here."""
    if settings.worker.managed:
        raise BadInput(
            "`worker.managed` is set, so Loopwright starts and stops nothing itself. Use Compose, "
            "Kubernetes or systemd, with `temporal.address` set."
        )


def _down_mark(home: Path) -> Path:
    return home / "down"


def is_down(settings: Settings) -> bool:
    """Known only of the embedded server and its worker."""
    is_up = processes.running(settings.home, "server") and processes.running(settings.home, "worker")
    return not (settings.temporal.address or is_up)


def _starting(settings: Settings) -> FileLock:
    _require_unmanaged(settings)
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(settings.home / "up.lock", is_singleton=True)  # so that its holder may take it again


def _address(settings: Settings) -> str:
    server = processes.running(settings.home, "server")
    return settings.temporal.address or (server.address if server else "")


def key_names(settings: Settings) -> str:
    wanted = {provider.api_key_env for provider in settings.all_providers().values()}
    return " ".join(sorted(name for name in wanted if name and os.environ.get(name)))


def _is_outdated(process: processes.Record, settings: Settings, configuration: str) -> bool:
    """Not if a restart would lose a key that was exported in another terminal, which open runs may need."""
    if process.configuration == configuration:
        return False
    lost = [name for name in process.keys.split() if name not in settings.variables()]
    if lost and key_names(settings):
        raise BadInput(
            f"The running worker has {lost[0]}, which this shell lacks. Set it, or `loopwright down` first."
        )
    return not lost


def _configuration(settings: Settings) -> str:
    providers, variables = settings.all_providers(), settings.variables()
    keys = [variables.get(provider.api_key_env or "") for provider in providers.values()]
    token = inbox.token(settings) if settings.inbox.enabled else ""
    return digest(version("loopwright"), settings.model_dump_json(), providers, keys, token)


def _start_worker(settings: Settings, configuration: str) -> None:
    home = settings.home
    env = {**os.environ, "LOOPWRIGHT_HOME": str(home), CONFIGURATION_VARIABLE: configuration}
    process = processes.launch(home, "worker", [sys.executable, "-P", "-m", "worker"], env)
    processes.wait_until(
        lambda: process.poll() is not None or processes.running(home, "worker"), START_SECONDS
    )
    if not processes.running(home, "worker"):
        process.kill()
        raise BadInput(f"The worker did not start: {processes.last_words(home, 'worker')}")


def _start_inbox(settings: Settings, configuration: str) -> None:
    """It is handed a socket that already listens, so there is no race for the port and no wait."""
    with inbox.listen(settings) as listener:
        command = [sys.executable, "-P", "-m", "console.inbox", str(listener.fileno())]
        env = {**os.environ, "LOOPWRIGHT_HOME": str(settings.home)}
        process = processes.launch(settings.home, "inbox", command, env, [listener.fileno()])
        inbox.announce(settings, listener, process.pid, keys=key_names(settings), configuration=configuration)


def is_served_from_elsewhere(settings: Settings) -> bool:
    """A team's cluster has workers of its own, which a laptop must not join unasked."""
    if settings.worker.managed:
        return True
    if not settings.temporal.address or processes.recorded(settings.home, "worker"):
        return False
    from temporalio.service import RPCError

    from worker.client import connect, is_polled

    async def ask() -> bool:
        return await is_polled(await connect(settings), settings.temporal.task_queue)

    try:
        return asyncio.run(ask())
    except RPCError as error:
        said = error.message.rstrip(".")
        raise BadInput(f"Temporal answered: {said}. Check [temporal] in the settings.") from None


if __name__ == "__main__":
    keep_up()
