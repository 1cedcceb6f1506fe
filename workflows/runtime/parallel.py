"""Running steps side by side, or beyond the reach of a cancellation."""

import asyncio
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import Any


async def together(steps: Iterable[Coroutine[Any, Any, None]], most: int | None = None) -> None:
    """Run in parallel, up to `most` at once. An exception ends the run, so it cancels the other steps."""
    waiting = list(steps)

    async def take_turns() -> None:
        while waiting:
            await waiting.pop(0)

    lanes = [asyncio.create_task(take_turns()) for _ in waiting[:most]]
    try:
        await asyncio.gather(*lanes)
    finally:
        for lane in lanes:
            lane.cancel()
        while waiting:
            waiting.pop().close()


async def despite_cancellation(step: Coroutine[Any, Any, None]) -> None:
    """For a last step, at which a cancellation comes too late and must not cost the run its outcome."""
    task = asyncio.create_task(step)
    with suppress(asyncio.CancelledError):
        await asyncio.shield(task)
    await task
