"""Each read renews a prompt in Anthropic's cache, and costs far less than writing it anew."""

import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial

from activities.agent.conversation import Conversation
from activities.models.types import ProviderError
from activities.runtime.context import Resources
from activities.runtime.failures import Expected, Held
from activities.runtime.registry import implements
from loopwright.domain.agents.assignments import Assignment, KeptCache
from loopwright.domain.agents.cache_lifetime import LONG_SECONDS, refreshes_that_pay
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import REFRESH_CACHE, RefreshCacheInput, RefreshCacheResult

REFRESH_SECONDS = 30  # the agent's next assignment may be waiting for it


def cache_worth_keeping(
    conversation: Conversation, assignment: Assignment, chance: float
) -> KeptCache | None:
    """`chance` is that of another assignment in this conversation."""
    catalog, reply = conversation.meter.run.catalog, conversation.last_reply
    model = Model.parse(assignment.model)
    if not (chance and reply and (usage := reply.usage) and catalog.can_refresh_cache(model)):
        return None
    cache = KeptCache(
        assignment=assignment,
        used_at=datetime.fromtimestamp(reply.sent_at, UTC),
        lifetime=timedelta(seconds=LONG_SECONDS if usage.cache_write_long else catalog.cache_seconds(model)),
        refreshes_left=refreshes_that_pay(partial(catalog.cost, model), usage, chance),
    )
    return cache if cache.refreshes_left else None


@implements(REFRESH_CACHE)
async def refresh_cache(resources: Resources, request: RefreshCacheInput) -> RefreshCacheResult:
    """After any trouble it is left to expire: a late request would pay to write it, maybe for nothing.

    Taking the conversation over cannot fence out its agent, whose next activity starts after this one.
    """
    run, cache = await resources.for_run(request.run), request.cache
    conversation = await Conversation.take_over(run, cache.assignment)
    now = datetime.now(UTC)
    if now >= cache.too_late_at:
        return RefreshCacheResult(cache=None)
    try:
        async with asyncio.timeout(REFRESH_SECONDS):
            usage = await conversation.reread(Model.parse(cache.assignment.model))
    except (ProviderError, Expected, Held, TimeoutError):
        return RefreshCacheResult(cache=None)
    kept = cache.model_copy(update={"used_at": now, "refreshes_left": cache.refreshes_left - 1})
    was_there = usage and usage.cache_read and not usage.cache_write
    return RefreshCacheResult(cache=kept if was_there and kept.refreshes_left else None)
