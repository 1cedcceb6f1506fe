"""What the engine itself adds to a round on a large repository: `python -m benchmarks.round_overhead`.

The models answer at once and the check is trivial, so all the time that passes is overhead.
"""

import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.repos import job, repository
from tests.support.scripts import approves, finds, role, writes
from tests.support.stack import Stack, eventually

FILES = 10_000
ROUNDS = 6
TARGET_SECONDS = 1.0
# The last round ends at the deliver gate, which reads the person's folder again.
ROWS = {"First round": slice(1), "Later rounds, median": slice(1, -1), "Last round": slice(-1, None)}


def timed_run(stack: Stack, repo: Path) -> tuple[list[float], list[float], list[float]]:
    """The two stages before the maker starts, and each round's time before and after its verifier."""
    requests: list[float] = []

    def script(seen):
        requests.append(time.monotonic())
        number = (len(requests) + 1) // 2
        if role(seen) == "maker":
            return writes({"answer.txt": f"{number}\n"})
        # Fewer findings each time, or the run would escalate as stalled.
        return (finds(*["Not yet."] * (ROUNDS - number)) if number < ROUNDS else approves)(seen)

    stack.provider.script = script
    start = time.monotonic()
    run = stack.begin("Loop", job(repo, "test -s answer.txt", limits={"rounds": ROUNDS}))
    eventually(lambda: run.status.phase == "baseline" or requests)
    folder_read = time.monotonic()
    run.gate("deliver")
    makers, verifiers = requests[::2], requests[1::2]
    next_steps = [*makers[1:], time.monotonic()]
    return (
        [folder_read - start, makers[0] - folder_read],
        [verifier - maker for maker, verifier in zip(makers, verifiers, strict=True)],
        [step - verifier for verifier, step in zip(verifiers, next_steps, strict=True)],
    )


def main() -> int:
    files = {f"pkg{n // 1000}/part{n // 50}/module{n}.py": f"VALUE = {n}\n" * 100 for n in range(FILES)}
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
        repo = repository(Path(scratch, "repo"), files)
        (reading, copying), before, after = timed_run(stack.up(), repo)
    rounds = [sum(halves) for halves in zip(before, after, strict=True)]
    print(f"{FILES:,} files, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"Once: reading the folder {reading:.2f} s, then first copies and the baseline {copying:.2f} s")
    print(f"{'':24}{'submit to verifier':>20}{'verdict to next step':>22}{'total':>8}")
    for name, part in ROWS.items():
        print(f"{name:24}{median(before[part]):20.2f}{median(after[part]):22.2f}{median(rounds[part]):8.2f}")
    holds = max(rounds) < TARGET_SECONDS
    print(f"Slowest round: {max(rounds):.2f} s. Under {TARGET_SECONDS:g} s: {'yes' if holds else 'NO'}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
