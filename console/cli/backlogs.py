"""A backlog in the terminal: its one page, and approving several results together."""

import time
from collections.abc import Sequence
from shlex import quote

from rich.console import Console

from console.cli import answering, terminal
from console.cli.answering import user_name
from console.cli.terminal import say, table
from console.client import backlogs, steering
from console.client.engine import Engine
from loopwright.domain.backlog.results import JobResult, Results
from loopwright.domain.core.status import Status
from loopwright.domain.text.strings import shorten
from worker.supervisor.inbox import inbox_url, run_path

DELIVERY_SECONDS = 300
COLOURS = {"ready": "bold green", "decision": "bold yellow", "failed": "bold red"}


def report(engine: Engine, status: Status, as_json: bool) -> Results:
    results = backlogs.results(engine, status.id)
    if as_json:
        terminal.data(dict(status) | {"jobs": results.jobs})
    else:
        _show(engine, status, results)
    return results


def _show(engine: Engine, status: Status, results: Results) -> None:
    say(f"{status.id}: {results.summary} Spent {status.spending}.", "bold")
    if words := results.beyond(status):
        say(words)
    for group, heading, jobs in results.sections():
        say(f"\n{heading}", COLOURS.get(group, "bold"))
        rows = [
            (
                job.id or "",
                shorten(job.title, 60),
                _standing(job),
                " ".join(each.id for each in job.gates),
                job.cost if job.id else "",
            )
            for job in jobs
        ]
        terminal.out.print(table(["Run", "Job", "", "Gate" * any(job.gates for job in jobs), "Cost"], rows))
    terminal.out.line()
    if ready := results.having("ready"):
        say("`loopwright diff RUN` and `loopwright show RUN` show one. To make a branch of each:")
        say(f"  loopwright approve {quote(status.id)} {' '.join(_gates(ready))} --choice branch", "cyan")
    if results.having("decision"):
        say("To decide, use `loopwright watch RUN`.")
    if inbox := inbox_url(engine.settings):
        say(f"In the inbox: {inbox}{run_path(status.id, '')}", "cyan")
    say(f"Files in {status.folder}", "dim")


def _standing(job: JobResult) -> str:
    subject = job.gates[0].commit_message.partition("\n")[0] if job.group == "ready" else ""
    return f"{subject}\n{shorten(job.detail, 200)}".strip()


def _gates(ready: Sequence[JobResult]) -> list[str]:
    return [job.gates[0].id for job in ready]


def approve(engine: Engine, backlog_id: str, gates: Sequence[str], choice: str | None, as_json: bool) -> bool:
    """False if one was not taken, or its delivery was refused."""
    approvals = backlogs.approve_together(engine, backlog_id, gates, choice or "branch", user_name())
    refused = _await_deliveries(engine, approvals, answering.DELIVERY_SECONDS)
    if as_json:
        terminal.data(
            [
                {"run": each.run, "gate": each.gate, "taken": not each.refusal, "reason": each.refusal}
                | ({"refusal": refused[each]} if each in refused else {})
                for each in approvals
            ]
        )
    else:
        _report(engine, approvals, terminal.out)
        for each, refusal in refused.items():
            terminal.complain(f"{each.run} was not delivered: {refusal}")
    return not (refused or any(each.refusal for each in approvals))


def _await_deliveries(
    engine: Engine, approvals: Sequence[backlogs.Approval], seconds: float
) -> dict[backlogs.Approval, str]:
    """Waits this long for all together, and gives the reason for each delivery that was refused."""
    deadline, refused = time.monotonic() + seconds, {}
    for each in approvals:
        if each.run and not each.refusal:
            engine.standing(each.run, max(0, deadline - time.monotonic()))
            if refusal := steering.answered(engine, each.run, each.gate).refusal:
                refused[each] = refusal
    return refused


def _report(engine: Engine, approvals: Sequence[backlogs.Approval], console: Console) -> None:
    for gate, run_id, refusal in approvals:
        if refusal or not run_id:
            terminal.complain(f"Not taken at {gate}{f' of {run_id}' if run_id else ''}: {refusal}")
        else:
            status = engine.published(run_id).status
            result = status.headline if status.outcome else ""
            say(f"Taken: {gate} of {run_id} is approved. {result}".rstrip(), console=console)


def approve_branches(engine: Engine, backlog_id: str, console: Console) -> None:
    """For `--approve branch`. Returns once each is delivered, or asks again."""
    ready = [job for job in backlogs.results(engine, backlog_id).having("ready") if not job.is_earlier]
    by = f"{user_name() or 'the command line'} with --approve"
    approvals = backlogs.approve_together(engine, backlog_id, _gates(ready), "branch", by)
    _report(engine, approvals, console)
    for run_id in filter(None, (each.run for each in approvals)):
        engine.standing(run_id, DELIVERY_SECONDS)
