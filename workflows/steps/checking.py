"""Measuring the work: the contract's audit, the checks, and the comparison with the person's folder."""

from loopwright.domain.core.activity_types import (
    AUDIT,
    INSPECT,
    RUN_CHECKS,
    AuditInput,
    EventKind,
    FolderMerge,
    InspectInput,
    InspectResult,
    RunChecksInput,
)
from loopwright.domain.core.state import Baseline
from loopwright.domain.mission.plan import mention, prefix, title
from loopwright.domain.mission.state import tried_in_planning
from loopwright.domain.mission.tasks import first_base, parts_in, proved_on
from loopwright.domain.proof.breaches import Breach, described
from loopwright.domain.proof.checks import check_title
from loopwright.domain.proof.rounds import Progress, Result, Results, Snapshot, failed
from loopwright.domain.proof.state import LoopState, tasks_of
from loopwright.domain.text.strings import Ref, last_lines, listing
from workflows.runtime.run import Run


async def audit(run: Run[LoopState], progress: Progress) -> list[Breach]:
    state = run.state
    request = AuditInput(
        run=state.key,
        grants=state.grants,
        task=progress.task,
        base=progress.base,
        snapshot=progress.head,
        dossiers=state.web_dossiers,
        parts=parts_in(state, progress),
        is_merged=progress.seed is not None,
    )
    breaches = (
        await run.activity(AUDIT, request, f"Hold {mention(progress.task.id)} to its contract")
    ).breaches
    if breaches:
        run.log(f"{title(progress.task.id)} breaks its contract. {described(breaches)}", "failure")
    return breaches


async def run_checks(run: Run, progress: Progress, snapshot: Snapshot | None) -> Results:
    """None for `snapshot` measures the task's baseline."""
    occasion = f"round {progress.latest.number}" if snapshot else "the baseline"
    request = _checks_input(run, progress, snapshot)
    if snapshot:
        earlier = {"proved_on": proved_on(run.state, progress), "first_base": first_base(run.state)}
        request = request.model_copy(update=earlier)
    elif progress.task.id in tasks_of(run.state) and progress.latest.work is None:
        request = request.model_copy(update={"has_maker_next": True})
    return await _measure(run, request, occasion)


async def run_checks_on_merge(
    run: Run, whole: Progress, combination: FolderMerge, environment: Ref | None
) -> Results:
    """The folder stands in for the baseline, so that the tests count as the person has them now."""
    request, overridden = _checks_input(run, whole, combination.merged), failed(whole.latest.checks or {})
    terms = {
        "environment": environment,
        "base": combination.folder,
        "criteria": [each for each in request.criteria if each.id not in overridden],
        "grants": request.grants.model_copy(
            update={"tests": dict.fromkeys(request.grants.tests, request.snapshot)}
        ),
        "series": f"{request.series}.{len(run.state.answers)}",  # each approval gets a fresh try
    }
    return await _measure(run, request.model_copy(update=terms), "merged with the folder")


async def try_as_baseline(run: Run, whole: Progress, baseline: Baseline, environment: Ref | None) -> None:
    """Fails if a check cannot run there. The results are remembered, so the loop does not run them again."""
    terms = {"environment": environment, "base": baseline.snapshot, "hidden": baseline.hidden}
    if (request := _checks_input(run, whole, None).model_copy(update=terms)).criteria:
        await run.activity(RUN_CHECKS, request, "Checks of the changed folder")


def _checks_input(run: Run, progress: Progress, snapshot: Snapshot | None) -> RunChecksInput:
    state = run.state
    return RunChecksInput(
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


async def _measure(run: Run, request: RunChecksInput, occasion: str) -> Results:
    if not request.criteria:
        return {}
    summary = f"Checks of {mention(request.task.id)}, {occasion}"
    results = (await run.activity(RUN_CHECKS, request, summary)).results
    earlier, unchanged = [] if request.snapshot else tried_in_planning(run.state), []
    for criterion, result in results.items():
        words = _in_words(result)
        if any(criterion in each and _in_words(each[criterion]) == words for each in earlier):
            unchanged.append(f"`{criterion}`")
        else:
            kind: EventKind = "failure" if request.snapshot and not result.passed else "step"
            run.log(f"{prefix(request.task.id)}{check_title(criterion)}, {occasion}: {words}", kind)
    if unchanged:
        run.log(f"{prefix(request.task.id)}The baseline is as in planning for {listing(unchanged)}.")
    return results


def _in_words(result: Result) -> str:
    already = f" Already failing: {listing(result.failing, 100)}" if len(result.failing) > 5 else ""
    # Without tests to name, only the output says why it fails.
    has_names = result.tally and result.tally.collected
    ending = "" if result.passed or has_names else f"\n{last_lines(result.excerpt, 8)}".rstrip()
    return f"{'pass' if result.passed else 'FAIL'}, {result.summary}.{already}{ending}"


async def inspect(run: Run) -> InspectResult:
    request = InspectInput(run=run.state.key, baseline=run.state.origin, snapshot=run.state.head)
    return await run.activity(INSPECT, request, "Compare the work with the folder")
