"""Commands that start a job, or try one out."""

from shlex import quote
from typing import Annotated

import typer
from typer import Argument, Option

from console.cli.commands.shared import (
    Approval,
    Approve,
    Json,
    Kind,
    Minutes,
    Setup,
    Usd,
    connect,
    in_minutes,
    in_usd,
)

commands = typer.Typer()

Checks = Annotated[list[str] | None, Option("--check", help="A command that must pass. Makes a goal a loop.")]
Base = Annotated[str | None, Option(metavar="REF", help="Start from this commit, not from the folder.")]
JOB = Argument(metavar="JOB|GOAL", help="A .toml or .json job file, a goal in quotes, or an issue's URL.")


@commands.command()
def demo() -> None:
    """Run a whole mission on a sample repository. Its models are scripted, so it needs no key."""
    from console.demo.tour import run_demo

    raise typer.Exit(run_demo())


@commands.command()
def run(
    job: Annotated[str | None, JOB] = None,
    check: Checks = None,
    kind: Annotated[Kind | None, Option(help="By default a loop if it has checks, else a mission.")] = None,
    run_id: Annotated[str | None, Option("--id", help="The run's id; by default a new one.")] = None,
    setup: Setup = None,
    base: Base = None,
    earlier: Annotated[
        str | None, Option("--from", metavar="RUN", help="Build on this run's delivered work.")
    ] = None,
    merge: Annotated[
        bool, Option("--merge", help="With --from and no goal: merge the base into that run's branch.")
    ] = False,
    usd: Usd = None,
    minutes: Minutes = None,
    unattended: Annotated[
        bool, Option("--unattended", help="Take the recommended choice at the gates before a mission's work.")
    ] = False,
    patient: Annotated[bool, Option("--patient", help="Wait for the providers' cheaper tiers.")] = False,
    trial: Annotated[
        bool, Option("--trial", help="On a small budget, leaving a brief's memory alone.")
    ] = False,
    approve: Approve = None,
    detach: Annotated[bool, Option("--detach", help="Print the id instead of following.")] = False,
    json: Json = False,
) -> None:
    """Start a job and follow it."""
    from console.cli import terminal
    from console.cli.approving_ahead import require_a_branch
    from console.cli.following import follow
    from console.cli.offers import completed
    from console.client import jobs, starting
    from console.client.patience import advice_at_the_start
    from loopwright.domain.core.job import MERGE_GOAL

    if merge and (job is not None or earlier is None):
        raise typer.BadParameter("--merge needs --from RUN, and takes no goal")
    if job is None and not merge:
        raise typer.BadParameter("give a job file, a goal in quotes or an issue's URL")
    if approve and detach:
        raise typer.BadParameter(
            "--approve answers only while this command follows the run, so remove --detach"
        )
    options = jobs.Options(
        kind and kind.value, check or [], setup, usd, minutes, unattended, trial, base, patient
    )
    engine = connect()
    order = (
        jobs.read(job or "", options)
        if earlier is None
        else jobs.follow_up(
            job or MERGE_GOAL * merge, options, starting.inherited_job(engine, earlier) | {"merge": merge}
        )
    )
    if approve:
        require_a_branch(order.job)
    if "schedule" in order.job.model_fields_set and job and earlier is None:
        advice = f"This runs it once. To follow its `schedule`, use `loopwright schedule add {quote(job)}`."
        terminal.say(advice, "yellow", terminal.err)
    order = order if json else completed(order)
    started = starting.start(engine, order, run_id)
    if order.starts_empty:
        terminal.say(jobs.STARTS_EMPTY, "yellow", terminal.err)
    if not json and (note := advice_at_the_start(engine.settings, order)):
        terminal.say(note, "yellow", terminal.err)
    if not detach:
        raise typer.Exit(follow(engine, started.id, as_json=json, approves_branch=bool(approve)))
    terminal.data(started) if json else print(started.id)


@commands.command()
def check(
    job: Annotated[str | None, Argument(metavar="[JOB|GOAL]", help=JOB.help)] = None,
    check: Checks = None,
    setup: Setup = None,
    base: Base = None,
    json: Json = False,
    # So that any `run` command can be tried by changing one word.
    kind: Annotated[Kind | None, Option(hidden=True)] = None,
    run_id: Annotated[str | None, Option("--id", hidden=True)] = None,
    approve: Annotated[Approval | None, Option(hidden=True)] = None,
    usd: Annotated[float | None, Option(hidden=True, parser=in_usd)] = None,
    minutes: Annotated[float | None, Option(hidden=True, parser=in_minutes)] = None,
    unattended: Annotated[
        bool, Option("--unattended", "--patient", "--trial", "--detach", hidden=True)
    ] = False,
) -> None:
    """Try a job's set-up and checks on the folder as it is. It takes what `run` takes, and needs no key."""
    from console.cli import checking
    from console.cli.offers import completed
    from console.client import jobs
    from loopwright.settings import Settings

    options = jobs.Options(kind and kind.value, check or [], setup, usd, minutes, unattended, base=base)
    order = jobs.read(job or "Run the checks", options)
    raise typer.Exit(
        0 if checking.check(Settings.load(), (order if json else completed(order)).job, json) else 1
    )


@commands.command()
def verify(
    goal: Annotated[
        str | None, Argument(metavar="[GOAL|JOB]", help="What the change must achieve, or a job file.")
    ] = None,
    check: Annotated[list[str] | None, Option("--check", help="A command that must pass.")] = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="What the change began from; by default the default branch.")
    ] = None,
    setup: Setup = None,
    allow_test_changes: Annotated[
        bool, Option("--allow-test-changes", help="Use the change's tests, configuration and dependencies.")
    ] = False,
    tolerate: Annotated[
        bool, Option("--tolerate", help="Tests that fail on the base may go on failing.")
    ] = False,
    no_verifier: Annotated[bool, Option("--no-verifier", help="Spend nothing, even with a key.")] = False,
    usd: Usd = None,
    minutes: Minutes = None,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    json: Json = False,
    hook: Annotated[bool, Option("--hook", help="Answer the Stop hook of Claude Code or Codex.")] = False,
) -> None:
    """Prove the change in the working tree, whoever made it. Exits 0 if it passes, 1 if not, else 2."""
    from loopwright import secret_tokens

    secret_tokens.load_meanwhile()  # before the slow imports

    from console.cli import verifying
    from console.client.verify.request import Options

    if markdown + json + hook > 1:
        raise typer.BadParameter("choose one of --markdown, --json and --hook")
    options = Options(check or [], base, setup, allow_test_changes, tolerate, not no_verifier, usd, minutes)
    if hook:
        return verifying.answer_hook(goal, options)
    raise typer.Exit(verifying.run(goal, options, as_markdown=markdown, as_json=json))
