"""Looking at runs in the terminal, the inbox and MCP, on a small installation and a large one."""

import json
import re
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import parse_qsl

from benchmarks.contenders import browser_at, engine, new_folder, wall_seconds
from benchmarks.corpus import pieces
from benchmarks.past import copy
from benchmarks.results import OURS, Options, Row, Target
from loopwright.store import overview
from loopwright.testing import Call, Say
from tests.support.backlogs import backlog, by_name
from tests.support.hosts import hosted
from tests.support.repos import BROKEN, FIXED, job, repository
from tests.support.scripts import ScriptedRoles, approves, steps, writes
from tests.support.stack import RunHandle, Stack, eventually

QUICK, READS_A_TURN = Target("<", 1), 20


class Size(NamedTuple):
    past_runs: int
    files: int  # that one run reads, and then changes in every line
    jobs: int
    schedules: int


# For each use: its command, its page and its MCP tool, where it has one.
USES = {
    "Listing runs": ("list", "/runs", "list"),
    "Searching runs": ("list résumé", "/runs?words=résumé", "list?words=résumé"),
    "Filtering runs": ("list --state failed", "/runs?state=failed", "list?state=failed"),
    "Open gates": ("gates", "/", ""),
    "Costs": ("costs", "/spend", ""),
    "A run at its gate": ("show long", "/runs/long/gates/{gate}", "status?id=long"),
    "Its diff": ("diff long", "/runs/long/documents/diff", "diff?id=long"),
    "Its diff since a round": (
        "diff long --since 1",
        "/runs/long/documents/diff?since=1",
        "diff?id=long&since=1",
    ),
    "Its transcript": ("watch long --transcript", "/runs/long/transcripts/{conversation}", ""),
    "Its log": ("", "/runs/long/documents/log", "documents?id=long&name=log"),
    "A backlog": ("show night", "/runs/night", "status?id=night"),
    "Schedules": ("schedule list", "/schedules", ""),
    "One schedule": ("schedule show yearly-0", "/schedules/yearly-0", ""),
    "What can be pruned": ("prune --dry-run --older-than 1", "", ""),
}


def reads_the_whole_diff(seen):
    pages = {(int(page), int(last)) for page, last in re.findall(r"[Pp]age (\d+) of (\d+)", seen.text)}
    read, last = max(pages, default=(1, 1))
    unread = [Call("read_diff", {"page": page}) for page in range(read + 1, last + 1)]
    return Say(calls=unread) if unread else approves(seen)


def long_run(stack: Stack, repo: Path, files: list[str], change: str) -> RunHandle:
    """Its first round reads the files and fixes the fault. It is sent back, and then runs `change`."""
    reads = [Call("read_file", {"path": path, "lines": 30}) for path in files]
    turns = [Say(calls=reads[first:][:READS_A_TURN]) for first in range(0, len(reads), READS_A_TURN)]
    maker = steps(*turns, writes({"calc.py": FIXED}), writes({}, change))
    stack.provider.script = ScriptedRoles(maker=maker, verifier=reads_the_whole_diff)
    fields = job(repo, models={"maker": "local:gpt-6-luna"}, limits={"usd": 100})
    run = stack.begin("Loop", fields, run_id="long")
    run.reject("deliver", note="Change the other files too.")
    return run


def furnish(stack: Stack, size: Size) -> dict[str, str]:
    """Returns the names that USES leaves open."""
    repo = repository(new_folder(stack), {"calc.py": BROKEN})
    stack.provider.script = ScriptedRoles(maker=writes({"calc.py": FIXED}))
    (past := stack.begin("Loop", job(repo))).accepted()
    stack.call(stack.store.write(copy, past.published.key, "past", size.past_runs))

    stack.provider.script = ScriptedRoles(maker=by_name())
    fields = backlog(repo, *(f"n{number}" for number in range(size.jobs)), limits={"usd": 1000})
    night = stack.begin("Backlog", fields, run_id="night")
    eventually(lambda: time.sleep(0.5) or night.status.outcome, 10 * size.jobs + 60)

    yearly = new_folder(stack) / "job.json"
    for number in range(size.schedules):
        yearly.write_text(json.dumps(job(repo, kind="loop", name=f"yearly-{number}", schedule="0 0 29 2 *")))
        stack.cli("schedule", "add", yearly)

    parts = {f"part{number}.txt": text for number, text in zip(range(size.files), pieces(500), strict=False)}
    repo = repository(new_folder(stack), parts | {"calc.py": BROKEN})
    run = long_run(stack, repo, list(parts), "sed -i 's/^/> /' part*")
    talks = stack.store.read_now(overview.conversations, run.published.key)
    return {"gate": run.gate("deliver").id, "conversation": talks[0].conversation}


def timings(stack: Stack, names: dict[str, str], repeats: int) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {}
    with browser_at(stack) as browser:

        def get(page: str) -> None:
            browser.get(page).raise_for_status()

        for use, (command, page, _) in USES.items():
            if command:
                run = partial(stack.cli, *command.split(), code=3 * command.startswith("watch"))
                seconds[f"{use}: terminal"] = wall_seconds(run, repeats)
            if page:
                seconds[f"{use}: inbox"] = wall_seconds(partial(get, page.format(**names)), repeats)

    async def as_a_host() -> None:
        async with hosted(stack, stack.home) as (_, call):
            for use, (_, _, request) in USES.items():
                tool, _, arguments = request.partition("?")
                for _ in range(repeats if tool else 0):
                    began = time.perf_counter()
                    await call(tool, **dict(parse_qsl(arguments)))
                    seconds.setdefault(f"{use}: MCP", []).append(time.perf_counter() - began)

    stack.call(as_a_host())
    return seconds


def measure(options: Options) -> list[Row]:
    def timed(size: Size) -> dict[str, list[float]]:
        with engine() as stack:
            return timings(stack, furnish(stack, size), options.repeats)

    small, large = timed(Size(10, 2, 2, 1)), timed(Size(10_000, 1_000, options.jobs, 50))
    return [
        Row(
            f"Seconds. {use}", {OURS: large[use]}, [QUICK], {OURS: f"and {median(small[use]):.2f} when small"}
        )
        for use in sorted(large)
    ]
