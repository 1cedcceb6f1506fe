"""Commands that help to write a job file."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from console.cli.commands.shared import Json, Kind

commands = typer.Typer()

JobKind = Annotated[Kind, Argument(help="The kind of job.")]


@commands.command()
def init(kind: JobKind = Kind.loop) -> None:
    """Write a commented job file."""
    from console.client.jobs import write_example

    name = write_example(kind.value)
    print(f"Wrote {name}. Edit it, then `loopwright run {name}`.")


@commands.command()
def schema(kind: JobKind) -> None:
    """Print the JSON Schema of a job file."""
    from console.cli import terminal
    from console.client import jobs

    terminal.data(jobs.schema(kind.value))


sources = typer.Typer(help="Try a brief's sources.", no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(sources, name="sources")


@sources.command()
def preview(
    url: Annotated[str, Argument(help="A feed, an index of articles or any page.")], json: Json = False
) -> None:
    """Show what a brief would read at this address."""
    from console.cli import sources

    sources.preview(url, json)


@sources.command("import")
def import_opml(
    file: Annotated[Path, Argument(help="As a feed reader exports it.")], json: Json = False
) -> None:
    """Print the feeds of an OPML export as a job's `sources`."""
    from console.cli import sources

    sources.import_opml(file, json)
