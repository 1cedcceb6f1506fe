"""The entry point: gathers the commands, and turns the failures that a person can mend into one sentence."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from console.cli.commands import deciding, job_files, learning, logins, runs, schedules, services, starting
from console.cli.slips import HelpfulGroup
from loopwright import environment

app = typer.Typer(
    help="Long agent jobs that are called done only with proof.",
    cls=HelpfulGroup,
    context_settings={"help_option_names": ["--help", "-h"]},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (starting, runs, deciding, learning, job_files, logins, schedules, services):
    app.add_typer(group.commands)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"loopwright {version('loopwright')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    environment.conceal()  # `worker`, `inbox`, `run` and `watch` may live for days
    # Most of a short command is imports, whose objects the collector would scan again and again, and at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a goal may be in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        app()
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        from console.cli.terminal import complain
        from loopwright import disk
        from loopwright.domain.core.errors import BadInput
        from loopwright.settings import data_folder
        from loopwright.store.backends import cause_of

        if shortage := disk.shortage(data_folder()):
            complain(f"{shortage} This command failed: {cause_of(error)}.")
        elif isinstance(error, OperationalError):
            complain(f"The store failed: {cause_of(error)}. Try again once it is back.")
        elif isinstance(error, BadInput) or disk.is_lack_of_room(error):
            complain(str(error))
        else:
            raise
        sys.exit(2)
