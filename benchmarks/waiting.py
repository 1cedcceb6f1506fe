"""What runs that wait at gates cost the worker, and the people who look at them."""

import time

import httpx2

from benchmarks.contenders import cpu_seconds, engine, process_of, wall_seconds
from benchmarks.results import Options, Row, Target, ours
from tests.support.scripts import Cast, plans
from tests.support.stack import Run, Stack

STARTED_AT_ONCE = 20
SETTLING_SECONDS, IDLE_SECONDS = 2, 10
QUICK = Target("<", 1)


def missions_at_gates(stack: Stack, count: int) -> list[Run]:
    """Each has had its first plan made, and waits at the `research` gate."""
    stack.provider.script = Cast(commander=plans([{"id": "notes", "goal": "Write the notes"}]))
    runs: list[Run] = []
    for first in range(0, count, STARTED_AT_ONCE):
        numbers = range(count)[first : first + STARTED_AT_ONCE]
        runs += [stack.begin("Mission", {"goal": f"Write the notes for release {n}"}) for n in numbers]
        for run in runs[first:]:
            run.gate("research")
    return runs


def measure(options: Options) -> list[Row]:
    with engine() as stack, httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        inbox = browser.get(stack.json("up")["inbox"]).raise_for_status().url  # signs in
        newest = missions_at_gates(stack, options.waiting)[-1]
        worker = process_of(stack, "worker")
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(worker)
        time.sleep(IDLE_SECONDS)
        busy = 100 * (cpu_seconds(worker) - before) / IDLE_SECONDS
        assert len(stack.json("gates")) == options.waiting
        assert newest.id in stack.cli("list").stdout
        assert "Write the notes" in browser.get(inbox).text
        looks = {
            "`list`": lambda: stack.cli("list"),
            "`gates`": lambda: stack.cli("gates"),
            "the inbox": lambda: browser.get(inbox).raise_for_status(),
        }
        memory = worker.memory_info().rss / 10**6
        return [
            ours(f"Worker's MB, {options.waiting:,} runs waiting at gates", [memory], Target("<", 500)),
            ours("  Worker's % of one core meanwhile", [busy], Target("<", 1)),
            *(
                ours(f"  Seconds for {name}", wall_seconds(look, options.repeats), QUICK)
                for name, look in looks.items()
            ),
        ]
