"""What an operator would alert on, exported beside the SDK's own metrics. No label names a run."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import get_args

from temporalio.client import Client
from temporalio.common import MetricMeter
from temporalio.runtime import LoggingConfig, PrometheusConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError

from activities.models.catalog import Catalog
from activities.models.types import ContextFull, Reply, Request, Transient, Unavailable
from loopwright.domain.agents.models import Model
from loopwright.domain.core.errors import BadInput
from loopwright.domain.gates.gate import GateKind
from loopwright.settings import Settings
from workflows.runtime.search_attributes import GATES, STATE

REPORT_SECONDS = 10
TOKEN_KINDS = {"input", "cache_read", "cache_write", "output"}
FAILURES = {Transient: "transient", Unavailable: "unavailable", ContextFull: "context_full"}

log = logging.getLogger(__name__)


def start(address: str | None, logs: LoggingConfig) -> MetricMeter:
    """Clients that connect after this report here. Without an address, the meter does nothing."""
    exporter = address and PrometheusConfig(
        address, counters_total_suffix=True, unit_suffix=True, durations_as_seconds=True
    )
    try:
        runtime = Runtime(telemetry=TelemetryConfig(logging=logs, metrics=exporter or None))
    except (ValueError, RuntimeError) as error:
        raise BadInput(f"The worker cannot listen on {address}: {error}. Check `worker.metrics`.") from None
    Runtime.set_default(runtime, error_if_already_set=False)
    return runtime.metric_meter


class CountingCatalog(Catalog):
    def __init__(self, settings: Settings, meter: MetricMeter) -> None:
        super().__init__(settings)
        self._calls = meter.create_counter("loopwright_model_calls", "Requests to models, by how they ended")
        self._tokens = meter.create_counter("loopwright_model_tokens", "Tokens; input includes cached ones")
        self._spend = meter.create_counter("loopwright_model_microdollars", "Confirmed spend")

    async def complete(self, request: Request) -> Reply:
        began, outcome, reply = time.monotonic(), "interrupted", None
        try:
            reply = await super().complete(request)
            outcome = reply.stop
            return reply
        except Exception as error:
            outcome = next((name for kind, name in FAILURES.items() if isinstance(error, kind)), "failed")
            raise
        finally:
            self.count_call(request.model, outcome, time.monotonic() - began, reply)

    def count_call(self, model: Model, outcome: str, seconds: float, reply: Reply | None) -> None:
        name, usd = {"model": model.without_effort}, reply.usd if reply else None
        if reply and reply.usage:
            self._spend.add(round((usd or 0) * 1e6), name)
            for kind, tokens in reply.usage.model_dump(include=TOKEN_KINDS).items():
                self._tokens.add(tokens, name | {"kind": kind})
        self._calls.add(1, labels := name | {"outcome": outcome})
        log.info("A model call ended.", extra={"fields": labels | {"usd": usd, "seconds": round(seconds, 3)}})


async def report_open_runs(client: Client, task_queue: str, meter: MetricMeter) -> None:
    """Keeps the gauges of open runs and gates up to date.

    The counts come from Temporal, since the store does not know of terminated workflows. Every worker reports
    the same figures.
    """
    open_runs = meter.create_gauge("loopwright_open_runs", "Runs that have not ended")
    open_gates = meter.create_gauge("loopwright_open_gates", "Runs that wait at a gate of this kind")
    ours = f"TaskQueue = {json.dumps(task_queue)} AND WorkflowType != 'Reflection'"

    async def count(attribute: str, value: str) -> int:
        query = f"ExecutionStatus = 'Running' AND {ours} AND {attribute} = '{value}'"
        return (await client.count_workflows(query)).count

    while True:
        with suppress(RPCError):  # the health check reports that
            for state in ("running", "waiting", "paused"):
                open_runs.set(await count(STATE.name, state), {"state": state})
            for kind in get_args(GateKind):
                open_gates.set(await count(GATES.name, kind), {"kind": kind})
        await asyncio.sleep(REPORT_SECONDS)
