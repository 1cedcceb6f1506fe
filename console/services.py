"""`up`, `down` and `worker`."""

import asyncio

from console import terminal
from loopwright.settings import Settings
from worker import background, processes


def up(as_json: bool) -> None:
    settings = Settings.load()
    background.up(settings, refresh=True)
    server, worker = (processes.running(settings.home, "server"), processes.running(settings.home, "worker"))
    assert worker
    if as_json:
        terminal.data(
            {
                "address": worker.address,
                "ui": server and server.ui,
                "server_pid": server and server.pid,
                "worker_pid": worker.pid,
            }
        )
    else:
        terminal.say(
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
