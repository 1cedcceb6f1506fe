"""When a loop passes, goes again, or stops to ask."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from loopwright.domain.job import Limits
from loopwright.domain.rounds import Progress, Result


@dataclass(frozen=True)
class Escalation:
    cause: Literal["impossible", "stall", "cap"]
    stalled: tuple[str, ...] = ()


Decision = Literal["pass", "again"] | Escalation


def decide(progress: Progress, limits: Limits) -> Decision:
    if progress.latest.work and progress.latest.work.impossible:
        return Escalation("impossible")
    if not progress.unproven():
        return "pass"
    rounds_used = len(progress.rounds) - progress.forgiven
    stalled = tuple(
        criterion.id
        for criterion in progress.criteria
        if min(rounds_without_progress(_history(progress, criterion.id)), rounds_used) >= limits.stall
    )
    if stalled:
        return Escalation("stall", stalled)
    return Escalation("cap") if rounds_used >= limits.rounds else "again"


def _history(progress: Progress, criterion: str) -> list[Result | None]:
    measured = [progress.baseline or {}, *(each.results for each in progress.rounds)]
    return [results.get(criterion) for results in measured]


def rounds_without_progress(history: Sequence[Result | None]) -> int:
    """The unbroken run of such rounds at the end. `history[0]` is the baseline; None is unmeasured."""
    failures: list[Result] = []
    streak = 0
    for number, result in enumerate(history):
        if result is None or result.passed:
            streak = 0
            continue
        streak = streak + 1 if number and not improves_on(result, failures) else 0
        failures.append(result)
    return streak


def improves_on(result: Result, earlier_failures: Sequence[Result]) -> bool:
    """A first failure improves on nothing, and luck is not progress."""
    if not earlier_failures or result.flaky:
        return False
    standing, best = _standing(result), max(map(_standing, earlier_failures))
    if standing == best and result.judge == "check" and result.tally is None:
        return all(result.fingerprint != earlier.fingerprint for earlier in earlier_failures)
    return standing > best


def _standing(failure: Result) -> tuple[int, int]:
    """How near a failure came to passing. Only work whose check passed reaches the verifier."""
    if failure.judge != "check":
        return 2, -failure.findings
    if failure.tally:
        return int(failure.tally.collected), failure.tally.passed
    return 0, 0
