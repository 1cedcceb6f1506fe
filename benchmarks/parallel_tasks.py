"""A mission of 8 independent tasks at 1 s of model latency: `python -m benchmarks.parallel_tasks`."""

import tempfile
import time
from pathlib import Path

from tests.missions.test_tasks import by_task, task
from tests.support.repos import repository
from tests.support.scripts import Cast, call, plans, steps
from tests.support.stack import Stack

TASKS, LATENCY, TARGET = 8, 1.0, 1.25
# Plan v0, the criteria, plan v1; a maker's two turns and its verifier; the whole's verifier and the review.
CRITICAL_PATH = 8 * LATENCY


def main() -> None:
    cast = Cast(
        commander=plans([task(f"part{number}") for number in range(TASKS)]),
        maker=steps(call("read_file", path="README.md"), by_task()),
    )
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder, "home")) as stack:
        stack.up().provider.script = lambda seen: time.sleep(LATENCY) or cast(seen)
        job = {
            "goal": "Eight parts",
            "unattended": True,
            "repo": str(repository(Path(folder, "repo"), {"README.md": "."})),
        }
        for occasion in ("Cold worker", "Warm", "Warm", "Warm"):
            start = time.monotonic()
            stack.begin("Mission", job).gate("deliver")
            seconds = time.monotonic() - start
            print(f"{occasion}: {seconds:.1f} s, {seconds / CRITICAL_PATH:.2f}x (target {TARGET}x)")


if __name__ == "__main__":
    main()
