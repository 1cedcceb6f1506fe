"""Starting Loopwright and its peers, each in processes of its own. This process only serves the models."""

import json
import os
import select
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Self

import httpx2
import psutil

from tests.support.stack import CACHE, Stack
from worker.supervisor import processes

ROOT = Path(__file__).parents[1]
REQUIREMENTS = ROOT / "benchmarks/peers/requirements.txt"
PROGRAMS = {"langgraph": "langgraph_agent", "pydantic-ai": "pydantic_agent", "sdk": "bare_sdk"}


class Unfinished(Exception):
    """A contender failed, or ran out of time."""


@contextmanager
def engine(**variables: str) -> Iterator[Stack]:
    """`loopwright up` in a new data folder."""
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
        stack.env |= {"LOOPWRIGHT_INBOX__ENABLED": "true", **variables}
        yield stack.up()
        assert not stack.provider.violations, stack.provider.violations[0]


@contextmanager
def browser_at(stack: Stack) -> Iterator[httpx2.Client]:
    """It has signed in to the inbox."""
    link = httpx2.URL(stack.json("up")["inbox"])
    with httpx2.Client(headers={"Origin": f"http://{link.netloc.decode()}"}, trust_env=False) as browser:
        browser.base_url, browser.timeout = link.join(browser.get(link).headers["location"]), 60
        yield browser


def new_folder(stack: Stack) -> Path:
    return Path(mkdtemp(dir=stack.home.parent))


def process_of(stack: Stack, name: processes.Name) -> psutil.Process:
    return psutil.Process(processes.running(stack.home, name).pid)


def server_of(stack: Stack) -> list[psutil.Process]:
    """Temporal, and the gateway in front of it."""
    return [process_of(stack, "temporal"), process_of(stack, "server")]


def cpu_seconds(*watched: psutil.Process) -> float:
    """Their own, and that of the children that they have waited for."""
    return sum(sum(process.cpu_times()[:4]) for process in watched)


def wall_seconds(action: Callable[[], object], repeats: int) -> list[float]:
    return timeit.repeat(action, number=1, repeat=repeats)


def peers_python() -> Path:
    folder, wanted = CACHE / "peers", REQUIREMENTS.read_text()
    python, installed = folder / "bin/python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the peers in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", REQUIREMENTS], check=True, stdout=sys.stderr)
        installed.write_text(wanted)
    return python


class Peer:
    def __init__(
        self,
        name: str,
        stack: Stack,
        model: str,
        tools: Sequence[str],
        caching: bool = False,
        flex: bool = False,
    ):
        self.name, self.folder = name, new_folder(stack)
        self.database, self.log = self.folder / "checkpoints.db", self.folder / "log"
        settings = {
            "PEER_MODEL": model,
            "PEER_TOOLS": " ".join(tools),
            "PEER_CACHING": "on" if caching else "",
            "PEER_FLEX": "on" if flex else "",
            "PEER_DATABASE": str(self.database),
            "PEER_TEMPORAL": processes.running(stack.home, "server").address,
            "PYTHONPATH": str(ROOT),
            "LANGSMITH_TRACING": "false",  # whatever the shell says, nothing is sent out
        }
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [peers_python(), "-m", f"benchmarks.peers.{PROGRAMS[name]}"],
                env=stack.env | settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self.process.poll() is None:
            self.process.kill()
            self.process.communicate()

    def converse(self, folder: Path, conversations: dict[str, list[str]], patience: float) -> None:
        order = {"folder": os.fspath(folder), "conversations": conversations}
        print(json.dumps(order), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], patience)[0]:
            self.stop()
            raise Unfinished(f"not done in {patience:g} s")
        answer = self.process.stdout.readline()
        assert answer.startswith("["), f"{self.name} broke down: {answer}{self.log.read_text()[-3000:]}"
        if errors := json.loads(answer):
            raise Unfinished(errors[0])
