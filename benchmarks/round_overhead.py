"""What the engine itself adds to a round on a large repository.

The models answer at once and the check is trivial, so all the time that passes is overhead.
"""

import os
import time
from pathlib import Path

from benchmarks.contenders import engine, new_folder
from benchmarks.results import Options, Row, Target, ours
from tests.support.repos import job, repository
from tests.support.scripts import approves, finds, role, writes
from tests.support.stack import Stack, eventually

FILES = 10_000
ROUNDS = 6
TARGET, TO_START = Target("<", 0.5), Target("<", 2)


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


def made_up_repository(folder: Path) -> Path:
    files = {f"pkg{n // 1000}/part{n // 50}/module{n}.py": f"VALUE = {n}\n" * 100 for n in range(FILES)}
    return repository(folder, files)


def measure(options: Options) -> list[Row]:
    with engine() as stack:
        timed_run(stack, repository(new_folder(stack), {"README.md": "So that the SDKs are loaded.\n"}))
        repo = options.repo.resolve() if options.repo else made_up_repository(new_folder(stack))
        os.sync()  # writing out the new repository is not the engine's work
        (reading, copying), before, after = timed_run(stack, repo)
    rounds = [sum(halves) for halves in zip(before, after, strict=True)]
    where = repo.name if options.repo else f"{FILES:,} files"
    return [
        ours(f"Seconds of overhead in the slowest round, {where}", [max(rounds)], TARGET),
        ours("  The rounds that go back to the maker", rounds[:-1]),
        ours("  The last, up to the delivery gate", rounds[-1:]),
        ours("  From a maker's submit to the verifier", before),
        ours("  From a verdict to the next step", after),
        ours("Seconds until the maker starts", [reading + copying], TO_START),
        ours("  Reading the folder", [reading]),
        ours("  First copies and the baseline", [copying]),
    ]
