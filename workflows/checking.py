"""Asking the engine how the work stands."""

from loopwright.domain.contracts import INSPECT, MEASURE, EventKind, Inspect, Inspected, Measure
from loopwright.domain.rounds import Progress, Results, Snapshot
from loopwright.domain.text import listing
from workflows.run import Run


async def measure(run: Run, progress: Progress, snapshot: Snapshot | None) -> Results:
    """None for `snapshot` measures the task's baseline."""
    state = run.state
    if not any(criterion.check for criterion in progress.measured):
        return {}
    order = Measure(
        run=state.key,
        environment=state.environment,
        grants=state.grants,
        task=progress.task,
        criteria=[criterion for criterion in progress.measured if criterion.check],
        hidden=state.origin.hidden,
        base=progress.base,
        snapshot=snapshot,
        series=f"{state.resumed}.{progress.forgiven}",
    )
    occasion = f"round {progress.latest.number}" if snapshot else "the baseline"
    results = (await run.act(MEASURE, order, f"Checks of {progress.task.id}, {occasion}")).results
    for criterion, result in results.items():
        already = f" Already failing: {listing(result.failing, 100)}" if len(result.failing) > 5 else ""
        kind: EventKind = "failure" if snapshot and not result.passed else "step"
        verdict = "pass" if result.passed else "FAIL"
        run.log(f"Check {criterion}, {occasion}: {verdict}, {result.summary}.{already}", kind)
    return results


async def inspect(run: Run) -> Inspected:
    order = Inspect(run=run.state.key, baseline=run.state.origin, snapshot=run.state.head)
    return await run.act(INSPECT, order, "Compare the work with the folder")
