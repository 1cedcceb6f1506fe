"""`up`, `down` and `worker`."""

import asyncio

from console import at_login, terminal
from loopwright.settings import Settings
from worker import background, processes


def up(as_json: bool, at_every_login: bool | None) -> None:
    settings = Settings.load()
    if at_every_login is False:
        removed = at_login.remove(settings)
        said = (
            f"Removed {removed}. What is running stays up."
            if removed
            else "It was not set to start at login."
        )
        return terminal.data({"removed": removed}) if as_json else terminal.say(said)
    background.up(settings, refresh=True)
    if at_every_login:
        at_login.install(settings)
    server, worker = (processes.running(settings.home, "server"), processes.running(settings.home, "worker"))
    assert worker
    if as_json:
        return terminal.data(
            {
                "address": worker.address,
                "ui": server and server.ui,
                "server_pid": server and server.pid,
                "worker_pid": worker.pid,
            }
        )
    return terminal.say(
        f"Loopwright is up. Temporal: {worker.address}" + (f"  Its UI: {server.ui}" if server else "")
    )


def down() -> None:
    stopped = background.down(Settings.load())
    terminal.say(f"Stopped the {' and the '.join(stopped)}." if stopped else "Nothing was running.")


def work() -> None:
    from worker.serving import serve  # slow to import

    settings = Settings.load()
    background.ensure_server(settings)
    asyncio.run(serve(settings))
