"""The simulated clock by which the provider's cache expires. It is the same for every contender."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from loopwright.testing import Say, Seen

CALL_SECONDS, CHECK_SECONDS, BATCH_SECONDS = 20, 180, 600
# Loopwright renews a cache by its own clock. So for it, waits really pass, this many times faster.
SCALE, CACHE_SECONDS = 20, 300
SCALED_CACHE = {"LOOPWRIGHT_PROVIDERS__ANTHROPIC__CACHE_SECONDS": str(CACHE_SECONDS / SCALE)}

StageName = tuple[str, int]  # a conversation, and which of the messages to it


class Timeline:
    """A stage starts when those that it follows have ended, and its checks have run.

    It goes by the script, so it does not depend on the machine's load or on the order in which requests come.
    """

    def __init__(
        self,
        work: Mapping[StageName, Sequence[Say]],
        follows: Mapping[StageName, tuple[Sequence[StageName], float]],
        command_seconds: float = 0,
        *,
        is_all_batched: bool = False,
    ) -> None:
        """A peer holds all its conversations at once, so it must say ahead whether its calls are batched."""
        self._is_all_batched = is_all_batched
        self._work, self._follows, self._command_seconds = work, follows, command_seconds
        self._in_batches = Counter[StageName]()
        self._asides: dict[StageName, dict[str, float]] = {stage: {} for stage in work}

    def of_turn(self, stage: StageName, turn: int, seen: Seen) -> float:
        self._in_batches[stage] += seen.service == "batch"
        return self._start(stage) + self._length(stage, turn)

    def of_aside(self, role: str, before: StageName, seen: Seen) -> float:
        """A call that only Loopwright makes, and that holds up a stage."""
        self._asides[before][role] = BATCH_SECONDS if seen.service == "batch" else CALL_SECONDS
        return self._start(before) - CALL_SECONDS

    def taking_its_time(self, say: Say, stage: StageName | None, turn: int) -> Say:
        """The reply, slowed by its own length and that of the checks before it."""
        _, checks = self._follows.get(stage, ((), 0)) if stage else ((), 0)
        return replace(say, seconds=(CALL_SECONDS + checks * (not turn)) / SCALE)

    def _start(self, stage: StageName) -> float:
        earlier, checks = self._follows.get(stage, ((), 0))
        ends = (self._start(each) + self._length(each, len(self._work[each]) + 1) for each in earlier)
        return max(ends, default=0) + checks + sum(self._asides[stage].values())

    def _length(self, stage: StageName, turns: int) -> float:
        commands = sum(say.calls[0].name == "run" for say in self._work[stage][:turns])
        queueing = (turns if self._is_all_batched else self._in_batches[stage]) * BATCH_SECONDS
        return turns * CALL_SECONDS + commands * self._command_seconds + queueing


def with_refreshes(clock: Callable[[Seen], float]) -> Callable[[Seen], float]:
    """A request that only renews the cache comes as long after the one that it repeats as it really did."""
    firsts: dict[str, tuple[float, float]] = {}

    def time_of(seen: Seen) -> float:
        if seen.body.get("max_tokens") != 0:
            firsts[seen.digest] = clock(seen), time.monotonic()
            return firsts[seen.digest][0]
        simulated, real = firsts[seen.digest]
        return simulated + (time.monotonic() - real) * SCALE

    return time_of
