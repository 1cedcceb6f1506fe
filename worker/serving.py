"""The worker: builds its resources, registers the workflows and activities, and serves until told to stop."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from datetime import timedelta
from pathlib import Path
from typing import Literal

from sqlalchemy import select
from temporalio.client import Client
from temporalio.common import MetricMeter
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.agent import refreshing, turns
from activities.backlogs import holding, listing, places
from activities.briefs import collecting, writing
from activities.delivery import delivering, earlier_branch, joining, offering
from activities.desktop.preflight import confirm_desktop
from activities.environment import tools_at_hand
from activities.forges import following, issues
from activities.mcp import servers
from activities.models import outages, preflight
from activities.notices import sending
from activities.proof import audit, checks, hunks, reproductions
from activities.runtime import checkpoints, forecasting, saved_state, schedules, upgrading
from activities.runtime.context import Resources
from activities.runtime.pulses import PULSE_SECONDS
from activities.sandbox import Sandbox
from activities.secrets.scrubbing import scrub
from activities.sources.fetcher import Fetcher
from activities.workspace import baseline
from loopwright import secret_tokens
from loopwright.installation import Installation
from loopwright.settings import Settings
from loopwright.store.database import Store
from worker import logs, metrics
from worker.addresses import engine_addresses
from worker.client import address
from worker.document_query import DocumentReader
from worker.health import Health
from worker.heartbeats import HeartbeatTimeouts
from worker.schedules import correct_schedules
from worker.starting import find_namespace, join, retry_until_up
from worker.supervisor import processes
from worker.supervisor.control import CONFIGURATION_VARIABLE, WATCH_SECONDS, key_names
from worker.supervisor.inbox import inbox_url, run_path
from worker.upgrading import Upgrader
from workflows.backlog import Backlog
from workflows.brief import Brief
from workflows.loop import Loop
from workflows.mission import Mission
from workflows.notices import Notice
from workflows.pull_request import PullRequest
from workflows.reflection import Reflection
from workflows.research import Research

WORKFLOWS = (Loop, Mission, Research, Brief, Backlog, Reflection, PullRequest, Notice)
ACTIVITIES = (
    servers.confirm_mcp_servers,
    *(issues.read_issue, following.look_at_pull_request, joining.join_branch),
    confirm_desktop,
    *(
        preflight.choose_models,
        preflight.confirm_model,
        outages.try_model,
        baseline.capture,
        baseline.prepare,
    ),
    *(forecasting.forecast, tools_at_hand.find_tools),
    *(turns.agent_turns, refreshing.refresh_cache, checks.run_checks, audit.audit),
    *(reproductions.rerun_commands, hunks.mark_hunks_activity),
    *(
        delivering.merge_work,
        delivering.export_samples,
        delivering.inspect,
        offering.offer_branch,
        earlier_branch.find_earlier_work,
        delivering.merge_with_folder,
        delivering.deliver,
    ),
    *(
        checkpoints.store_text,
        checkpoints.checkpoint,
        checkpoints.hand_in_report,
        saved_state.load_state,
        saved_state.load_more_state,
        schedules.next_scheduled_run,
    ),
    *(collecting.open_brief, collecting.collect, collecting.merge_items, writing.write_brief),
    *(listing.list_jobs, listing.sum_up, places.start_jobs, places.take_place),
    *(holding.hold_jobs, holding.release_jobs),
    *(sending.notifier(inbox_url, run_path), sending.log_undelivered, upgrading.take_over),
)
# Sharing these modules, instead of importing them again for each run, keeps a waiting run small.
RUNNER = SandboxedWorkflowRunner(
    SandboxRestrictions.default.with_passthrough_modules("loopwright", "workflows")
)
THREADS = 64
ACTIVITIES_AT_ONCE = 300  # each agent at work takes one, and so does each command that queues
RUNS_IN_MEMORY = 500  # more than can be at work. One that was dropped is replayed when it next has news.
ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000

Reason = Literal["told", "replaced"]

log = logging.getLogger(__name__)


async def serve(settings: Settings, installation: Installation, log_file: Path | None) -> Reason:
    """Returns after SIGTERM, SIGINT or a change of the installation, once the work in hand is done."""
    meter = metrics.start(settings.worker.metrics, logs.start(settings, log_file))
    loop, health = asyncio.get_running_loop(), Health()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    gc.freeze()  # the modules, which the collector would otherwise walk again and again
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    serving = asyncio.create_task(_serve(settings, installation, meter, health))
    reasons: set[Reason] = set()

    def stop(reason: Reason) -> None:
        reasons.add(reason)
        if health.stage != "draining":  # a second signal must not cut the drain short
            health.stage = "draining"
            log.info("Stopping. The work in hand has %g seconds.", settings.worker.drain_seconds)
            serving.cancel()

    async def watch_installation() -> None:
        while not await asyncio.to_thread(lambda: installation.is_replaced):  # noqa: ASYNC110
            await asyncio.sleep(WATCH_SECONDS)
        log.info("The installation has changed, so the worker starts afresh.")
        stop("replaced")

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop, "told")
    watching = asyncio.create_task(watch_installation())
    with suppress(asyncio.CancelledError):
        await serving
    watching.cancel()
    log.info("Stopped.")
    return "told" if "told" in reasons else "replaced"


async def _serve(settings: Settings, installation: Installation, meter: MetricMeter, health: Health) -> None:
    options = settings.worker
    async with AsyncExitStack() as stack:

        def meanwhile(work: Coroutine[None, None, None]) -> None:
            stack.callback(asyncio.create_task(work).cancel)

        if options.health:
            stack.enter_context(health.served_at(options.health))
            meanwhile(health.watch("loop", lambda: asyncio.sleep(0)))
        token_rules = asyncio.create_task(
            asyncio.to_thread(secret_tokens.load)
        )  # or it would stall an activity
        client, searchable = await retry_until_up(lambda: join(settings), options.wait_seconds)
        store = await retry_until_up(lambda: asyncio.to_thread(Store, settings), options.wait_seconds)
        stack.callback(store.close)
        engine = engine_addresses(settings)
        resources = Resources(
            settings=settings,
            store=store,
            catalog=await stack.enter_async_context(aclosing(metrics.CountingCatalog(settings, meter))),
            sandbox=Sandbox(settings, engine),
            fetcher=await stack.enter_async_context(aclosing(Fetcher(settings, engine))),
            searchable=searchable,
        )
        stack.push_async_callback(resources.sessions.aclose)
        await token_rules
        await scrub(resources)
        if options.health:
            meanwhile(health.watch("temporal", lambda: find_namespace(client)))
            meanwhile(health.watch("store", lambda: store.read(lambda db: db.scalar(select(1)))))
        if options.metrics and searchable:
            meanwhile(metrics.report_open_runs(client, settings.temporal.task_queue, meter))
        upgrader = Upgrader(
            client, store, settings.temporal.task_queue, {each.__name__ for each in WORKFLOWS}
        )
        await upgrader.upgrade_all()  # before polling, since today's code cannot replay those histories
        meanwhile(upgrader.keep_looking())
        await correct_schedules(client)
        async with _worker(client, resources):  # leaving it drains; if its polling fails for good, it raises
            health.stage = "serving"
            _announce(settings, installation)
            await asyncio.Event().wait()


def _worker(client: Client, resources: Resources) -> Worker:
    heartbeat_interval = resources.settings.temporal.heartbeat_interval
    # A killed worker's polls swallow tasks until they time out, so there are few, and the timeouts are short.
    return Worker(
        client,
        task_queue=resources.settings.temporal.task_queue,
        workflows=WORKFLOWS,
        activities=[activity.bind(resources) for activity in ACTIVITIES],
        workflow_runner=RUNNER,
        max_concurrent_activities=ACTIVITIES_AT_ONCE,
        max_cached_workflows=RUNS_IN_MEMORY,
        interceptors=[DocumentReader(resources.store), HeartbeatTimeouts(heartbeat_interval)],
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        max_heartbeat_throttle_interval=timedelta(seconds=PULSE_SECONDS / 2),  # attempts pace their own
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(4),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        graceful_shutdown_timeout=timedelta(seconds=resources.settings.worker.drain_seconds),
    )


def _announce(settings: Settings, installation: Installation) -> None:
    other = processes.running(settings.home, "worker")  # itself, if it has started afresh
    if not (settings.worker.managed or (other and other.pid != os.getpid())):
        configuration = os.environ.get(CONFIGURATION_VARIABLE, "")
        record = processes.ProcessRecord.of(
            os.getpid(),
            address=address(settings),
            keys=key_names(settings),
            configuration=configuration,
            installation=installation,
        )
        processes.remember(settings.home, "worker", record)
    log.info("Serving the task queue %s at %s.", settings.temporal.task_queue, address(settings))
