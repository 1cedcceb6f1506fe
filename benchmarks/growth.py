"""What ten times the job costs, against its usual size. The models answer at once."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from threading import Event, Thread
from uuid import uuid4

from benchmarks.contenders import cpu_seconds, engine, new_folder, process_of, server_of
from benchmarks.corpus import pieces, real_tree
from benchmarks.past import copy
from benchmarks.results import OURS, Options, Row, Target
from loopwright.domain.text.strings import digest
from loopwright.store import brief_memory
from loopwright.testing import call
from tests.support.backlogs import backlog, by_name
from tests.support.briefs import feed, item, sorts
from tests.support.missions import by_task, task
from tests.support.repos import BROKEN, FIXED, job, repository
from tests.support.research import article
from tests.support.scripts import ScriptedRoles, approves, finds, plans, reports, steps, writes
from tests.support.site import Site
from tests.support.stack import RunHandle, Stack, eventually

FACTOR = 10
TARGET = Target("≤", FACTOR)
FINDINGS, POSTS = 5, 20

Figures = dict[str, float]


def by_cli(stack: Stack, kind: str, fields: dict) -> RunHandle:
    file = new_folder(stack) / "job.json"
    file.write_text(json.dumps(fields | {"kind": kind}))
    return RunHandle(stack, stack.json("run", file, "--detach")["id"])


def by_temporal(stack: Stack, kind: str, fields: dict) -> RunHandle:
    file, run = new_folder(stack) / "job.json", RunHandle(stack, uuid4().hex)
    file.write_text(json.dumps(fields))
    stack.temporal("start", "-t", "loopwright", "--type", kind.title(), "-w", run.id, "--input-file", file)
    return run


def storage(stack: Stack) -> Figures:
    """The pages of the store that are in use, and the readable files of all runs."""
    in_use = "(page_count - freelist_count) * page_size"
    ((store,),) = stack.sql(
        f"SELECT {in_use} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    files = sum(file.stat().st_size for file in stack.home.glob("runs/**/*.md"))
    return {"KB in the store": store / 1000, "KB in the run's folder": files / 1000}


@contextmanager
def costs(stack: Stack) -> Iterator[Figures]:
    """Filled in when the block ends. The worker's CPU includes its commands and git."""
    worker, server = process_of(stack, "worker"), server_of(stack)
    resident, ended = [worker.memory_info().rss], Event()

    def sample() -> None:
        while not ended.wait(0.05):
            resident.append(worker.memory_info().rss)

    def clocks() -> Figures:
        cpu = {"worker's CPU seconds": cpu_seconds(worker), "server's CPU seconds": cpu_seconds(*server)}
        return {"seconds": time.monotonic(), **cpu, **storage(stack)}

    Thread(target=sample).start()
    figures, before = {}, clocks()
    try:
        yield figures
    finally:
        ended.set()
    figures |= {name: now - before[name] for name, now in clocks().items()}
    figures["worker's peak MB"] = max(resident) / 10**6


def carried_out(
    stack: Stack, start: Callable[[], RunHandle], finish: Callable[[RunHandle], object]
) -> Figures:
    with costs(stack) as figures:
        finish(run := start())
    assert run.status.outcome == "accepted", run.status.headline
    stack.provider.requests.clear()
    return figures | {"KB of history": sum(event.ByteSize() for event in run.history().events) / 1000}


def loop(stack: Stack, files: int) -> Figures:
    """Two runs on one repository: the first is delivered as a branch, the second applied."""
    stack.provider.script = ScriptedRoles(maker=writes({"calc.py": FIXED}))
    repo = real_tree(new_folder(stack), files)
    branch = carried_out(
        stack, lambda: by_cli(stack, "loop", job(repo)), lambda run: run.accepted(choice="branch")
    )
    applied = carried_out(
        stack, lambda: by_temporal(stack, "loop", job(repo)), lambda run: run.accepted(choice="apply")
    )
    shutil.rmtree(repo)
    return branch | {f"{name}, applied": figure for name, figure in applied.items()}


def mission(stack: Stack, tasks: int, *, is_chain: bool = False) -> Figures:
    def part(number: int, background: str) -> dict:
        criterion = {"id": f"c{number}", "text": "The check passes", "check": f"cat part{number}.txt"}
        after = [f"part{number - 1}"] if is_chain and number else []
        return task(f"part{number}", background=background, criteria=[criterion], depends_on=after)

    text = pieces(1000)
    stack.provider.script = ScriptedRoles(
        commander=plans(list(map(part, range(tasks), text))), maker=by_task()
    )
    repo = repository(new_folder(stack), {"README.md": next(text)})
    fields = {"goal": "Write every part", "unattended": True, "repo": str(repo), "limits": {"usd": 1000}}
    start = by_temporal if is_chain else by_cli
    return carried_out(stack, lambda: start(stack, "mission", fields), RunHandle.accepted)


def rounds(stack: Stack, rounds: int) -> Figures:
    """The verifier finds another fault in each but the last."""
    text, made, judged = pieces(1000), count(), count(1)
    stack.provider.script = ScriptedRoles(
        maker=lambda seen: writes({"answer.txt": f"{next(made)}\n"}),
        verifier=lambda seen: (finds(next(text)) if next(judged) < rounds else approves)(seen),
    )
    repo = repository(new_folder(stack), {"README.md": next(text)})
    fields = job(repo, "cat answer.txt", limits={"usd": 1000, "rounds": rounds, "stall": rounds})
    return carried_out(stack, lambda: by_cli(stack, "loop", fields), RunHandle.accepted)


def jobs(stack: Stack, jobs: int) -> Figures:
    """Until each waits at its gate. The history is the backlog's own."""
    stack.provider.script = ScriptedRoles(maker=by_name())
    repo = repository(new_folder(stack), {"README.md": "Notes.\n"})
    fields = backlog(repo, *(f"n{number}" for number in range(jobs)), limits={"usd": 1000, "jobs": 3})
    return carried_out(
        stack,
        lambda: by_cli(stack, "backlog", fields),
        lambda run: eventually(lambda: run.status.outcome, 600),
    )


def research(stack: Stack, questions: int) -> Figures:
    def facts(product: object) -> list[str]:
        return [f"Plan {plan} of product {product} costs ${plan + 12} a month." for plan in range(FINDINGS)]

    def researcher(seen):
        product = seen.messages[0].split()[-1].rstrip("?")
        url = f"{site.url}/{product}"
        return steps(call("fetch", url=url), reports(*((fact, url, fact) for fact in facts(product))))(seen)

    filler = ["It has every feature that a growing team could want."] * 100
    with Site({f"/{n}": article("</p><p>".join(facts(n) + filler)) for n in range(questions)}) as site:
        stack.provider.script = ScriptedRoles(researcher=researcher)
        asked = [f"The prices of product {n}?" for n in range(questions)]
        fields = {"goal": "Choose one", "questions": asked, "sources": [site.url], "limits": {"usd": 1000}}
        return carried_out(stack, lambda: by_cli(stack, "research", fields), RunHandle.ended)


def brief(stack: Stack, sources: int, remembered: int = 0) -> Figures:
    name = uuid4().hex
    stack.provider.script = ScriptedRoles(sorter=sorts, highlighter=call("submit", highlights=[]))
    stack.call(
        stack.store.write(brief_memory.see, name, "earlier", (digest(n)[:24] for n in range(remembered)))
    )
    feeds = {
        f"/{source}": feed(*(item(f"Post {n} of source {source}", age=1 + 3 * n) for n in range(POSTS)))
        for source in range(sources)
    }
    with Site(feeds) as site:
        fields = {"name": name, "focus": "Inference", "sources": [site.url + path for path in feeds]}
        start = by_cli if remembered else by_temporal
        return carried_out(stack, lambda: start(stack, "brief", fields), RunHandle.ended)


def past_runs(stack: Stack, runs: int) -> Figures:
    """Copies of one real run, each with a job of its own."""
    stack.provider.script = ScriptedRoles(maker=writes({"calc.py": FIXED}))
    fields = job(repository(new_folder(stack), {"calc.py": BROKEN}))
    (past := stack.begin("Loop", fields)).accepted()
    ((present,),) = stack.sql("SELECT count(*) FROM runs")
    stack.call(stack.store.write(copy, past.published.key, f"past{runs}", max(runs - present, 0)))
    return carried_out(stack, lambda: by_cli(stack, "loop", fields), RunHandle.accepted)


FEATURES: dict[str, tuple[int, Callable[[Stack, int], Figures]]] = {
    "files, delivered as a branch": (2_000, loop),
    "independent tasks": (5, mission),
    "tasks in a chain": (5, partial(mission, is_chain=True)),
    "rounds": (2, rounds),
    "jobs of a backlog": (5, jobs),
    "questions": (5, research),
    "sources": (30, brief),
    "remembered items": (10_000, lambda stack, items: brief(stack, 30, items)),
    "past runs, and a new one": (1_000, past_runs),
}


def compared(feature: str, stack: Stack) -> Iterator[Row]:
    size, work = FEATURES[feature]
    work(stack, 2)  # so that the usual size does not pay for the worker's first imports
    usual, large = work(stack, size), work(stack, size * FACTOR)
    yield Row(f"{size * FACTOR:,} against {size:,} {feature}", {})
    for name, figure in usual.items():
        note = f"({figure:,.2f} to {large[name]:,.2f})"
        yield Row(f"  Times the {name}", {OURS: [large[name] / figure]}, [TARGET], {OURS: note})


def measure(_: Options) -> list[Row]:
    rows: list[Row] = []
    for feature in FEATURES:
        with engine() as stack:  # of its own, since a worker keeps the memory that it once needed
            rows += compared(feature, stack)
    return rows
