"""Running a command in the sandbox."""

from pydantic import Field

from activities.tools.tool import Bench, Tool
from activities.workspace.sandbox import Outcome


class Run(Tool, frozen=True):
    """Run a shell command in the workspace and get its output and exit code.

    There is no network and no input. Each command starts afresh in the workspace's top folder, and
    whatever it started ends with it, so start a server and use it within one command.
    """

    name = "run"
    repeatable = False
    command: str
    seconds: float = Field(300, gt=0, description="When to stop it.")

    async def use(self, bench: Bench) -> str:
        return report(await bench.shell.run(self.command, seconds=self.seconds))


def report(outcome: Outcome) -> str:
    ending = (
        f"Stopped after {outcome.seconds:.0f} s" if outcome.timed_out else f"Exit code {outcome.exit_code}"
    )
    return f"{outcome.output.rstrip()}\n[{ending}.]".lstrip("\n")
