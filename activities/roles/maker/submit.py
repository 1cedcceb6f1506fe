"""How a maker hands in its work."""

import asyncio
from typing import Literal

from pydantic import Field

from activities.proof.audit import find_breaches
from activities.tools.submit import SUBMIT, submitted
from activities.tools.tool import Tool, ToolContext, ToolError
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import MakerBriefing
from loopwright.domain.core.job import InnerPath, Line
from loopwright.domain.mission.plan import WHOLE
from loopwright.domain.proof.breaches import described, remedies
from loopwright.domain.proof.reproductions import Dispute
from loopwright.domain.proof.rounds import Work
from loopwright.domain.text.strings import abridge, listing

REPORT = "TASK-REPORT.md"
LONGEST_REMARK = 1_000  # each round's stay in the run's state


class SubmitWork(Tool, frozen=True):
    """Hand in the workspace as it stands."""

    name = SUBMIT
    summary: Line
    verification: str = Field("", max_length=4_000, description="What you ran and saw.")
    commit_message: str = Field("", max_length=8_000)
    risks: list[Line] = Field(default_factory=list, max_length=10)
    open_questions: list[Line] = Field(default_factory=list, max_length=10)
    status: Literal["done", "impossible"] = "done"
    samples: list[InnerPath] = Field(
        default_factory=list, max_length=20, description="Files for a person to judge by eye or ear."
    )
    keep_ignored: list[InnerPath] = Field(
        default_factory=list, max_length=100, description="Git-ignored files that belong to the work."
    )
    disputes: list[Dispute] = Field(
        default_factory=list, max_length=10, description="Of a verifier's commands."
    )

    @classmethod
    def needless_arguments(cls, context: ToolContext) -> set[str]:
        making = context.briefing_as(MakerBriefing)
        is_needed = {
            "commit_message": bool(context.run.job.repo) and making.task.id == WHOLE,
            "disputes": making.is_verified,
        }
        return {name for name in is_needed if not is_needed[name]}

    async def use(self, context: ToolContext) -> Submitted:
        making = context.briefing_as(MakerBriefing)
        known = [each.id for each in making.reproductions]
        if strays := [each.id for each in self.disputes if each.id not in known]:
            raise ToolError(
                f"No verifier's command has the id {listing(strays)}. Those that you can dispute: "
                f"{listing(known, 50) or 'none'}. To object to anything else, use `ask_human`."
            )
        work = await asyncio.to_thread(self._take, context)
        # The workflow audits whatever is handed in. Saying so now only saves the maker a round.
        if self.status == "done" and (
            found := await find_breaches(context.run, making, context.grants, work.snapshot)
        ):
            raise ToolError(
                f"Your contract does not allow this. {described(found)} {remedies(found)}\n{work.diffstat}"
            )
        return submitted(work)

    def _take(self, context: ToolContext) -> Work:
        making = context.briefing_as(MakerBriefing)
        snapshots, snapshot = context.run.snapshots, context.workspace.snapshot(self.keep_ignored)
        said = Work(
            snapshot=snapshot,
            diffstat="",
            summary=self.summary,
            verification=self.verification,
            risks=[abridge(each, LONGEST_REMARK) for each in self.risks],
            open_questions=[abridge(each, LONGEST_REMARK) for each in self.open_questions],
        )
        if making.task.read_only:  # the report is the work, and is verified as a file; all else is dropped
            snapshot = snapshots.with_files(making.base, {REPORT: f"{said.report}\n".encode()})
            said = Work(snapshot=snapshot, diffstat="", summary=abridge(said.report, 12_000))
        left_out = [] if making.task.read_only else context.workspace.left_out()[:100]
        return said.model_copy(
            update={
                "diffstat": snapshots.diffstat(making.base, snapshot),
                "impossible": self.status == "impossible",
                "samples": self.samples,
                "disputes": self.disputes,
                "commit_message": self.commit_message,
                "left_out": list(map(context.run.mask, left_out)),
            }
        )
