"""What every peer shares: the tools, and taking orders from the harness, one JSON object a line."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

MODEL = os.environ["PEER_MODEL"]  # provider:name
CACHING = bool(os.environ["PEER_CACHING"])
TIER = {"service_tier": "flex"} if os.environ["PEER_FLEX"] else {}
SYSTEM = "You are a careful software engineer. Use the tools, then give your result."


def read_file(path: str) -> str:
    """Read a text file."""
    return Path(path).read_text().removesuffix("\n")


def write_file(path: str, content: str) -> str:
    """Create or replace a file."""
    Path(path).write_text(content)
    return f"Wrote {path}."


def run(command: str) -> str:
    """Run a shell command."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return f"Exit code {done.returncode}.\n{done.stdout}{done.stderr}"


TOOLS = [globals()[name] for name in os.environ["PEER_TOOLS"].split()]


@dataclass
class Order:
    folder: str
    conversations: dict[str, list[str]]  # what the user says in each, by its id; all run at once


async def take_orders(converse: Callable[[str, list[str]], Awaitable[object]]) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries print too
    while line := await asyncio.to_thread(sys.stdin.readline):
        order = Order(**json.loads(line))
        os.chdir(order.folder)
        talks = (converse(name, prompts) for name, prompts in order.conversations.items())
        ends = await asyncio.gather(*talks, return_exceptions=True)
        errors = [f"{end!r} {end.__cause__ or ''}" for end in ends if isinstance(end, BaseException)]
        print(json.dumps(errors), file=answers, flush=True)
