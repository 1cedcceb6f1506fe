"""Commands that answer gates, and steer, pause or stop a run."""

from typing import Annotated

import typer
from typer import Argument, Option

from console.cli.commands.shared import Json, RunId, amount, connect

commands = typer.Typer()

GateId = Annotated[str | None, Argument(metavar="GATE", help="The gate's id, as `gates` shows it.")]
Note = Annotated[str | None, Option(help="Words for the agents.")]


@commands.command()
def gates(json: Json = False) -> None:
    """Show every gate that waits for a person."""
    from console.cli import listing

    listing.gates(connect(), json)


@commands.command()
def approve(
    run_id: RunId,
    gates: Annotated[
        list[str] | None,
        Argument(metavar="GATE...", help="The gate's id, or those of several results of a backlog."),
    ] = None,
    choice: Annotated[str | None, Option(help="By default the first, or at a question only --note.")] = None,
    note: Note = None,
    typed_amount: Annotated[
        str | None, Option("--amount", help="At a budget gate: dollars or minutes to add.")
    ] = None,
    json: Json = False,
) -> None:
    """Approve at a gate."""
    from console.cli.answering import answer, missing_gate

    if not gates:
        raise missing_gate(connect(), run_id, "approve")
    engine, added, gate = connect(), None, gates[0]
    if (status := engine.published(run_id).status).kind == "backlog" and gate not in (
        each.id for each in status.gates
    ):
        from console.cli import backlogs

        if note or typed_amount:
            raise typer.BadParameter("--note and --amount are for one gate, so give that job's own id")
        raise typer.Exit(0 if backlogs.approve(engine, run_id, gates, choice, json) else 1)
    if len(gates) > 1:
        raise typer.BadParameter("give one gate. Only the results of a backlog are approved together")
    if typed_amount:
        lacking = {each.id: each.lacking for each in engine.published(run_id).status.gates}.get(gate)
        added = amount(typed_amount, "--amount", "minutes" if lacking == "minutes" else "usd")
    taken = answer(engine, run_id, "approve", json, gate=gate, choice=choice, note=note, amount=added)
    raise typer.Exit(0 if taken else 1)


@commands.command()
def reject(
    run_id: RunId,
    gate: GateId = None,
    note: Note = None,
    lines: Annotated[
        list[str] | None, Option("--line", help="A note on one line, as 'PATH:LINE: TEXT'. Repeatable.")
    ] = None,
    json: Json = False,
) -> None:
    """Send the work back with --note or --line, or end it without."""
    from console.cli import answering

    if gate is None:
        raise answering.missing_gate(connect(), run_id, "reject")
    taken = answering.reject(connect(), run_id, json, gate=gate, note=note, lines=lines or [])
    raise typer.Exit(0 if taken else 1)


@commands.command()
def steer(run_id: RunId, text: Annotated[str, Argument(help="Your words, in quotes.")]) -> None:
    """Say something to the run's agents. They read it at their next turn."""
    from console.client import steering

    print(steering.steer(connect(), run_id, text))


@commands.command()
def pause(run_id: RunId) -> None:
    """Let the current steps end, then spend nothing until `resume`."""
    from console.client import steering

    steering.pause(connect(), run_id)
    print("Paused.")


@commands.command()
def resume(
    run_id: RunId,
    model: Annotated[str | None, Option(help="Use this in place of a model that the run waits for.")] = None,
) -> None:
    """Go on with a paused, stopped or failed run."""
    from console.client import steering

    if model is None:
        steering.resume(connect(), run_id)
    else:
        steering.replace_model(connect(), run_id, model)
    print(f"Resumed. Follow it with `loopwright watch {run_id}`.")


@commands.command()
def cancel(run_id: RunId) -> None:
    """Stop a run. Its work is kept, and `resume` goes on from there."""
    from console.cli.terminal import say
    from console.client import steering

    engine = connect()
    if (status := steering.cancel(engine, run_id)).kind == "backlog":
        from console.client.backlogs import results

        say(f"Cancelled. {results(engine, run_id).summary} `resume` lets those that were at work go on.")
    else:
        say(status.headline)
