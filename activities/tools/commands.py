"""Running a command in the sandbox."""

from dataclasses import replace

from pydantic import Field

from activities.sandbox import CommandResult
from activities.tools.outputs import shortened
from activities.tools.tool import MAX_RESULT, FlaggedText, Tool, ToolContext, ToolError
from loopwright.domain.secrets.masking import PLACEHOLDER

FOR_A_FAILURE, FOR_A_SUCCESS = 10_000, MAX_RESULT - 1_000  # characters


class RunCommand(Tool, frozen=True):
    """Run a shell command in the top folder, offline. What it starts ends with it. Files in $TMPDIR last."""

    name = "run"
    repeatable = False
    command: str
    seconds: float = Field(300, gt=0, description="Timeout.")

    async def use(self, context: ToolContext) -> FlaggedText:
        if placeholder := PLACEHOLDER.search(self.command):
            raise ToolError(
                f"{placeholder[0]} stands for a secret, and a command would take it literally. "
                "Use the variable that holds it, or change the file with edit_file."
            )
        result = await context.shell.run(self.command, seconds=self.seconds)
        has_failed = result.timed_out or result.exit_code
        if has_failed or len(result.output) > FOR_A_SUCCESS:  # else it may be a file, which must stay exact
            room = FOR_A_FAILURE if has_failed else FOR_A_SUCCESS
            result = replace(result, output=await shortened(context, result.output, room))
        return FlaggedText(report(result), "command_failed" if has_failed else None)


def report(result: CommandResult) -> str:
    ending = f"Stopped after {result.seconds:.0f} s" if result.timed_out else f"Exit code {result.exit_code}"
    return f"{result.output.rstrip()}\n[{ending}.]".lstrip("\n")
