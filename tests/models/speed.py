"""Turns a second through each adapter, with nothing saved: `python -m tests.models.speed`."""

import asyncio
import multiprocessing
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from activities.models.catalog import Catalog
from activities.models.types import Message, ToolResult
from console.demo.provider import ScriptedProvider, call
from loopwright.settings import Settings
from tests.models.conftest import MODELS, SETTINGS, Conversation

AGENTS, TURNS, RESULT_BYTES = 20, 30, 4096


def serve(pipe):
    with ScriptedProvider(lambda seen: call("read", path="notes.txt")) as provider:
        pipe.send(provider.environment())
        pipe.recv()


async def converse(catalog, model, agent, turns):
    talk = Conversation(catalog, None, model, [Message(text=f"You are agent {agent}.")])
    for turn in range(turns):
        reply = await talk.send()
        catalog.cost(model, reply.usage)
        talk.turns += [reply, ToolResult(call_id=reply.calls[0].id, text=f"{turn:3}\n" * (RESULT_BYTES // 4))]


async def measure(home):
    catalog = Catalog(Settings.load(home))
    for api, model in MODELS.items():
        await converse(catalog, model, "warm-up", 1)
        began = time.perf_counter()
        await asyncio.gather(*(converse(catalog, model, agent, TURNS) for agent in range(AGENTS)))
        print(f"{api}: {AGENTS * TURNS / (time.perf_counter() - began):.0f} turns/s")
    await catalog.aclose()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    os.environ.update(ours.recv())
    with TemporaryDirectory() as home:
        Path(home, "settings.toml").write_text(SETTINGS.format(url=os.environ["ANTHROPIC_BASE_URL"]))
        asyncio.run(measure(Path(home)))
