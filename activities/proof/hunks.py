"""Undoing each hunk of the work in turn, to see whether the checks notice. The marks block nothing."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import NamedTuple

from pydantic import TypeAdapter

from activities.proof.checks import PASSED, memo_of
from activities.proof.test_results import check_snapshot
from activities.runtime.context import Resources, RunContext
from activities.runtime.failures import Expected, OutOfBudget
from activities.runtime.registry import implements
from activities.sandbox import NoSandbox
from activities.workspace.shell import Shell
from activities.workspace.snapshots import Snapshots
from activities.workspace.workspaces import workspace_name
from loopwright.domain.core.activity_types import MARK_HUNKS, MarkHunksInput, MarkHunksResult
from loopwright.domain.core.job import JobCriterion
from loopwright.domain.proof.checks import CheckRun
from loopwright.domain.proof.hunks import Edit, Hunk, Mark, edits_of_code
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import digest, listing
from loopwright.store import texts

# A check hangs if it takes this many times as long as on the whole work, and this many seconds more.
HANG_FACTOR, HANG_SECONDS = 3, 20

_HUNKS = TypeAdapter(list[Hunk])


@implements(MARK_HUNKS)
async def mark_hunks_activity(resources: Resources, request: MarkHunksInput) -> MarkHunksResult:
    try:
        return MarkHunksResult(hunks=await mark_hunks(await resources.for_run(request.run), request))
    except (NoSandbox, OSError) as error:  # which would otherwise open a `blocked` gate
        raise Expected(str(error), non_retryable=True) from None


async def mark_hunks(run: RunContext, request: MarkHunksInput) -> list[Hunk]:
    """Each mark is stored at once, so a caller may cancel this and then ask again with `only_known`."""
    limit = run.job.limits.hunk_seconds
    if not (seconds := run.settings.proof.hunk_seconds if limit is None else limit):
        return []
    edits = edits_of_code(await asyncio.to_thread(run.snapshots.diff, request.base, request.snapshot))
    if run.job.services:  # commands take turns at a service, so each trial would hold up the verifier
        return [_marked(each.hunk, "not tried", "the checks use a shared service") for each in edits]
    checks = [(each.check, each.report, request.hidden.get(each.id)) for each in request.criteria]
    memo = f"hunks:{digest(run.key, request.base, request.snapshot, request.environment, *checks)}"
    saved = await run.store.read(texts.recall, memo)
    known = _HUNKS.validate_json(saved) if saved else []
    hunks = {(each.path, each.header): each for each in (*(edit.hunk for edit in edits), *known)}
    untried = [edit for edit in edits if hunks[edit.hunk.path, edit.hunk.header] == edit.hunk]
    if untried and not request.only_known:
        with suppress(TimeoutError, OutOfBudget):
            async with asyncio.timeout(seconds), aclosing(_trials(run, request, untried)) as trials:
                async for hunk in trials:
                    hunks[hunk.path, hunk.header] = hunk
                    known.append(hunk)
                    await run.own_rows.write(texts.remember, memo, _HUNKS.dump_json(known).decode(), run.key)
    return list(hunks.values())


class Control(NamedTuple):
    """A check on the whole work. Only a difference from this is down to a hunk."""

    criterion: JobCriterion
    hidden: Snapshot | None
    run: CheckRun
    patience: float | None  # in seconds. Trials that run alone are ended too soon to hang.


async def _control(
    run: RunContext, request: MarkHunksInput, shell: Shell, criterion: JobCriterion
) -> Control:
    """Beside a verifier it is run again, under the trials' conditions. Otherwise the round's run will do."""
    hidden, memo = (
        request.hidden.get(criterion.id),
        memo_of(run.key, request, criterion, request.snapshot, PASSED),
    )
    if request.is_alone and (saved := await run.store.read(texts.recall, memo)):
        return Control(criterion, hidden, CheckRun.model_validate_json(saved), None)
    async with run.turn_at_the_machine():
        started = time.monotonic()
        whole = await check_snapshot(shell, criterion, request.snapshot, hidden)
    return Control(criterion, hidden, whole, (time.monotonic() - started) * HANG_FACTOR + HANG_SECONDS)


async def _trials(run: RunContext, request: MarkHunksInput, edits: list[Edit]) -> AsyncGenerator[Hunk, None]:
    name, environment = workspace_name("hunks", request.task), await run.environment(request.environment)
    distinct = {(each.check, request.hidden.get(each.id)): each for each in reversed(request.criteria)}
    async with run.workspaces.use(name, request.snapshot, purpose=None, environment=environment) as copy:
        shell = Shell(run, copy)
        controls = [await _control(run, request, shell, each) for each in reversed(distinct.values())]
        is_steady = all(not each.run.exit_code or each.run.failures for each in controls)
        controls.sort(key=lambda each: each.run.tests is None)  # a failing test says more than a linter
        # Undoing a new file mostly just breaks the build, so those get the time that is left.
        for edit in sorted(edits, key=lambda each: each.old_path is None):
            undone = await asyncio.to_thread(without, edit, run.snapshots, request.base, request.snapshot)
            if not is_steady:
                hunk = _marked(edit.hunk, "not tried", "a check failed with nothing undone")
            elif not undone:
                hunk = _marked(edit.hunk, "not tried", "the file cannot be split into lines")
            else:
                hunk = await _trial(edit.hunk, undone, shell, controls)
            # A cancellation takes seconds to arrive, in which the run may have moved on and removed the copy.
            if not run.workspaces.is_current(copy):
                return
            yield hunk


def without(edit: Edit, snapshots: Snapshots, base: Snapshot, snapshot: Snapshot) -> Snapshot | None:
    """The work with this one hunk undone."""
    sides = [(base, edit.old_path), (snapshot, edit.new_path)]
    if any(path and path not in snapshots.files(side) for side, path in sides):
        return None  # the diff cannot spell its name
    if not (edit.old_path and edit.new_path):
        return snapshots.mix(snapshot, {edit.hunk.path: base})
    old, new = snapshots.contents([snapshots.files(side)[path or ""].split()[2] for side, path in sides])
    if b"\0" in old + new:  # such as UTF-16, where the diff's lines are not the bytes' lines
        return None
    return snapshots.with_files(snapshot, {edit.new_path: edit.undone(old, new)})


async def _trial(hunk: Hunk, undone: Snapshot, shell: Shell, controls: list[Control]) -> Hunk:
    result = _marked(hunk, "not guarded", "the checks pass without it")
    for criterion, hidden, whole, patience in controls:
        try:
            async with shell.project.turn_at_the_machine(), asyncio.timeout(patience):
                trial = await check_snapshot(shell, criterion, undone, hidden)
        except TimeoutError:
            return _marked(hunk, "guarded", f"check {criterion.id} hangs without it")
        if noticing := sorted(set(trial.named("failed")) - set(whole.failures)):
            witness = f"check {criterion.id}" if hidden else listing(noticing, 1)
            return _marked(
                hunk, "guarded", f"{witness} {'fails' if hidden or len(noticing) == 1 else 'fail'} without it"
            )
        is_broken = trial.exit_code not in (0, whole.exit_code) or len(trial.failures) > len(whole.failures)
        if is_broken and whole.tests is not None:
            unloaded = [] if hidden else sorted(set(trial.failures) - set(whole.failures))
            how = f"{listing(unloaded, 1)} cannot be loaded" if unloaded else f"check {criterion.id} breaks"
            why = f"without it {how}, so it is not known whether its behaviour is tested"
            result = _marked(hunk, "guarded", why).model_copy(update={"is_inconclusive": True})
        elif result.is_inconclusive:
            continue
        elif is_broken:
            return _marked(hunk, "guarded", f"check {criterion.id} fails without it")
        elif len(trial.tests or ()) < len(whole.tests or ()):
            result = _marked(hunk, "not tried", "undoing it also removes tests")
    return result


def _marked(hunk: Hunk, mark: Mark, why: str) -> Hunk:
    return hunk.model_copy(update={"mark": mark, "why": why})
