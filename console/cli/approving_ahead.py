"""`--approve branch`: the person's own command answers the `deliver` gate, while it follows the run."""

from pathlib import Path

from rich.console import Console

from console.cli.answering import user_name
from console.cli.terminal import say
from console.client import jobs, steering
from console.client.engine import Engine
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import Job
from loopwright.domain.gates.gate import Gate

LEFT_TO_YOU = (
    "`--approve branch` leaves this gate to you. It takes only verified work that passed and that a branch "
    "can hold whole. It does not repeat a delivery that was refused, or pass over steering that nobody read."
)


def require_a_branch(job: Job) -> None:
    """Said before anything is spent."""
    if "criteria" in job.unused:
        raise BadInput("`--approve branch` is for a loop or a mission. This job delivers no branch.")
    if not job.repo or (Path(job.repo).is_dir() and not jobs.current_repository(Path(job.repo))):
        raise BadInput("`--approve branch` needs a git repository, and this job has none.")


def approve_branch(engine: Engine, run_id: str, gate: Gate, console: Console) -> bool:
    """False if the gate is left for the person."""
    if gate.kind != "deliver":
        return False
    if not gate.is_routine:
        say(LEFT_TO_YOU, "yellow", console)
        return False
    by = f"{user_name() or 'the command line'} with --approve"
    if ignored := steering.answer(engine, run_id, "approve", gate=gate.id, choice="branch", by=by):
        say(f"Not taken: {ignored}", "yellow", console)
    return True
