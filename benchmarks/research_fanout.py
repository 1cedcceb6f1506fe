"""How near a fan-out comes to its longest chain of model calls: `python -m benchmarks.research_fanout`.

Each researcher fetches a page of its own, and each model call takes a second.
"""

import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from console.demo.provider import call
from tests.research.conftest import article, job
from tests.sources.site import Site
from tests.support.scripts import Cast, reports, steps
from tests.support.stack import Stack
from worker import processes

QUESTIONS = 20
RUNS = 5
LATENCY_SECONDS = 1.0
CHAIN = ("fetch", "findings", "judgements", "recheck", "report")
TARGET = 1.2


def price(number: object) -> str:
    return f"Product {number} costs $120 a month."


def script_for(site: Site):
    def researcher(seen):
        number = seen.messages[0].split()[-1].rstrip("?")
        url = f"{site.url}/{number}"
        return steps(call("fetch", url=url), reports((price(number), url, price(number))))(seen)

    def script(seen):
        time.sleep(LATENCY_SECONDS)
        return Cast(researcher=researcher)(seen)

    return script


def cpu_seconds(stack: Stack, name: str) -> float:
    process = psutil.Process(processes.running(stack.home, name).pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def timed_run(stack: Stack) -> tuple[float, float, float]:
    """Seconds from start to result, and the CPU seconds of the worker and of Temporal's server."""

    def clocks() -> list[float]:
        return [time.monotonic(), cpu_seconds(stack, "worker"), cpu_seconds(stack, "server")]

    filler = "</p><p>".join(["It has every feature that a growing team could want."] * 100)
    with Site({f"/{n}": article(f"{price(n)} {filler}") for n in range(QUESTIONS)}) as site:
        stack.provider.script = script_for(site)
        stack.provider.requests.clear()
        before = clocks()
        run = stack.begin("Research", job(site, *(f"The price of product {n}?" for n in range(QUESTIONS))))
        result = stack.call(stack.handle(run.id).result())
        seconds, worker, server = (now - then for now, then in zip(clocks(), before, strict=True))
    assert (result["outcome"], len(stack.provider.requests)) == ("accepted", 3 * QUESTIONS + 2)
    return seconds, worker, server


def main() -> int:
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
        timed_run(stack.up())  # warms the worker
        seconds, worker, server = zip(*(timed_run(stack) for _ in range(RUNS)), strict=True)
    chain = len(CHAIN) * LATENCY_SECONDS
    ratio = median(seconds) / chain
    print(f"{QUESTIONS} questions, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"Longest chain: {chain:g} s ({', '.join(CHAIN)})")
    print(f"Runs: {', '.join(f'{each:.2f}' for each in seconds)} s")
    print(f"CPU a run: worker {median(worker):.2f} s, Temporal's server {median(server):.2f} s")
    print(f"Median: {ratio:.2f} times the chain. At most {TARGET:g}: {'yes' if ratio <= TARGET else 'NO'}")
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
