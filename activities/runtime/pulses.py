"""What an attempt does every second, such as showing that it is alive."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from zlib import crc32

from temporalio import activity

PULSE_SECONDS = 1.0


@contextmanager
def pulsing(action: Callable[[], None], every: float = PULSE_SECONDS) -> Iterator[None]:
    """All of a run's pulses fall together, so that they wake the process once and can share their writes."""
    loop = asyncio.get_running_loop()
    phase = crc32(str(activity.info().workflow_id).encode()) / 2**32 * every
    timer: asyncio.TimerHandle

    def after(moment: float) -> asyncio.TimerHandle:
        return loop.call_at(phase + ((moment - phase) // every + 1) * every, pulse)

    def pulse() -> None:
        nonlocal timer
        timer = after(max(loop.time(), timer.when() + every / 2))  # a timer may be a little early
        action()

    timer = after(loop.time())
    try:
        yield
    finally:
        timer.cancel()
