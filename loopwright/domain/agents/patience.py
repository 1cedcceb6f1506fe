"""The rules by which a patient job trades time for money."""

from collections.abc import Callable
from datetime import datetime, timedelta

from loopwright.domain.agents.models import Usage

PATIENT_SHARE = 0.5  # of the time to a hard end; the rest is for finishing at the normal tier
# Anthropic reports 30% to 98%. Only a hopeful guess leads to the batches that correct it.
HOPED_HIT_RATE = 0.98
MISSES_REMEMBERED, FEWEST_BATCHES, MOST_BATCHES = 2, 10, 100


def deadline(now: datetime, hours: float, hard_end: datetime | None) -> datetime:
    own = now + timedelta(hours=hours)
    return min(own, now + (hard_end - now) * PATIENT_SHARE) if hard_end else own


def pause_between_looks(waited: float, usual: float) -> float:
    return min(max(waited, usual) / 4, usual * 5)


def hit_rate_after(rate: float, *, expected: int, read: int) -> float:
    """A moving average, after a batch that should have read `expected` tokens from the cache.

    It goes back as far as the last few misses. So a rare miss does not drive every long conversation out of
    batches, and a real fall still shows while conversations are short and misses are cheap.
    """
    weight = min(max((1 - rate) / MISSES_REMEMBERED, 1 / MOST_BATCHES), 1 / FEWEST_BATCHES)
    return rate + (min(read / expected, 1) - rate) * weight


def is_cheaper_in_a_batch(
    price: Callable[[Usage], float], *, earlier: int, new: int, output: int, hit_rate: float
) -> bool:
    """Compares one turn of a conversation that stays at each tier, in tokens.

    At the normal tier its earlier turns are always read from the cache. A batch that misses them writes them
    all again, at the price for an hour, so a long conversation is cheaper outside.
    """
    sent, read = earlier + new, int(earlier * hit_rate)
    normal = Usage(input=sent, cache_read=earlier, cache_write=new, output=output)
    batched = Usage(
        input=sent,
        cache_read=read,
        cache_write=sent - read,
        cache_write_long=sent - read,
        output=output,
        service="batch",
    )
    return price(batched) < price(normal)
