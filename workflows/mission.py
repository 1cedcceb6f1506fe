"""The `Mission` workflow: from a goal, through a plan and research, to proven work."""

from typing import Any

from temporalio import workflow

from loopwright.domain import plan_questions
from loopwright.domain.plan import WHOLE
from loopwright.domain.status import Status
from loopwright.domain.whole import light_whole_of, whole_of
from workflows.base import RunWorkflow
from workflows.checking import inspect
from workflows.delivering import prove_and_deliver
from workflows.planning import agree, choose_route, observe, research
from workflows.preparing import prepare
from workflows.run import Run
from workflows.tasks import carry_out


@workflow.defn
class Mission(RunWorkflow):
    kind = "mission"

    @workflow.run
    async def run(self, *arguments: Any) -> Status:
        return await self.conduct(arguments)

    async def method(self, run: Run) -> None:
        state = run.state
        await prepare(run)
        await observe(run)
        if await choose_route(run) != "full":
            await prove_and_deliver(run, state.tasks.setdefault(WHOLE, light_whole_of(state)))
        await research(run, await agree(run, 0, plan_questions.research))
        plan = await agree(run, 1, plan_questions.execute)
        if len(plan.tasks) > 1:
            await carry_out(run, plan)
        if WHOLE not in state.tasks:
            diffstat = (await inspect(run)).diffstat
            state.tasks[WHOLE] = whole_of(state, plan, diffstat)
        await prove_and_deliver(run, state.tasks[WHOLE])
