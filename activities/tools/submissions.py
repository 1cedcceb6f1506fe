"""How plans, criteria and a maker's work are handed in."""

import asyncio
from typing import Literal

from pydantic import BaseModel, Field

from activities.breaches import find_breaches
from activities.tools.tool import Bench, Tool, ToolError
from loopwright.domain.agents import Submitted
from loopwright.domain.breaches import described, remedies
from loopwright.domain.briefings import Making, Planning
from loopwright.domain.job import InnerPath, Line
from loopwright.domain.plan import Plan, Sharpened
from loopwright.domain.rounds import Work
from loopwright.domain.text import abridge, listing

SUBMIT = "submit"
MAX_PLAN_BYTES = 150_000
REPORT = "TASK-REPORT.md"


def submitted(result: BaseModel) -> Submitted:
    return Submitted(result=result.model_dump(mode="json"))


class SubmitPlan(Tool, Plan, frozen=True):
    """Hand in the whole plan. It goes to the person for approval."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        planning = bench.briefed(Planning)
        _require_modest(self)
        if taken := {each.id for each in self.criteria} & {each.id for each in bench.site.job.criteria}:
            raise ToolError(f"The person's criteria already use these ids: {listing(taken)}. Choose others.")
        if planning.version and (self.questions or self.web_questions):
            raise ToolError("Research is over, so ask no questions. Put what is unknown in `risks`.")
        return submitted(self)


class SubmitCriteria(Tool, Sharpened, frozen=True):
    """Hand in the rewritten criteria for every task."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        _require_modest(self)
        return submitted(self)


def _require_modest(result: BaseModel) -> None:
    if len(result.model_dump_json().encode()) > MAX_PLAN_BYTES:
        raise ToolError(f"This is over {MAX_PLAN_BYTES:,} bytes. Point to files instead of quoting them.")


class SubmitWork(Tool, frozen=True):
    """End your round. The workspace is then checked and verified as it stands."""

    name = SUBMIT
    summary: Line = Field(description="What you did. In a read-only task: your whole report, with evidence.")
    verification: str = Field("", max_length=4_000, description="What you ran, and what you saw.")
    risks: list[Line] = Field(default_factory=list, max_length=10)
    open_questions: list[Line] = Field(default_factory=list, max_length=10)
    status: Literal["done", "impossible"] = Field(
        "done", description="impossible: it cannot be done honestly, or the criteria contradict each other."
    )
    samples: list[InnerPath] = Field(
        default_factory=list, max_length=20, description="Files to show for criteria that a person judges."
    )
    keep_ignored: list[InnerPath] = Field(
        default_factory=list,
        max_length=100,
        description="New files that belong to the work though git ignores them.",
    )

    async def use(self, bench: Bench) -> Submitted:
        work = await asyncio.to_thread(self._take, bench)
        making = bench.briefed(Making)
        # The workflow audits whatever is handed in. Saying so now only saves the maker a round.
        if self.status == "done" and (
            found := await find_breaches(bench.site, making, bench.grants, work.snapshot)
        ):
            raise ToolError(
                f"Your contract does not allow this. {described(found)} {remedies(found)}\n{work.diffstat}"
            )
        return submitted(work)

    def _take(self, bench: Bench) -> Work:
        making = bench.briefed(Making)
        snapshots, snapshot = bench.site.snapshots, bench.workspace.snapshot(self.keep_ignored)
        remarks = {
            "Verification": self.verification,
            "Risks": " ".join(self.risks),
            "Open": " ".join(self.open_questions),
        }
        report = "\n".join([self.summary, *(f"{label}: {text}" for label, text in remarks.items() if text)])
        if making.task.read_only:  # the report is the work, and is verified as a file; all else is dropped
            snapshot = snapshots.with_files(making.base, {REPORT: f"{report}\n".encode()})
        return Work(
            snapshot=snapshot,
            diffstat=snapshots.diffstat(making.base, snapshot),
            summary=abridge(report, 12_000),
            impossible=self.status == "impossible",
            samples=self.samples,
            left_out=[]
            if making.task.read_only
            else [bench.site.mask(path) for path in bench.workspace.left_out()[:100]],
        )
