"""Whether a conversation is worth caching for an hour, or worth refreshing while it waits.

The hour's writes cost 2 times the input price instead of 1.25, and writing an expired conversation again
costs about 1.2 times more than reading it. So the hour pays if long waits are likely within an assignment. A
wait for an assignment that may never come is bridged more cheaply by reading the cache, which renews it.
"""

from collections.abc import Callable

from loopwright.domain.agents.models import Usage

LONG_SECONDS = 3600
LEFT_FOR_WAITING = 0.8  # of a lifetime; the reply itself takes some
LEFT_FOR_REFRESHING = 0.9  # a refresh may still have to wait for the budget or a rate limit
CHANCE_OF_ANOTHER_ROUND = 0.25  # an assumption, which sets only how long a maker's cache is kept


def needs_long_cache(short_seconds: float, *expected_waits: float) -> bool:
    return any(short_seconds * LEFT_FOR_WAITING < wait < LONG_SECONDS for wait in expected_waits)


def refreshes_that_pay(price: Callable[[Usage], float], last: Usage, chance: float) -> int:
    """Together they cost no more than the cache is expected to save, if it is needed with this chance."""
    size = last.cache_read + last.cache_write
    is_long = bool(last.cache_write_long)

    def writing(tokens: int, read: int = 0) -> float:
        sent = tokens + read
        return price(
            Usage(input=sent, cache_read=read, cache_write=tokens, cache_write_long=tokens * is_long)
        )

    saved = writing(size) - writing(0, read=size)
    each = writing(max(last.input - size, 0), read=size)  # it also writes what was left out of the cache
    return max(int(round(chance * saved / each, 6)), 0) if each else 0
