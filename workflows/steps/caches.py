"""Keeping an agent's conversation in the provider's cache while others work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from loopwright.domain.agents.assignments import AgentName, KeptCache
from loopwright.domain.core.activity_types import REFRESH_CACHE, RefreshCacheInput
from workflows.runtime.run import Run
from workflows.runtime.waiting import wait_at_most


@asynccontextmanager
async def keeping_cached(run: Run, agent: AgentName) -> AsyncIterator[None]:
    """For a wait after which this agent may be needed. A refresh in flight ends before the block does."""
    if str(agent) not in run.state.caches:
        yield
        return
    is_over = asyncio.Event()
    refreshing = asyncio.create_task(_refresh_until(is_over, run, agent))
    try:
        yield
        is_over.set()
        # Awaiting the task would hand it any cancellation, which a refresh that is just ending may outlast.
        await workflow.wait_condition(refreshing.done)
        refreshing.result()
    finally:
        is_over.set()
        refreshing.cancel()


async def _refresh_until(is_over: asyncio.Event, run: Run, agent: AgentName) -> None:
    caches, key = run.state.caches, str(agent)
    while cache := caches.get(key):
        wait = max(cache.refresh_at - workflow.now(), timedelta(milliseconds=1))
        await wait_at_most(wait, is_over.is_set, "Keep a cache")
        if is_over.is_set():
            return
        if kept := await _refresh(run, agent, cache):
            caches[key] = kept
        else:
            del caches[key]


async def _refresh(run: Run, agent: AgentName, cache: KeptCache) -> KeptCache | None:
    """It goes round `Run.activity`, so that no lack of money, time or a model opens a gate for it."""
    if run.state.is_resting:  # nothing is spent while a run waits for a person
        return None
    request = RefreshCacheInput(run=run.state.key, cache=cache)
    try:
        return (await run.when_free(REFRESH_CACHE, request, f"Refresh the cache of {agent.label}")).cache
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise asyncio.CancelledError from None
        return None  # the agent's next turn just costs more
