"""Judges a task's work against its criteria. It sees nothing that the maker said."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from activities.agent.role import READING, Role
from activities.roles.verifier.documents import text_changes
from activities.roles.verifier.submit import SubmitVerdicts, changes_code
from activities.tools.browsing import Browser
from activities.tools.commands import RunCommand
from activities.tools.conventions import ReadConventions
from activities.tools.desktop import Desktop
from activities.tools.diff import ReadDiff, diff_pages
from activities.tools.mcp import ReadMcp
from activities.tools.outputs import check_outputs
from activities.tools.tool import ToolContext
from activities.workspace.workspace import Workspace
from activities.workspace.workspaces import workspace_name
from loopwright.domain.agents.briefings import VerifierBriefing
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import AgentTurnsInput
from loopwright.domain.proof.checks import report_files

WINDOW_A_PAGE, MOST_PAGES_GIVEN = 50_000, 4  # a page is about 8,000 tokens


class Verifier(Role[VerifierBriefing]):
    briefing_type = VerifierBriefing
    tools = (
        *READING,
        ReadConventions,
        ReadDiff,
        RunCommand,
        SubmitVerdicts,
    )
    acts_with = (RunCommand,)  # it may foresee the output, since the engine looks up what it quotes
    max_output = 16_000
    mcp_tool = ReadMcp
    reads_conventions = True

    def equip(self, model: Model) -> None:
        self._model = model
        if self.briefing.task.browser:
            self.tools = (*self.tools, Browser)
        if self.briefing.task.desktop:
            self.tools = (*self.tools, Desktop)

    @property
    def diff_pages(self) -> int:
        """It must read them all anyway, and each that it has to ask for costs a turn."""
        return min(max(self.run.catalog.context_window(self._model) // WINDOW_A_PAGE, 1), MOST_PAGES_GIVEN)

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        diff = await asyncio.to_thread(diff_pages, context)
        return {
            "outputs": await check_outputs(context, self.briefing.checks),
            "diff": diff,
            "must_reopen": self.briefing.must_reopen,
            "text_changes": await text_changes(self.run, self.briefing),
            "changes_code": await asyncio.to_thread(changes_code, context),
        }

    @asynccontextmanager
    async def workspace(self, request: AgentTurnsInput) -> AsyncIterator[Workspace]:
        """A fresh copy for each assignment, so nothing that it does reaches the work."""
        briefing = self.briefing
        async with self.run.workspaces.use(
            workspace_name(briefing.kind, briefing.task.id),
            briefing.snapshot,
            purpose=request.assignment.id,
            environment=await self.run.environment(request.environment),
            exclude=report_files([*briefing.criteria, *briefing.settled]),
        ) as workspace:
            yield workspace


ROLE = Verifier
