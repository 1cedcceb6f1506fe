"""Seeing and undoing changes, by the engine's own record, which no command can alter."""

import asyncio

from pydantic import Field

from activities.tools.tool import MAX_RESULT, Bench, Tool, ToolError
from loopwright.domain.briefings import Making, Verifying
from loopwright.domain.job import InnerPath
from loopwright.domain.text import counted, pages

DIFF_PAGE = MAX_RESULT - 1_000


def diff_pages(bench: Bench) -> list[str]:
    briefing = bench.briefing
    assert isinstance(briefing, Making | Verifying)
    snapshot = bench.workspace.snapshot() if isinstance(briefing, Making) else briefing.snapshot
    diff = bench.site.snapshots.diff(briefing.base, snapshot) or "No file was changed."
    return pages(bench.site.masker.mask(diff), DIFF_PAGE)


class ReadDiff(Tool, frozen=True):
    """Read one page of the diff between the baseline and the work."""

    name = "read_diff"
    page: int = Field(1, ge=1)

    async def use(self, bench: Bench) -> str:
        diff = await asyncio.to_thread(diff_pages, bench)
        if self.page > len(diff):
            raise ToolError(f"The diff has only {counted(len(diff), 'page')}.")
        return f"{diff[self.page - 1]}\n[Page {self.page} of {len(diff)}.]"


class RestoreFile(Tool, frozen=True):
    """Put a file back as it was at the baseline, whether you changed or deleted it."""

    name = "restore_file"
    path: InnerPath

    async def use(self, bench: Bench) -> str:
        making = bench.briefed(Making)
        path = self.path.removeprefix("./")
        if not await asyncio.to_thread(
            bench.site.snapshots.export, making.base, bench.workspace.folder, [path]
        ):
            raise ToolError(f"The baseline has no file {path}. If you added it, delete it with `run`.")
        return f"Restored {path}."
