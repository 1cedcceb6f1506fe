"""Work meets a folder that has changed since the run read it."""

from temporalio.exceptions import ActivityError, ApplicationError

from loopwright.domain.contracts import (
    BAD_INPUT,
    CAPTURE,
    COMBINE,
    INSPECT,
    MERGE,
    PREPARE,
    Combination,
    Delivered,
    ForRun,
    Inspect,
    Merge,
    Prepare,
    Prepared,
)
from loopwright.domain.permissions import Permission, Petition
from loopwright.domain.plan import WHOLE
from loopwright.domain.rounds import Progress, failed
from loopwright.domain.state import Baseline
from loopwright.domain.text import listing
from workflows.checking import measure_merged, try_as_baseline
from workflows.run import Run


async def combine(run: Run, whole: Progress) -> Combination | Delivered:
    """What may be written into the folder as it is now, or else the refusal."""
    state = run.state
    await run.save(documents=False)
    order = Inspect(run=state.key, baseline=state.origin, snapshot=whole.head)
    combined = await run.act(COMBINE, order, "Merge the work with the folder")
    if not (combination := combined.combination):
        return Delivered(refusal=combined.refusal)
    if combination.is_proven:
        return combination
    await run.enter("deliver", "The folder has changed. Checking the merged result.")
    prepared = Prepared(environment=state.environment)
    if combination.needs_set_up:
        prepared = await _set_up_anew(run, state.origin.model_copy(update={"snapshot": combination.folder}))
    if prepared.failure:
        return Delivered(refusal=prepared.failure)
    if failures := failed(await measure_merged(run, whole, combination, prepared.environment)):
        named = listing(f"{name} ({result.summary})" for name, result in failures.items())
        reason = f"Merged with your folder as it is now, the work fails the check {named}."
        return Delivered(refusal=reason, failures=failures)
    return combination


async def update(run: Run, whole: Progress) -> Delivered | None:
    """Makes the folder as it is now the baseline, and has the work proved on that. Returns any refusal."""
    state = run.state
    await run.enter("prepare", "Reading the folder again, to prove the work on it.")
    try:
        baseline = await run.act(CAPTURE, ForRun(run=state.key), "Read the folder again")
        if (prepared := await _set_up_anew(run, baseline)).failure:
            return Delivered(refusal=prepared.failure)
        await try_as_baseline(run, whole, baseline, prepared.environment)
    except ActivityError as error:
        if isinstance(error.cause, ApplicationError) and error.cause.type == BAD_INPUT:
            return Delivered(refusal=error.cause.message)
        raise
    order = Merge(run=state.key, base=whole.base, ours=baseline.snapshot, theirs=whole.head)
    merged = await run.act(MERGE, order, "Merge the work with the folder")
    comparison = Inspect(run=state.key, baseline=baseline, snapshot=merged.snapshot)
    diffstat = (await run.act(INSPECT, comparison, "Compare the work with the folder")).diffstat
    state.baseline, state.environment = baseline, prepared.environment
    assert whole.work
    summary = "The work, merged with the changed folder."
    work = whole.work.model_copy(
        update={"snapshot": merged.snapshot, "diffstat": diffstat, "summary": summary, "impossible": False}
    )
    whole.move_to(baseline.snapshot, work, merged.conflicts)
    for model in state.roster.values():  # what the maker has read is out of date
        state.conversations.pop(f"maker of {WHOLE} {model}", None)
    return None


async def _set_up_anew(run: Run, baseline: Baseline) -> Prepared:
    """The job's set-up on the changed folder, and on top of it each install that the person has approved."""
    approved = [
        Permission(action="dependency", reason="Approved", command=each) for each in run.state.grants.installs
    ]
    prepared = Prepared()
    for install in (None, *(Petition(permission=each) for each in approved)):
        order = Prepare(
            run=run.state.key, baseline=baseline, environment=prepared.environment, install=install
        )
        if (prepared := await run.act(PREPARE, order, "Set up the changed folder")).failure:
            return Prepared(failure=f"The set-up failed on your folder as it is now: {prepared.failure}")
    return prepared
