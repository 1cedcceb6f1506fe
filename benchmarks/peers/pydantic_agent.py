"""pydantic-ai through its own Temporal integration: one workflow a conversation."""

import asyncio
import os

from temporalio import workflow

with workflow.unsafe.imports_passed_through():
    from pydantic_ai import UsageLimits
    from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, PydanticAIWorkflow
    from temporalio.client import Client
    from temporalio.worker import Worker

    from benchmarks.peers.common import take_orders
    from benchmarks.peers.pydantic_setup import agent


@workflow.defn
class Conversation(PydanticAIWorkflow):
    __pydantic_ai_agents__ = (agent,)

    @workflow.run
    async def run(self, prompts: list[str]) -> None:
        history, unlimited = [], UsageLimits(request_limit=None)  # the default stops at 50 turns
        for prompt in prompts:
            result = await agent.run(prompt, message_history=history, usage_limits=unlimited)
            history = result.all_messages()


async def main() -> None:
    client = await Client.connect(os.environ["PEER_TEMPORAL"], plugins=[PydanticAIPlugin()])
    queue = f"pydantic-ai-{os.getpid()}"
    async with Worker(client, task_queue=queue, workflows=[Conversation]):
        await take_orders(
            lambda name, prompts: client.execute_workflow(
                Conversation.run, prompts, id=name, task_queue=queue
            )
        )


if __name__ == "__main__":
    asyncio.run(main())
