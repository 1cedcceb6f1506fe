"""The inbox, `list` and `gates` among 1,000 waiting and 10,000 finished runs.

`python -m benchmarks.crowded_inbox`. The runs are copies of two real ones, each with a job of its own and 20
model calls. Temporal has a workflow for each waiting copy, on a queue that no worker serves.
"""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import httpx2
from sqlalchemy import Connection, insert, select

from loopwright.store import tables, texts
from loopwright.store.runs import attach
from tests.support.repos import BROKEN, FIXED, job, repository
from tests.support.scripts import Cast, writes
from tests.support.stack import Stack
from worker.client import connect

WAITING, FINISHED, CALLS, DIFF_FILES = 1_000, 10_000, 20, 5_000


def copy(db: Connection, key: str, name: str, count: int) -> None:
    run, shown, account, call = (
        db.execute(select(table).where(column == key)).first()._asdict()
        for table in (tables.runs, tables.publications, tables.accounts, tables.ledger)
        for column in [table.c.get("run", tables.runs.c.key)]
    )
    for number in range(count):
        new, started_at = f"{name}-{number}", run["started_at"] - number * 86_400 * 80 / count
        renamed = {
            part: shown[part].replace(run["id"], new).replace(key, new)
            for part in ("status", "charter", "state")
        }
        db.execute(insert(tables.runs), run | {"key": new, "id": new, "started_at": started_at})
        db.execute(insert(tables.publications), shown | renamed | {"run": new})
        db.execute(insert(tables.accounts), account | {"run": new, "identity": new})
        db.execute(insert(tables.ledger), [call | {"id": f"{new}/{n}", "run": new} for n in range(CALLS)])


async def crowd(stack: Stack, keys: tuple[str, str]) -> None:
    await stack.store.write(copy, keys[0], "waiting", WAITING)
    await stack.store.write(copy, keys[1], "finished", FINISHED)
    patch = "".join(
        f"diff --git a/{n}.py b/{n}.py\n@@ -0,0 +1,200 @@\n" + "+value = 'a line of ordinary length'\n" * 200
        for n in range(DIFF_FILES)
    )
    await stack.store.write(lambda db: attach(db, keys[0], {"diff": texts.put(db, patch)}))
    client = await connect(stack.settings)
    for first in range(0, WAITING, 20):
        names = (f"waiting-{number}" for number in range(first, first + 20))
        await asyncio.gather(*(client.start_workflow("Loop", id=name, task_queue="idle") for name in names))


def report(name: str, action: Callable[[], object]) -> None:
    taken, before = [], os.times()
    for _ in range(5):
        start = time.monotonic()
        action()
        taken.append(time.monotonic() - start)
    cpu = (sum(os.times()[2:4]) - sum(before[2:4])) / 5
    print(f"{name}: median {median(taken):.2f} s" + (f", {cpu:.2f} s of CPU" if cpu else ""), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder, "home")) as stack:
        stack.env["LOOPWRIGHT_INBOX__ENABLED"] = "true"
        stack.up().provider.script = Cast(maker=writes({"calc.py": FIXED}))
        asked = job(repository(Path(folder, "repo"), {"calc.py": BROKEN}))
        waiting, finished = stack.begin("Loop", asked), stack.begin("Loop", asked)
        gate, _ = waiting.gate("deliver"), finished.accepted()
        stack.call(crowd(stack, (waiting.published.key, finished.published.key)))
        assert len(stack.json("gates")) == WAITING + 1
        for command in ("list", "gates"):
            report(f"loopwright {command}", lambda command=command: stack.cli(command))
        link, run = stack.json("up")["inbox"], f"/runs/{waiting.id}"
        with httpx2.Client(base_url=link.partition("?")[0], trust_env=False, timeout=60) as client:
            client.get(link)
            pages = ("/", "/runs", "/runs?page=250", "/spend", run, f"{run}/gates/{gate.id}")
            for path in (*pages, f"{run}/documents/diff?page=300"):
                report(path, lambda path=path: client.get(path).raise_for_status())


if __name__ == "__main__":
    main()
