"""How often an attempt tells Temporal that it is alive, and stopping one that has failed to."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity

from activities.runtime.pulses import PULSE_SECONDS, pulsing
from loopwright.store.fences import Superseded

SLACK = timedelta(seconds=3)
# Each heartbeat is a write to the server's database, so a busy worker spaces them out, up to a point.
HEARTBEATS_A_SECOND = 40
LONGEST_BUSY_INTERVAL = timedelta(seconds=3)

_BEATING: set[asyncio.Timeout] = set()


def heartbeat_timeout(interval: timedelta) -> timedelta:
    """For an activity that this worker starts now. One heartbeat may be lost, and the next may be late."""
    when_busy = min(timedelta(seconds=len(_BEATING) // HEARTBEATS_A_SECOND), LONGEST_BUSY_INTERVAL)
    return 2 * max(interval, when_busy) + SLACK


@asynccontextmanager
async def heartbeats(allowed_silence: timedelta) -> AsyncIterator[None]:
    """Heartbeats as often as the timeout calls for, and cancels the attempt once it has missed that.

    That happens when the process was frozen. Temporal has by then started another attempt, so this one must
    send nothing more.
    """
    interval = max((allowed_silence - SLACK).total_seconds() / 2, PULSE_SECONDS)
    longest_silence = allowed_silence.total_seconds() + PULSE_SECONDS

    def beat() -> None:
        activity.heartbeat(*activity.info().heartbeat_details)
        if not silence.expired() and (now := asyncio.get_running_loop().time()) < (silence.when() or 0):
            silence.reschedule(now + longest_silence)

    _BEATING.add(silence := asyncio.timeout(longest_silence))
    try:
        async with silence:
            with pulsing(beat, interval):
                yield
    except TimeoutError:
        if silence.expired():
            raise Superseded("the worker stood still for longer than the heartbeat timeout") from None
        raise
    finally:
        _BEATING.remove(silence)
