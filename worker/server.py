"""The embedded Temporal server: its dev server, on loopback, with a database file."""

import asyncio
import os
import socket
from datetime import timedelta

from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.service import RPCError

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from worker import processes
from worker.binary import temporal_binary
from worker.client import connect

LOOPBACK = "127.0.0.1"
RETENTION = timedelta(days=3650)
START_SECONDS = 90
TRIES = 3
DYNAMIC_CONFIG = (
    "history.transferProcessorMaxPollRPS=1000",  # else each activity waits about 80 ms to be dispatched
)


def start_server(settings: Settings) -> None:
    """It gives up if another program takes a port that we found free, or if the machine is very busy."""
    if not any(_launch(settings).is_alive for _ in range(TRIES)):
        raise BadInput(f"Temporal did not start: {processes.last_words(settings.home, 'server')}")


def _launch(settings: Settings) -> processes.Record:
    home, before = settings.home, processes.recorded(settings.home, "server")
    # A worker that outlived the last server is waiting for it at the old port.
    port = _free_port(_port(before.address) if before else settings.temporal.port)
    ui_port = _free_port(_port(before.ui) if before else settings.temporal.port and port + 1000)
    command = [
        *(str(temporal_binary(settings)), "server", "start-dev", "--log-level", "error"),
        *("--ip", LOOPBACK, "--port", str(port), "--ui-port", str(ui_port)),
        *("--namespace", settings.temporal.namespace, "--db-filename", str(home / "temporal.db")),
        *("--sqlite-pragma", "journal_mode=WAL"),
        *(word for value in DYNAMIC_CONFIG for word in ("--dynamic-config-value", value)),
    ]
    process = processes.launch(home, "server", command, {"PATH": os.defpath, "HOME": str(home)})
    record = processes.Record.of(process.pid, address=f"{LOOPBACK}:{port}", ui=f"http://{LOOPBACK}:{ui_port}")
    processes.remember(home, "server", record)
    processes.wait_until(lambda: not record.is_alive or asyncio.run(_is_ready(settings)), START_SECONDS)
    return record


async def _is_ready(settings: Settings) -> bool:
    """Ready means that it has taken our retention. The default would drop histories after a day."""
    config = NamespaceConfig()
    config.workflow_execution_retention_ttl.FromTimedelta(RETENTION)
    try:
        service = (await connect(settings)).workflow_service
        await service.update_namespace(
            UpdateNamespaceRequest(namespace=settings.temporal.namespace, config=config)
        )
    except (BadInput, RPCError):
        return False
    return True


def _port(address: str) -> int:
    return int(address.rpartition(":")[2])


def _free_port(wanted: int) -> int:
    try:
        listener = socket.create_server((LOOPBACK, wanted))
    except (OSError, OverflowError):
        listener = socket.create_server((LOOPBACK, 0))
    with listener:
        return int(listener.getsockname()[1])
