"""Every role is the same loop with another prompt, tool set and result."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from filelock import AsyncFileLock

from activities.site import Site
from activities.tools.asking import AskHuman, AskPermission
from activities.tools.changes import ReadDiff, RestoreFile
from activities.tools.commands import Run
from activities.tools.files import EditFile, Grep, ListFiles, ReadFile, WriteFile
from activities.tools.submissions import SubmitFindings, SubmitPlan, SubmitWork
from activities.tools.tool import Bench, Tool
from activities.tools.verdicts import SubmitVerdicts
from activities.workspace.workspaces import Workspace
from loopwright.domain.agents import Briefing, GaveUp, Making, Submitted, Verifying
from loopwright.domain.checks import report_path
from loopwright.domain.contracts import Stint
from loopwright.domain.text import digest

READING: tuple[type[Tool], ...] = (ReadFile, ListFiles, Grep)
MAKING: tuple[type[Tool], ...] = (WriteFile, EditFile, RestoreFile, ReadDiff, Run)


@dataclass(frozen=True)
class Role:
    tools: tuple[type[Tool], ...]
    max_output: int  # thinking counts too; each call reserves this much

    def tool(self, name: str) -> type[Tool] | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    async def salvage(self, bench: Bench, reason: str) -> Submitted | GaveUp:
        """What a maker has written is kept, and goes to a person with the reason."""
        if SubmitWork not in self.tools:
            return GaveUp(reason=reason)
        return await SubmitWork(summary=f"The engine stopped it: {reason}.", status="impossible").use(bench)


ROLES = {
    "commander": Role((*READING, AskHuman, SubmitPlan), 24_000),
    "researcher": Role((*READING, SubmitFindings), 12_000),
    "maker": Role((*READING, *MAKING, AskHuman, AskPermission, SubmitWork), 32_000),
    "verifier": Role((*READING, ReadDiff, Run, SubmitVerdicts), 16_000),
}


@asynccontextmanager
async def workspace_for(site: Site, briefing: Briefing, stint: Stint) -> AsyncIterator[Workspace]:
    """A maker keeps its copy from round to round, a verifier's is thrown away, and readers share one."""
    if not isinstance(briefing, Making | Verifying):
        name = f"reading-{briefing.snapshot[:8]}"
        async with (
            AsyncFileLock(site.snapshots.folder / f"{name}.lock"),
            site.workspaces.use(name, briefing.snapshot, purpose="reading") as workspace,
        ):
            pass
        yield workspace
        return
    async with site.workspaces.use(
        f"{briefing.kind}-{digest(briefing.task.id)[:8]}",
        briefing.snapshot,
        purpose=briefing.base if isinstance(briefing, Making) else stint.assignment.id,
        environment=await site.environment(stint.environment),
        exclude=[f"/{path}" for path in map(report_path, briefing.criteria) if path],
    ) as workspace:
        yield workspace
