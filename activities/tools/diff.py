"""Seeing and undoing changes, by the engine's own record, which no command can alter."""

import asyncio

from pydantic import Field

from activities.tools.tool import MAX_RESULT, Tool, ToolContext, ToolError
from loopwright.domain.agents.briefings import MakerBriefing, VerifierBriefing
from loopwright.domain.core.job import InnerPath
from loopwright.domain.text.strings import counted, pages

DIFF_PAGE = MAX_RESULT - 1_000


def diff_pages(context: ToolContext) -> list[str]:
    briefing = context.briefing
    assert isinstance(briefing, MakerBriefing | VerifierBriefing)
    snapshot = context.workspace.snapshot() if isinstance(briefing, MakerBriefing) else briefing.snapshot
    diff = context.run.snapshots.diff(briefing.base, snapshot) or "No file was changed."
    return pages(context.run.masker.mask(diff), DIFF_PAGE)


class ReadDiff(Tool, frozen=True):
    """Read the work's diff."""

    name = "read_diff"
    page: int = Field(1, ge=1)

    async def use(self, context: ToolContext) -> str:
        diff = await asyncio.to_thread(diff_pages, context)
        if self.page > len(diff):
            raise ToolError(f"The diff has only {counted(len(diff), 'page')}.")
        return f"{diff[self.page - 1]}\n[Page {self.page} of {len(diff)}.]"


class RestoreFile(Tool, frozen=True):
    """Put a file back as it was at the baseline."""

    name = "restore_file"
    path: InnerPath

    async def use(self, context: ToolContext) -> str:
        making = context.briefing_as(MakerBriefing)
        path = self.path.removeprefix("./")
        if not await asyncio.to_thread(
            context.run.snapshots.export, making.base, context.workspace.folder, [path]
        ):
            raise ToolError(f"The baseline has no file {path}. If you added it, delete it with `run`.")
        return f"Restored {path}."
