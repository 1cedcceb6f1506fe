"""The engine runs the checks itself, on a clean copy, with protected files as the baseline has them."""

import asyncio
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from activities.proof.diagnosing import diagnose
from activities.proof.test_results import check_snapshot
from activities.proof.versions import Versions, moved, tests_edited_since
from activities.runtime.attempts import this_attempt
from activities.runtime.context import Resources, RunContext
from activities.runtime.registry import implements
from activities.workspace.shell import Shell
from activities.workspace.workspaces import workspace_name
from loopwright.domain.core.activity_types import RUN_CHECKS, MarkHunksInput, RunChecksInput, RunChecksResult
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import JobCriterion
from loopwright.domain.mission.plan import WHOLE
from loopwright.domain.proof import checks, early_exits
from loopwright.domain.proof.checks import CheckRun
from loopwright.domain.proof.rounds import Result, Results, Snapshot
from loopwright.domain.text.strings import abridge, digest, fingerprint, last_lines, listing, shorten
from loopwright.store import fences, texts

EXCERPT = 1_000
PASSED = "passed"  # the occasion of the run on which the work passed as it was submitted
MOST_NAMED, MOST_NAMED_IN_ALL = 100, 2_000  # tests that fail at the baseline, by one check and by all


@implements(RUN_CHECKS)
async def run_checks(resources: Resources, request: RunChecksInput) -> RunChecksResult:
    run = await resources.for_run(request.run)
    environment = await run.environment(request.environment)
    name, first = workspace_name("checks", request.task.id), request.snapshot or request.base
    async with run.workspaces.use(name, first, purpose="checks", environment=environment) as workspace:
        runner = CheckRunner(run, request, Shell(run, workspace))
        criteria = [criterion for criterion in request.criteria if criterion.check]
        if request.snapshot is None:
            # The agents' first copies are made meanwhile, so that no round has to wait for them.
            users = ("maker", "verifier") if request.has_maker_next else ("verifier",)
            names = [workspace_name(user, request.task.id) for user in users]
            async with run.workspaces.preparing(names, request.base, environment):
                return RunChecksResult(results={each.id: await runner.baseline(each) for each in criteria})
        versions = await asyncio.to_thread(
            Versions.of, run, request.task, request.criteria, request.grants, request.base, request.snapshot
        )
        # Criteria that share a command are measured once.
        by_check = {runner.identity(each): each for each in criteria}
        results = {check: await runner.round(each, versions) for check, each in by_check.items()}
        by_id = {each.id: results[runner.identity(each)] for each in criteria}
        for work, names in request.proved_on.items():
            if passing := [each for each in criteria if each.id in names and by_id[each.id].passed]:
                by_id |= await runner.failures_under_tests_of(work, passing, request.snapshot)
        return RunChecksResult(results=by_id)


def memo_of(
    key: str, request: RunChecksInput | MarkHunksInput, criterion: JobCriterion, *occasion: object
) -> str:
    """The name under which one run of a check is remembered."""
    how = (
        criterion.check,
        criterion.report,
        request.hidden.get(criterion.id),
        request.environment,
        bool(criterion.tolerate),  # such a check goes on past its first failure
    )
    return f"check:{digest(key, *how, *occasion)}"


@dataclass(frozen=True)
class CheckRunner:
    run: RunContext
    request: RunChecksInput
    shell: Shell

    def identity(self, criterion: JobCriterion) -> str:
        return digest(
            criterion.check,
            criterion.report,
            self.request.hidden.get(criterion.id),
            self._tolerant(criterion).tolerate,
        )

    async def baseline(self, criterion: JobCriterion) -> Result:
        run = await self._once(criterion, self.request.base)
        obstacle, mounted = await self._obstacle(criterion, run), self.shell.workspace.mounted
        # A later task's baseline holds makers' work, and a planned check may need what a task will make.
        is_untouched = not mounted or mounted.environment.baseline in ("", self.request.base)
        is_the_persons = any(
            (each.id, each.check) == (criterion.id, criterion.check) for each in self.run.job.criteria
        )
        if obstacle and is_untouched and is_the_persons:
            await self.run.own_rows.write(  # so that `resume` tries it again
                texts.remember, self._memo(criterion, self.request.base), "", self.run.key
            )
            raise BadInput(f"The check `{criterion.check}` cannot run: {obstacle}.\n{last_lines(run.output)}")
        faults = checks.faults(run, criterion, run)
        faults += [f"it cannot run yet, since {obstacle}"] if obstacle and not criterion.hidden else []
        result = await self._result(criterion, run, run, faults)
        named = run.failures[: min(MOST_NAMED, MOST_NAMED_IN_ALL // len(self.request.criteria))]
        return result.model_copy(
            update={"failing": [shorten(test, 200) for test in named], "seconds": run.seconds}
        )

    async def round(self, criterion: JobCriterion, versions: Versions) -> Result:
        criterion = self._tolerant(criterion)
        before = await self._once(criterion, self.request.base)
        run = await self._run(criterion, versions.judged)
        if before.found_no_tests and run.found_no_tests:  # so the maker's tests can undermine none
            versions = await asyncio.to_thread(versions.with_makers_tests)
            run = await self._run(criterion, versions.judged)
        expected = await self._expectation(criterion, before, versions, run)
        may_skip = not checks.new_skips(run, expected) or await asyncio.to_thread(
            versions.tests_skip_by_themselves
        )
        faults = checks.faults(run, criterion, expected, may_skip=may_skip)
        earlier = await self._first_on_this_snapshot(criterion, versions.judged, run)
        if versions.judged == self.request.base and not run.agrees_with(before):
            earlier = before
        remark = versions.remark
        if faults and remark:
            remark += " If the task needs them changed, ask for permission with the action `tests`."
            if versions.edited:
                submitted = await self._run(criterion, versions.submitted)
                if not checks.faults(submitted, criterion, expected):
                    files = listing(versions.edited, 10)
                    faults.append(f"it passes only with the work's changes to {files}, which take permission")
                elif run.tests is None and fingerprint(submitted.output) == fingerprint(run.output):
                    remark = ""  # such as a linter, to which those files make no difference
        faults = faults or await self._early_exits(criterion, versions, expected, run)
        own = run  # with the maker's tests, so it is the one to show if both pass
        if not faults and versions.submitted != versions.judged:
            own = await self._run(criterion, versions.submitted)
            if own_faults := checks.faults(own, criterion, checks.without_renamed(expected, own)):
                faults = [f"in the maker's own version of the tests, {fault}" for fault in own_faults]
                return await self._result(criterion, own, expected, faults, remark * (own.tests is not None))
        elif run.agrees_with(earlier) and not run.agrees_with(before):
            earlier = await self._run(criterion, versions.judged)  # a change must show twice to be believed
        if not run.agrees_with(earlier):
            return await self._flaky(criterion, run, earlier, expected)
        if (
            faults
            and await self._obstacle(criterion, before)
            and (obstacle := await self._obstacle(criterion, run))
        ):
            cause = "it cannot run" if criterion.hidden else f"it cannot run, since {obstacle}"
            result = await self._result(criterion, run, expected, [cause], remark)
            return result.model_copy(update={"obstacle": True})
        if faults:
            return await self._result(criterion, run, expected, faults, remark)
        memo = self._memo(criterion, versions.submitted, PASSED)
        await self._remembered(memo, criterion, versions.submitted, own.model_copy(update={"output": ""}))
        remark = f"{remark} That run passed too: {checks.counts(run)}." if remark and run.tests else ""
        return await self._result(criterion, own, expected, [], remark)

    async def failures_under_tests_of(
        self, work: Snapshot, criteria: list[JobCriterion], snapshot: Snapshot
    ) -> Results:
        """Runs these checks with a task's work as their baseline, if its tests have been edited since."""
        base = self.request.base
        work = await asyncio.to_thread(moved, self.run.snapshots, work, self.request.first_base or base, base)
        edited = await asyncio.to_thread(tests_edited_since, self.run, criteria, base, work, snapshot)
        if not edited:
            return {}
        request = self.request.model_copy(update={"base": work})
        versions = await asyncio.to_thread(
            Versions.of, self.run, request.task, criteria, request.grants, work, snapshot
        )
        results = {each.id: await replace(self, request=request).round(each, versions) for each in criteria}
        under = f"with {listing(edited, 10)} as an earlier task left it"
        return {
            name: each.model_copy(update={"summary": f"{under}, {each.summary}", "only_old_failures": False})
            for name, each in results.items()
            if not each.passed
        }

    async def _obstacle(self, criterion: JobCriterion, run: CheckRun) -> str | None:
        mounted = self.shell.workspace.mounted
        environment = mounted.environment if mounted else None
        return await asyncio.to_thread(diagnose, self.run, environment, self.request.base, criterion, run)

    async def _expectation(
        self, criterion: JobCriterion, before: CheckRun, versions: Versions, run: CheckRun
    ) -> CheckRun:
        reference = versions.reference
        first = await self._once(criterion, reference)
        expected = checks.expectation(before, first, await asyncio.to_thread(versions.rewritten_tests))
        expected = checks.following_moves(expected, run, versions.moves)
        if self.request.grants.source_tests and not criterion.hidden:  # a report names those that go
            changed = versions.snapshots.changes(versions.base, versions.submitted)
            expected = checks.without_removed(expected, run, changed)
        if not (expected.absent_from(run) and run.absent_from(expected)):
            return expected
        # Some ids have given way to others. That is innocent only if it also happens without the maker.
        second = await self._remembered(self._memo(criterion, reference, "again"), criterion, reference)
        return checks.without_varying_ids(expected, first, second)

    async def _early_exits(
        self, criterion: JobCriterion, versions: Versions, expected: CheckRun, run: CheckRun
    ) -> list[str]:
        # The runners of other languages say so themselves if they are cut short.
        suffixes = early_exits.COMPILED + early_exits.SCRIPTS * (run.tests is None)
        snapshot, paths = await asyncio.to_thread(versions.with_failing_exits, self.run.job.goal, suffixes)
        if not paths or not checks.faults(await self._run(criterion, snapshot), criterion, expected):
            return []
        return [
            f"it passes only because the work ends a test program early, by an exit in {listing(paths, 5)}"
        ]

    def _is_guard(self, criterion: JobCriterion) -> bool:
        """Another task's check. Each later task runs it too, so its output is shown only if it fails."""
        task = self.request.task
        return task.id != WHOLE and all(each.id != criterion.id for each in task.criteria)

    def _tolerant(self, criterion: JobCriterion) -> JobCriterion:
        granted = criterion.id in self.request.grants.tolerated
        return criterion.model_copy(update={"tolerate": "baseline"}) if granted else criterion

    async def _run(self, criterion: JobCriterion, snapshot: Snapshot) -> CheckRun:
        began = time.monotonic()
        run = await check_snapshot(self.shell, criterion, snapshot, self.request.hidden.get(criterion.id))
        return run.model_copy(update={"seconds": round(time.monotonic() - began, 1)})

    def _memo(self, criterion: JobCriterion, *occasion: object) -> str:
        return memo_of(self.run.key, self.request, criterion, *occasion)

    async def _once(self, criterion: JobCriterion, snapshot: Snapshot) -> CheckRun:
        return await self._remembered(self._memo(criterion, snapshot), criterion, snapshot)

    async def _first_on_this_snapshot(
        self, criterion: JobCriterion, snapshot: Snapshot, run: CheckRun
    ) -> CheckRun:
        return await self._remembered(
            self._memo(criterion, snapshot, self.request.series, criterion.tolerate), criterion, snapshot, run
        )

    async def _remembered(
        self, memo: str, criterion: JobCriterion, snapshot: Snapshot, run: CheckRun | None = None
    ) -> CheckRun:
        if saved := await self.run.store.read(texts.recall, memo):
            return CheckRun.model_validate_json(saved)
        run = run or await self._run(criterion, snapshot)
        attempt, value = this_attempt(self.run.key), run.model_dump_json()

        def remember(db: Connection) -> None:
            fences.take(db, attempt)  # a superseded attempt ran in a folder that was taken from it
            texts.remember(db, memo, value, self.run.key)

        await self.run.own_rows.write(remember)
        return run

    async def _flaky(
        self, criterion: JobCriterion, one: CheckRun, other: CheckRun, expected: CheckRun
    ) -> Result:
        worse = max(one, other, key=lambda run: (run.exit_code != 0, len(run.failures)))
        unsteady = one.disputed(other) or one.absent_from(other) + other.absent_from(one)
        unsteady = [] if criterion.hidden else unsteady
        fault = (
            f"flaky: two runs on one snapshot disagree{f' about {listing(unsteady, 5)}' if unsteady else ''}"
        )
        result = await self._result(criterion, worse, expected, [fault])
        return result.model_copy(update={"flaky": True, "only_old_failures": False})

    async def _result(
        self, criterion: JobCriterion, run: CheckRun, expected: CheckRun, faults: list[str], remark: str = ""
    ) -> Result:
        summary = "; ".join(faults) or checks.describe(run)
        if criterion.hidden:
            # Test parameters and output would give away what the hidden files hold.
            summary = checks.without_giving_away(run, faults)
            evidence = "This check is hidden, so its output is withheld."
        else:
            evidence = f"$ {criterion.check}\n{run.output}"
        lenient = criterion.model_copy(update={"tolerate": "baseline"})
        return Result(
            passed=not faults,
            judge="check",
            summary=summary,
            excerpt="" if self._is_guard(criterion) and not faults else abridge(run.output.strip(), EXCERPT),
            evidence=await self.run.store_text(evidence.rstrip()),
            remark=remark.strip(),
            tally=checks.tally(run, criterion, expected),
            fingerprint=fingerprint(f"{run.exit_code} {run.output}"),
            only_old_failures=bool(faults) and not checks.faults(run, lenient, expected),
            removed_tests=expected.removed_tests,
        )
