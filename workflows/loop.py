"""The `Loop` workflow: one goal, made and verified in rounds."""

from typing import Any

from temporalio import workflow

from loopwright.domain.plan import WHOLE, whole_task
from loopwright.domain.rounds import Progress
from loopwright.domain.status import Status
from workflows.base import RunWorkflow
from workflows.delivering import prove_and_deliver
from workflows.preparing import prepare
from workflows.run import Run


@workflow.defn
class Loop(RunWorkflow):
    kind = "loop"

    @workflow.run
    async def run(self, *arguments: Any) -> Status:
        return await self.conduct(arguments)

    async def method(self, run: Run) -> None:
        state = run.state
        await prepare(run)
        task = whole_task().model_copy(update={"browser": state.job.browser, "records": state.job.records})
        whole = Progress.start(task, state.job.criteria, state.origin.snapshot)
        await prove_and_deliver(run, state.tasks.setdefault(WHOLE, whole))
