import asyncio
from uuid import uuid4

from temporalio import workflow
from temporalio.worker import Worker

from workflows.runtime.waiting import wait_at_most


@workflow.defn(sandboxed=False)
class CancelsAsTheWaitEnds:
    """As a run does when the answer at its gate is what makes its history too long."""

    @workflow.run
    async def run(self) -> bool:
        answered = asyncio.Event()
        waiting = asyncio.create_task(wait_at_most(3600, answered.is_set))
        asyncio.get_running_loop().call_soon(answered.set)
        await workflow.wait_condition(answered.is_set)
        waiting.cancel()
        await workflow.wait_condition(waiting.done)
        return waiting.cancelled()


def test_a_timed_wait_obeys_a_cancellation_that_comes_as_it_ends(stack):
    async def is_obeyed(name):
        async with Worker(stack._client, task_queue=name, workflows=[CancelsAsTheWaitEnds]):
            return await stack._client.execute_workflow(CancelsAsTheWaitEnds.run, id=name, task_queue=name)

    assert stack.call(is_obeyed(uuid4().hex))
