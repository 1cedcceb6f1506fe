"""The `Backlog` workflow: many jobs, a few at a time, until each has ended or waits for a person."""

from typing import Any, Literal

from temporalio import workflow

from loopwright.domain.backlog.activity_types import (
    HOLD_JOBS,
    LIST_JOBS,
    RELEASE_JOBS,
    START_JOBS,
    SUM_UP,
    HoldJobsInput,
    StartJobsInput,
)
from loopwright.domain.backlog.membership import Membership
from loopwright.domain.backlog.stages import Shortage
from loopwright.domain.backlog.state import BacklogState
from loopwright.domain.core.activity_types import ForRun
from loopwright.domain.core.job import NEEDED_ROLES
from loopwright.domain.core.status import Status
from loopwright.domain.text.strings import counted
from workflows.runtime.base import RunWorkflow
from workflows.runtime.checkpoints import execute
from workflows.runtime.endings import Ending
from workflows.runtime.run import Run
from workflows.steps.preparing import confirm_models

SAVES = 10  # while it works. Each writes out every job, so one for each job would take quadratic time.
SHORTAGES: dict[Shortage | None, str] = {
    "usd": " Its budget ran out.",
    "minutes": " Its minutes ran out.",
    "schedule": " Its next scheduled run takes over.",
}


@workflow.defn
class Backlog(RunWorkflow[BacklogState]):
    kind = "backlog"
    state_type = BacklogState

    @workflow.run
    async def run(self, *arguments: Any) -> Status:
        return await self.execute(arguments)

    async def method(self, run: Run[BacklogState]) -> None:
        state, this = run.state, ForRun(run=run.state.key)
        state.schedule = state.schedule or run.schedule
        if state.listed is None:
            await confirm_models(run, NEEDED_ROLES["backlog"])  # one gate for a bad key, not one for each job
            listed = await run.activity(LIST_JOBS, this, "List the jobs")
            state.listed, state.begun = listed.count, listed.begun
        state.until = await run.deadline()
        await run.enter(
            "backlog", f"{counted(state.listed, 'job')}, up to {state.terms.limits.jobs} at once."
        )
        shortage = await _work_through(run, state.listed)
        results = await run.activity(SUM_UP, this, "Sum up the results")
        await run.save(documents=False)  # which brings the spend up to date
        summary = f"{results.summary} Spent {Status.of(state).spending}.{SHORTAGES.get(shortage, '')}"
        raise Ending("accepted" if results.has_all_passed else "partial", summary)

    async def reconfirm(self, run: Run[BacklogState]) -> None:
        run.state.holds_jobs = True  # `pause` and `cancel` reach its jobs also while it is stopped
        await super().reconfirm(run)

    async def when_cancelled(self, run: Run[BacklogState]) -> None:
        """Its schedule cancels it if the machine slept through `until`, and then its jobs go on."""
        state = run.state
        if state.listed and not (state.until and workflow.now() >= state.until):
            state.paused = True  # in the store too, so that a start that is in flight gives out no place
            await _hold(run, "cancel")
            state.paused = False


async def _work_through(run: Run[BacklogState], listed: int) -> Shortage | None:
    state = run.state
    while True:
        if state.paused:
            await _hold(run, "pause")
        if state.holds_jobs:
            await run.activity(RELEASE_JOBS, ForRun(run=state.key), "Let the jobs go on")
            state.holds_jobs = False
            continue
        request = StartJobsInput(
            run=state.key,
            backlog=_membership(state),
            begun=state.begun,
            until=state.until,
            roster=state.roster,
        )
        started = await run.activity(START_JOBS, request, "Start jobs as places come free")
        before, state.begun = state.begun, started.begun
        if started.is_over and not state.paused:  # a `pause` in its last moment must still reach the jobs
            return started.shortage
        if listed and before * SAVES // listed < state.begun * SAVES // listed:
            await run.save()


async def _hold(run: Run[BacklogState], action: Literal["pause", "cancel"]) -> None:
    state = run.state
    state.holds_jobs = True
    await run.save(documents=False)
    request = HoldJobsInput(run=state.key, action=action, backlog=_membership(state), roster=state.roster)
    with run.in_one_history():
        await execute(HOLD_JOBS, request, f"{action.capitalize()} the jobs at work")


def _membership(state: BacklogState) -> Membership:
    terms = state.terms
    return Membership(
        key=state.key, id=state.id, places=terms.limits.jobs, allow=terms.allow, schedule=state.schedule
    )
