"""Waiting for a condition, but not for ever."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow


async def wait_at_most(
    longest: timedelta | float | None, condition: Callable[[], bool], summary: str | None = None
) -> None:
    """On Python 3.11, a timed `wait_condition` drops a cancellation that comes just as its condition is met.

    A run that cancels its method to continue as new would then wait for it for ever.
    """
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    with suppress(TimeoutError):
        await workflow.wait_condition(condition, timeout=longest, timeout_summary=summary)
    if task.cancelling() > cancellations:
        raise asyncio.CancelledError
