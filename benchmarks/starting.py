"""Starting work in the terminal, the inbox and MCP, on a small repository and a large one.

The models answer at once and the check is trivial, so each time is the engine's own.
"""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.contenders import browser_at, engine, new_folder
from benchmarks.corpus import real_tree
from benchmarks.results import OURS, Options, Row
from tests.support.hosts import hosted
from tests.support.repos import BROKEN, CHECK, FIXED, write
from tests.support.scripts import ScriptedRoles, writes
from tests.support.stack import RunHandle, Stack

SMALL, LARGE = 10, 10_000
GOAL = "double() must double"


async def timings(stack: Stack, repo: Path, repeats: int) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(use: str) -> Iterator[None]:
        os.sync()  # writing out the last use's copies is not this one's work
        began = time.perf_counter()
        yield
        seconds[use].append(time.perf_counter() - began)

    def command(*words: str) -> dict:
        return stack.json(*words, "--check", CHECK, cwd=repo)

    async def gate_of(run_id: str) -> tuple[str, str]:
        return run_id, (await asyncio.to_thread(RunHandle(stack, run_id).gate, "deliver")).id

    with browser_at(stack) as browser:
        async with hosted(stack, repo) as (_, call):
            for _ in range(repeats):
                with timed("Trying the checks: terminal"):
                    command("check")
                with timed("A loop, up to its gate: terminal"):
                    run_and_gate = await gate_of(command("run", GOAL, "--detach")["id"])
                with timed("Approving its branch: terminal"):
                    stack.cli("approve", *run_and_gate)
                with timed("The same from a commit: terminal"):
                    await gate_of(command("run", GOAL, "--base", "HEAD", "--detach")["id"])
                with timed("A loop, up to its gate: inbox"):
                    sent = browser.post("/new", data={"goal": GOAL, "folder": str(repo), "checks": CHECK})
                    await gate_of(sent.headers["location"].rpartition("/")[2])
                with timed("A loop, up to its gate: MCP"):
                    await gate_of((await call("start", goal=GOAL, checks=[CHECK]))["id"])

                write(repo, {"calc.py": FIXED})
                with timed("Verifying an edit: terminal"):
                    command("verify", GOAL)
                with timed("Verifying an edit: MCP"):
                    standing = await call("verify", goal=GOAL, checks=[CHECK])
                    while standing["state"] == "running":
                        standing = await call("status", id=standing["id"], wait=45)
                assert standing["verdict"] == "passed", standing
                write(repo, {"calc.py": BROKEN})
    return seconds


def measure(options: Options) -> list[Row]:
    with engine() as stack:
        stack.provider.script = ScriptedRoles(maker=writes({"calc.py": FIXED}))
        small, large = (
            asyncio.run(timings(stack, real_tree(new_folder(stack), files), options.repeats))
            for files in (SMALL, LARGE)
        )
    return [
        Row(f"Seconds. {use}", {OURS: large[use]}, notes={OURS: f"and {median(small[use]):.2f} when small"})
        for use in sorted(large)
    ]
