"""What runs that wait at gates cost the worker, and the people who look at them."""

import time

import httpx2

from benchmarks.contenders import cpu_seconds, engine, process_of, wall_seconds
from benchmarks.results import Options, Row, Target, ours
from tests.support.scripts import ScriptedRoles, plans
from tests.support.stack import RunHandle, Stack
from worker.upgrading import LOOKS_AGAIN_AFTER

STARTED_AT_ONCE = 20
SETTLING_SECONDS, IDLE_SECONDS = 2, LOOKS_AGAIN_AFTER  # so that one look for runs to upgrade is counted
QUICK = Target("<", 1)


def missions_at_gates(stack: Stack, count: int) -> list[RunHandle]:
    """Each has had its first plan made, and waits at the `execute` gate."""
    stack.provider.script = ScriptedRoles(commander=plans([{"id": "notes", "goal": "Write the notes"}]))
    runs: list[RunHandle] = []
    for first in range(0, count, STARTED_AT_ONCE):
        numbers = range(count)[first : first + STARTED_AT_ONCE]
        runs += [stack.begin("Mission", {"goal": f"Write the notes for release {n}"}) for n in numbers]
        for run in runs[first:]:
            run.gate("execute")
    return runs


def inbox_row(stack: Stack, repeats: int) -> Row:
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        page = browser.get(stack.json("up")["inbox"])  # signs in
        if "Write the notes" not in page.text:
            return Row(f"  FAILED: the inbox shows no run (HTTP {page.status_code})", {}, failed=True)
        seconds = wall_seconds(lambda: browser.get(page.url).raise_for_status(), repeats)
    return ours("  Seconds for the inbox", seconds, QUICK)


def measure(options: Options) -> list[Row]:
    with engine() as stack:
        newest = missions_at_gates(stack, options.waiting)[-1]
        worker = process_of(stack, "worker")
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(worker)
        time.sleep(IDLE_SECONDS)
        busy = 100 * (cpu_seconds(worker) - before) / IDLE_SECONDS
        assert len(stack.json("gates")) == options.waiting
        assert newest.id in stack.cli("list").stdout
        memory = worker.memory_info().rss / 10**6
        return [
            ours(f"Worker's MB, {options.waiting:,} runs waiting at gates", [memory], Target("<", 500)),
            ours("  Worker's % of one core meanwhile", [busy], Target("<", 1)),
            ours("  Seconds for `list`", wall_seconds(lambda: stack.cli("list"), options.repeats), QUICK),
            ours("  Seconds for `gates`", wall_seconds(lambda: stack.cli("gates"), options.repeats), QUICK),
            inbox_row(stack, options.repeats),
        ]
