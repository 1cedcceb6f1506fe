"""One attempt at an activity: it heartbeats, keeps the run's clock, and stops if it has been frozen."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from temporalio import activity

from activities.runtime.heartbeats import heartbeats
from activities.runtime.pulses import PULSE_SECONDS, pulsing
from loopwright import disk
from loopwright.domain.core import activity_types as types
from loopwright.domain.core.activity_types import Event
from loopwright.store import fences, ledger, runs
from loopwright.store.database import Store
from loopwright.store.fences import FencingToken

# What a person calls the activities that last long enough to be interrupted.
_STEPS = {
    types.AGENT_TURNS.name: "An agent's turn",
    types.READ_FOLDER.name: "Reading the folder",
    types.SET_UP.name: "The set-up",
    types.RUN_CHECKS.name: "Running the checks",
    types.RERUN_COMMANDS.name: "Running the verifier's commands",
    types.MARK_HUNKS.name: "Trying which changes the checks guard",
    types.DELIVER.name: "The delivery",
    types.COLLECT.name: "Reading a source",
    types.WRITE_BRIEF.name: "Writing the brief",
}


def this_attempt(run: str) -> FencingToken:
    """A fencing token whose epoch is this attempt's start, so that a later attempt outranks it."""
    info = activity.info()
    return FencingToken(run, f"{info.workflow_run_id}/{info.activity_id}", fences.epoch_at(info.started_time))


def count_unexpected_error() -> int:
    """Adds one to this activity's unexpected errors, and returns the total.

    The count travels in the heartbeat details, because Temporal's attempt number also counts crashes and
    provider errors.
    """
    if activity.info().is_local:
        return activity.info().attempt
    errors: int = sum(activity.info().heartbeat_details) + 1
    activity.heartbeat(errors)
    return errors


@asynccontextmanager
async def heartbeating(store: Store, home: Path, run: str | None) -> AsyncIterator[None]:
    info = activity.info()
    async with AsyncExitStack() as living:
        if info.heartbeat_timeout:
            await living.enter_async_context(heartbeats(info.heartbeat_timeout))
        await disk.room(home)
        if run:
            store = store.rows_of(run)
            living.enter_context(_Clock(store, home, run).running())
            await store.write(fences.take, token := this_attempt(run))
        if run and info.attempt > 1:
            text = (
                f"{_STEPS.get(info.activity_type, 'A step')} was cut short. This is attempt {info.attempt}."
            )
            await store.write(
                runs.log, run, [Event(id=token.holder, at=info.started_time, kind="retry", text=text)]
            )
        yield


@dataclass
class _Clock:
    store: Store
    home: Path
    run: str
    ticked: float = field(default_factory=time.monotonic)
    stops: int = 0

    def tick(self) -> None:
        previous, self.ticked = self.ticked, time.monotonic()
        if not self.stops and not disk.shortage(self.home):  # waiting for room is not work
            # A gap of over three pulses means that the process was frozen or asleep, which is not work.
            worked = min(self.ticked - previous, 3 * PULSE_SECONDS)
            self.store.write_with_others(ledger.tick, (self.run, worked))

    @contextmanager
    def running(self) -> Iterator[None]:
        _CLOCK.set(self)
        try:
            with pulsing(self.tick):
                yield
        finally:
            self.tick()


_CLOCK: ContextVar[_Clock] = ContextVar("clock")


@contextmanager
def clock_stopped() -> Iterator[None]:
    """This attempt's time does not count against the run meanwhile. That of other attempts still does."""
    clock = _CLOCK.get()
    clock.tick()
    clock.stops += 1
    try:
        yield
    finally:
        clock.tick()
        clock.stops -= 1
