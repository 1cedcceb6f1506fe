"""Slips in typing a command line: another tool's word for a command, and quotes that were left out."""

import re
from typing import Any

from typer import TyperException
from typer.core import TyperGroup

OTHER_WORDS = {
    "help": "`loopwright --help` lists the commands.",
    "version": "Use `loopwright --version`.",
    "start": "`run` starts a job, and `up` starts the background processes.",
    "stop": "`cancel ID` stops a run, and `down` stops the background processes.",
    **dict.fromkeys(("status", "ls", "ps"), "`list` shows every run, and `show ID` shows one."),
    **dict.fromkeys(("log", "logs"), "`watch ID` prints a run's log."),
}
TAKE_A_COMMAND = ("--check", "--setup")
QUOTING = 'Put a goal, a note or a command that has spaces in quotes, as in --check "pytest -q".'


class HelpfulGroup(TyperGroup):
    """Typer keeps the classes of contexts and commands private, hence `Any`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if advice := OTHER_WORDS.get(args[0]):
            ctx.fail(f"No such command '{args[0]}'. {advice}")
        for option, command, following in zip(args, args[1:], args[2:], strict=False):
            if option not in TAKE_A_COMMAND or " " in command or command == "auto":
                continue
            # `--check make test` would run `make`, and take `test` for the goal.
            if following != "-h" and re.fullmatch(r"-[a-zA-Z]+|[a-z][a-z:_-]*", following):
                ctx.fail(
                    f'Put the whole command in quotes, as in {option} "{command} {following}". '
                    f"If `{following}` is the goal, give it before the options."
                )
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TyperException as error:
            if error.message.startswith("Got unexpected extra argument"):
                error.message += f". {QUOTING}"
            raise
