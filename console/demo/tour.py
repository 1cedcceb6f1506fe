"""A real mission on a server, store and repository of its own. Only the models are scripted."""

import os
import signal
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from activities.workspace.git import NOBODY, Git
from console.cli import terminal
from console.cli.answering import answer
from console.cli.following import follow
from console.cli.terminal import say
from console.client import starting
from console.client.engine import Engine
from console.client.jobs import JobRequest
from console.demo import script
from loopwright.domain.core.job import MissionJob
from loopwright.domain.gates.gate import Gate
from loopwright.settings import Settings
from loopwright.testing import ScriptedProvider
from worker.supervisor import control, inbox, processes
from worker.supervisor.binary import temporal_binary


def run_demo() -> int:
    folder = Path(tempfile.mkdtemp(prefix="loopwright-demo-")).resolve()
    repo = _sample_repository(folder / "slug")
    say("The models in this demo are scripted and cost nothing; the dollars shown are list prices.", "bold")
    say("Temporal, the store, git, the sandbox and the checks are real.")
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that its background processes are stopped too
        signal.signal(number, lambda *_: sys.exit(1))
    with ScriptedProvider(script.script) as provider:
        settings = _isolate(folder / "home", provider.environment())
        try:
            engine = Engine(settings)
            job = MissionJob(goal=script.GOAL, repo=str(repo), path=[str(Path(sys.executable).parent)])
            starting.start(engine, JobRequest("mission", job), "demo")
            if server := processes.running(settings.home, "server"):
                say(f"Temporal's UI, while the demo runs: {server.ui}")
            say(f"The inbox, where you can also answer its gates: {inbox.sign_in_link(settings)}\n")
            code = follow(engine, "demo", answerer=None if terminal.is_interactive() else _approve)
        finally:
            control.down(settings)
    say(f"\nThe demo has stopped. Its repository is {repo}")
    return code


def _approve(engine: Engine, run_id: str, gate: Gate) -> bool:
    if gate.kind not in ("research", "execute", "deliver"):
        return False
    say("  There is no terminal to ask on, so the demo answers this gate itself.", "dim")
    return answer(engine, run_id, "approve", False, gate=gate.id)


def _sample_repository(folder: Path) -> Path:
    folder.mkdir()
    for file in (files("console.demo") / "sample").iterdir():
        (folder / file.name.removesuffix(".txt")).write_bytes(file.read_bytes())
    git = Git(folder).using(**NOBODY)
    git.run("init", "--quiet")
    git.run("add", "--all")
    git.run("commit", "--quiet", "--no-gpg-sign", "--message", "Add slugify")
    return folder


def _isolate(home: Path, scripted: dict[str, str]) -> Settings:
    """The demo must reach none of the person's keys, runs or cluster."""
    theirs = Settings.load()
    binary = temporal_binary(theirs)
    for name in [name for name in os.environ if name.startswith(("LOOPWRIGHT_", "ANTHROPIC_", "OPENAI_"))]:
        del os.environ[name]
    os.environ.update(
        scripted,
        LOOPWRIGHT_HOME=str(home),
        LOOPWRIGHT_TEMPORAL__BINARY=str(binary),
        LOOPWRIGHT_TEMPORAL__PORT="0",
        LOOPWRIGHT_INBOX__PORT="0",
        LOOPWRIGHT_SANDBOX=theirs.sandbox.model_dump_json(),
        NO_PROXY="127.0.0.1",
        no_proxy="127.0.0.1",
    )
    return Settings.load()
