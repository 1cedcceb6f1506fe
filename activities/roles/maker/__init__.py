"""Does one task's work, round after round, in a workspace of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from activities.agent.role import READING, Role, commit_log
from activities.roles.maker.advice import ADVISED, Consult
from activities.roles.maker.submit import SubmitWork
from activities.sources.library import load_dossier
from activities.tools.asking import AskHuman, AskPermission
from activities.tools.browsing import Browser
from activities.tools.commands import RunCommand
from activities.tools.conventions import ReadConventions
from activities.tools.desktop import Desktop
from activities.tools.diff import ReadDiff, RestoreFile
from activities.tools.files import EditFile, WriteFile
from activities.tools.mcp import CallMcp
from activities.tools.outputs import check_outputs
from activities.tools.tool import ToolContext
from activities.workspace.workspace import Workspace
from activities.workspace.workspaces import workspace_name
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import MakerBriefing
from loopwright.domain.agents.cache_lifetime import CHANCE_OF_ANOTHER_ROUND
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import AgentTurnsInput
from loopwright.domain.mission.plan import WHOLE
from loopwright.domain.proof.checks import report_files
from loopwright.domain.proof.rounds import failed


class Maker(Role[MakerBriefing]):
    briefing_type = MakerBriefing
    tools = (
        *READING,
        ReadConventions,
        WriteFile,
        EditFile,
        RestoreFile,
        ReadDiff,
        RunCommand,
        AskHuman,
        AskPermission,
        SubmitWork,
    )
    acts_with = (WriteFile, EditFile, RestoreFile, RunCommand, Browser, Desktop)
    max_output = 32_000
    mcp_tool = CallMcp
    reads_conventions = True

    def equip(self, model: Model) -> None:
        if self.briefing.task.browser:
            self.tools = (*self.tools, Browser)
        if self.briefing.task.desktop:
            self.tools = (*self.tools, Desktop)
        if self.briefing.is_advised:
            self.tools = (Consult, *(ADVISED.get(tool, tool) for tool in self.tools))

    @property
    def expected_wait(self) -> float:
        """It tries the checks itself, and then waits while the engine runs them."""
        baseline = self.briefing.baseline
        by_command = {
            each.check: baseline[each.id].seconds for each in self.briefing.criteria if each.id in baseline
        }
        return sum(by_command.values())

    @property
    def chance_of_more(self) -> float:
        return CHANCE_OF_ANOTHER_ROUND if self.briefing.rounds_left > 1 else 0

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        if previous := self.briefing.previous:  # with their commands, which the person may have corrected
            outputs = await check_outputs(context, failed(previous.results))
        else:
            outputs = await check_outputs(context, failed(self.briefing.baseline), self.briefing.criteria)
        return {
            "outputs": outputs,
            "research": [await load_dossier(self.run, ref) for ref in self.briefing.dossiers or ()],
            "log": await commit_log(context) if self.briefing.task.id == WHOLE else [],
        }

    @asynccontextmanager
    async def workspace(self, request: AgentTurnsInput) -> AsyncIterator[Workspace]:
        """The same workspace in every round. It is reset only if the task's base snapshot changes."""
        briefing = self.briefing
        async with self.run.workspaces.use(
            workspace_name(briefing.kind, briefing.task.id),
            briefing.snapshot,
            purpose=briefing.base,
            environment=await self.run.environment(request.environment),
            committed=briefing.base,
            exclude=report_files(briefing.criteria),
        ) as workspace:
            yield workspace

    async def salvage(self, context: ToolContext, reason: str) -> Submitted:
        """What it has written is kept, and goes to a person with the reason."""
        return await SubmitWork(summary=f"The engine stopped it: {reason}", status="impossible").use(context)


ROLE = Maker
