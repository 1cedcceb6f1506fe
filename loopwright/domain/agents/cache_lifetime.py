"""Whether a conversation is worth caching for an hour, or worth refreshing while it waits.

The hour's writes cost 2 times the input price instead of 1.25, and writing an expired conversation again
costs about 1.2 times more than reading it. So the hour pays if long waits are likely within an assignment. A
wait for an assignment that may never come is bridged more cheaply by reading the cache, which renews it.
"""

from collections.abc import Callable

from loopwright.domain.agents.models import Usage

LONG_SECONDS = 3600
LEFT_FOR_WAITING = 0.8  # of a lifetime; the reply itself takes some
CHANCE_OF_ANOTHER_ROUND = 0.25  # an assumption, which sets only how long a maker's cache is kept


def needs_long_cache(short_seconds: float, *expected_waits: float) -> bool:
    return any(short_seconds * LEFT_FOR_WAITING < wait < LONG_SECONDS for wait in expected_waits)


def refreshes_that_pay(price: Callable[[Usage], float], last: Usage, chance: float) -> int:
    """Together they cost no more than the cache is expected to save, if it is needed with this chance."""
    size = last.cache_read + last.cache_write
    reading = price(Usage(input=size, cache_read=size))
    writing = price(Usage(input=size, cache_write=size, cache_write_long=size * bool(last.cache_write_long)))
    return max(int(round(chance * (writing - reading) / reading, 6)), 0) if reading else 0
