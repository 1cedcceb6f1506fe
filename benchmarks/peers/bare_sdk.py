"""Anthropic's SDK in a plain loop that saves nothing."""

import asyncio

from anthropic import AsyncAnthropic, beta_tool

from benchmarks.peers.common import MODEL, SYSTEM, TOOLS, take_orders

client = AsyncAnthropic()
tools = {tool.__name__: tool for tool in TOOLS}
setup = {"model": MODEL.partition(":")[2], "system": SYSTEM, "max_tokens": 12_000}
setup["tools"] = [beta_tool(tool).to_dict() for tool in TOOLS]


async def converse(name: str, prompts: list[str]) -> None:
    messages = []
    for content in prompts:
        while content:
            messages.append({"role": "user", "content": content})
            reply = await client.messages.create(messages=messages, **setup)
            messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
            content = [
                {"type": "tool_result", "tool_use_id": block.id, "content": tools[block.name](**block.input)}
                for block in reply.content
                if block.type == "tool_use"
            ]


if __name__ == "__main__":
    asyncio.run(take_orders(converse))
