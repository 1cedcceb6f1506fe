"""Makes a function an activity that heartbeats, keeps the run's clock and fails in known ways."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic

from sqlalchemy.exc import OperationalError
from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.failures import Blocked, Expected
from activities.site import Resources
from activities.workspace.sandbox import NoSandbox
from loopwright.domain.contracts import BAD_INPUT, Contract, Event, ForRun, In, Out
from loopwright.domain.errors import BadInput
from loopwright.store import fences, ledger, runs
from loopwright.store.database import Store
from loopwright.store.fences import Pen, Superseded

PULSE_SECONDS = 1.0
ATTEMPTS_AT_A_SURPRISE = 4

Body = Callable[[Resources, In], Awaitable[Out]]


@dataclass(frozen=True)
class Implementation(Generic[In, Out]):
    contract: Contract[In, Out]
    body: Body[In, Out]

    def bind(self, resources: Resources) -> Callable[..., Any]:
        async def run(message: In) -> Out:
            try:
                async with _alive(resources.store, message):
                    return await self.body(resources, message)
            except BadInput as error:
                raise Expected(str(error), type=BAD_INPUT, non_retryable=True) from None
            except Superseded as error:
                raise Expected(str(error)) from None
            except NoSandbox as error:
                raise Blocked(str(error)) from None
            except (ApplicationError, OperationalError):
                raise
            except Exception as error:
                final = activity.info().attempt >= ATTEMPTS_AT_A_SURPRISE
                raise ApplicationError(
                    f"{type(error).__name__}: {error}"[:2000], non_retryable=final
                ) from error

        run.__annotations__ = {"message": self.contract.takes, "return": self.contract.returns}
        return activity.defn(name=self.contract.name)(run)


def implements(contract: Contract[In, Out]) -> Callable[[Body[In, Out]], Implementation[In, Out]]:
    return lambda body: Implementation(contract, body)


def this_attempt(run: str) -> Pen:
    info = activity.info()
    return Pen(run, f"{info.workflow_run_id}/{info.activity_id}", int(info.started_time.timestamp() * 1e6))


@asynccontextmanager
async def _alive(store: Store, message: object) -> AsyncIterator[None]:
    pen = this_attempt(message.run) if isinstance(message, ForRun) else None
    ticked = time.monotonic()

    async def beat() -> None:
        activity.heartbeat()

    async def tick() -> None:
        nonlocal ticked
        previous, ticked = ticked, time.monotonic()
        if pen:
            worked = min(ticked - previous, 3 * PULSE_SECONDS)  # any more was spent frozen or asleep
            with suppress(OperationalError):
                await store.write(ledger.tick, pen, worked)

    # Two tasks, so that a slow store cannot delay a heartbeat.
    pulses = [] if activity.info().is_local else [asyncio.create_task(_repeat(each)) for each in (beat, tick)]
    try:
        if pen:
            await store.write(fences.take, pen)
        if pen and (info := activity.info()).attempt > 1:
            text = f"Attempt {info.attempt} at the step `{info.activity_type}` ({info.activity_id})."
            await store.write(
                runs.log, pen.run, [Event(id=pen.holder, at=info.started_time, kind="retry", text=text)]
            )
        yield
    finally:
        for pulse in pulses:
            pulse.cancel()
        await tick()


async def _repeat(action: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(PULSE_SECONDS)
        await action()
