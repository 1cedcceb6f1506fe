"""When an agent's activity returns unfinished, so that the workflow can save the run's progress."""

import asyncio
import time

TURNS_AN_ACTIVITY = 50
SECONDS_BETWEEN_SAVES = 30
# A run continues as new only once all have returned, and the first ones' caches must outlast that wait.
LONGEST_ACTIVITY_SECONDS = 120

_JUST_SAVED: set[str] = set()  # the runs of which an agent has yielded here lately


def is_time_to_yield(run: str, turns: int, began: float) -> bool:
    """One save serves a whole run, so of many agents only one is interrupted for it."""
    seconds = time.monotonic() - began
    if seconds > SECONDS_BETWEEN_SAVES and run not in _JUST_SAVED:
        _JUST_SAVED.add(run)
        asyncio.get_running_loop().call_later(SECONDS_BETWEEN_SAVES, _JUST_SAVED.remove, run)
        return True
    return turns >= TURNS_AN_ACTIVITY or seconds > LONGEST_ACTIVITY_SECONDS
