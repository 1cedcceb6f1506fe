"""Commands about what runs cost, how much of them was used, and the lessons drawn."""

from typing import Annotated

import typer
from typer import Argument, Option

from console.cli.commands.shared import Json, RunId, connect

commands = typer.Typer()


@commands.command()
def costs(
    run_id: Annotated[str | None, Argument(metavar="[ID]", help="A run, or a verification.")] = None,
    json: Json = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show what each job cost, or each agent of one run."""
    from console.cli.costs import costs

    if json and csv:
        raise typer.BadParameter("choose one of --json and --csv")
    costs(connect(), run_id, json, csv)


def _percent(typed: str) -> int:
    if not ((number := typed.removesuffix("%").strip()).isdecimal() and int(number) <= 100):
        raise typer.BadParameter(f"`{typed}` is not a whole number from 0 to 100")
    return int(number)


@commands.command()
def feedback(
    run_id: RunId,
    adopted: Annotated[int, Option(metavar="PERCENT", parser=_percent, help="How much you really used.")],
    rework_minutes: Annotated[int | None, Option(min=0, help="Your own time spent mending it.")] = None,
    note: Annotated[str | None, Option(help="What was wrong or missing.")] = None,
    reflect: Annotated[bool, Option("--lessons/--no-lessons", help="Ask for lessons, for up to $2.")] = True,
    json: Json = False,
) -> None:
    """Record how much of a finished run's result was used."""
    from console.cli.learning import feedback

    feedback(connect(), run_id, reflect, json, adopted=adopted, rework_minutes=rework_minutes, note=note)


lessons = typer.Typer(rich_markup_mode=None)
commands.add_typer(lessons, name="lessons")
LessonNumber = Annotated[int, Argument(metavar="N", min=1, max=2**31 - 1, help="As `lessons` shows it.")]


@lessons.callback(invoke_without_command=True)
def list_lessons(context: typer.Context, json: Json = False) -> None:
    """List, accept or drop the lessons drawn from your feedback."""
    if not context.invoked_subcommand:
        from console.cli import learning

        learning.list_lessons(connect(), json)


@lessons.command()
def accept(number: LessonNumber) -> None:
    """Give this lesson to later planning."""
    from console.cli import learning

    learning.decide(connect(), number, "accepted")


@lessons.command()
def drop(number: LessonNumber) -> None:
    """Keep this lesson out of planning, also if it was accepted."""
    from console.cli import learning

    learning.decide(connect(), number, "dropped")
