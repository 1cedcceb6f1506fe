"""LangGraph's prebuilt agent, with a checkpoint in SQLite before each next step."""

import asyncio
import os

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from benchmarks.peers.common import CACHING, MODEL, SYSTEM, TIER, TOOLS, take_orders


async def main() -> None:
    async with AsyncSqliteSaver.from_conn_string(os.environ["PEER_DATABASE"]) as saver:
        middleware = [AnthropicPromptCachingMiddleware()] if CACHING else []
        model = init_chat_model(MODEL, **TIER)
        agent = create_agent(model, TOOLS, system_prompt=SYSTEM, checkpointer=saver, middleware=middleware)

        async def converse(name: str, prompts: list[str]) -> None:
            thread = {"configurable": {"thread_id": name}}
            for prompt in prompts:
                await agent.ainvoke({"messages": [("user", prompt)]}, thread, durability="sync")

        await take_orders(converse)


if __name__ == "__main__":
    asyncio.run(main())
