"""The worker: builds its resources, registers the workflows and activities, and serves until told to stop."""

import asyncio
import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities import baseline, delivering, measuring, notifying, preflight, publishing, scheduling
from activities.agent import stints
from activities.briefs import collecting, writing
from activities.models.catalog import Catalog
from activities.site import Resources
from activities.sources.fetcher import Fetcher
from activities.workspace.sandbox import Sandbox
from loopwright.settings import Settings
from loopwright.store.database import Store
from worker import processes
from worker.background import CONFIGURATION_VARIABLE, DRAIN_SECONDS, key_names
from worker.client import address, connect
from worker.documents import DocumentReader
from worker.inbox import WithInbox, inbox_url, run_path
from workflows.attributes import KEYS
from workflows.brief import Brief
from workflows.loop import Loop
from workflows.mission import Mission
from workflows.notices import Notice
from workflows.reflection import Reflection
from workflows.research import Research

WORKFLOWS = (Loop, Mission, Research, Brief, Reflection, Notice)
ACTIVITIES = (
    *(preflight.cast, preflight.confirm, baseline.capture, baseline.prepare),
    *(stints.stint, measuring.measure),
    *(delivering.merge_work, delivering.export, delivering.inspect, delivering.deliver),
    *(publishing.checkpoint, publishing.hand_in, publishing.recall, scheduling.next_run),
    *(collecting.open_edition, collecting.collect, collecting.pile_up, writing.write_brief),
    notifying.notifier(inbox_url, run_path),
)
# Sharing these modules, instead of importing them again for each run, keeps a waiting run small.
RUNNER = SandboxedWorkflowRunner(
    SandboxRestrictions.default.with_passthrough_modules("loopwright", "workflows")
)
THREADS = 64

log = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopping.set)
    client, store = await connect(settings), Store(settings)
    resources = Resources(
        settings=settings,
        store=store,
        catalog=Catalog(settings),
        sandbox=Sandbox(settings, engine_addresses(settings, store)),
        fetcher=Fetcher(settings, engine_addresses(settings, store)),
        searchable=await _register_search_attributes(client),
    )
    try:
        async with _worker(client, resources):
            _announce(settings)
            await stopping.wait()
    finally:
        await resources.catalog.aclose()
        await resources.fetcher.aclose()
        store.close()


def _worker(client: Client, resources: Resources) -> Worker:
    # A killed worker's polls swallow tasks until they time out, so there are few, and the timeouts are short.
    return Worker(
        client,
        task_queue=resources.settings.temporal.task_queue,
        workflows=WORKFLOWS,
        activities=[activity.bind(resources) for activity in ACTIVITIES],
        workflow_runner=RUNNER,
        interceptors=[DocumentReader(resources.store)],
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(4),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        graceful_shutdown_timeout=timedelta(seconds=DRAIN_SECONDS),
    )


def engine_addresses(settings: Settings, store: Store) -> WithInbox:
    """What no command may reach, whatever it is granted."""
    server = processes.running(settings.home, "server")
    ui = [server.ui.removeprefix("http://")] if server else []
    is_remote = store.url.get_backend_name() != "sqlite"
    database = [f"{store.url.host or 'localhost'}:{store.url.port or 5432}"] if is_remote else []
    return WithInbox(settings, [address(settings), *ui, *database])


async def _register_search_attributes(client: Client) -> bool:
    """Setting an attribute that the server does not know would wedge a workflow."""
    service, namespace = client.operator_service, client.namespace
    try:
        known = await service.list_search_attributes(ListSearchAttributesRequest(namespace=namespace))
        types = {key.name: IndexedValueType.ValueType(key.indexed_value_type) for key in KEYS}
        if missing := {name: kind for name, kind in types.items() if name not in known.custom_attributes}:
            await service.add_search_attributes(
                AddSearchAttributesRequest(namespace=namespace, search_attributes=missing)
            )
    except RPCError as error:
        log.warning("Runs will carry no search attributes, which this server would not register: %s", error)
        return False
    return True


def _announce(settings: Settings) -> None:
    if not processes.running(settings.home, "worker"):
        configuration = os.environ.get(CONFIGURATION_VARIABLE, "")
        record = processes.Record.of(
            os.getpid(), address=address(settings), keys=key_names(settings), configuration=configuration
        )
        processes.remember(settings.home, "worker", record)
    print(f"Serving the task queue {settings.temporal.task_queue} at {address(settings)}.", flush=True)
