"""How the commander, a researcher and a maker hand in their work."""

import asyncio
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field

from activities.tools.tool import Bench, Tool, ToolError
from activities.workspace.git import GitError
from loopwright.domain.agents import Finding, Findings, Inquiry, Making, Planning, Researching, Submitted
from loopwright.domain.job import InnerPath, Line, Strict
from loopwright.domain.plan import Plan
from loopwright.domain.protection import trespasses
from loopwright.domain.rounds import Work
from loopwright.domain.text import listing, quotes, shorten

SUBMIT = "submit"
MAX_PLAN_BYTES = 150_000
MAX_DIFF = 2_000_000


def submitted(result: BaseModel) -> Submitted:
    return Submitted(result=result.model_dump(mode="json"))


class SubmitPlan(Tool, Plan, frozen=True):
    """Hand in the whole plan. It goes to the person for approval."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        planning = bench.briefed(Planning)
        if len(self.model_dump_json().encode()) > MAX_PLAN_BYTES:
            raise ToolError(
                f"The plan is over {MAX_PLAN_BYTES:,} bytes. Point to files instead of quoting them."
            )
        if taken := {each.id for each in self.criteria} & {each.id for each in bench.site.job.criteria}:
            raise ToolError(f"The person's criteria already use these ids: {listing(taken)}. Choose others.")
        if planning.version and self.questions:
            raise ToolError("Research is over, so `questions` must be empty. Put what is unknown in `risks`.")
        return submitted(self)


class Citation(Strict):
    claim: Line = Field(description="One fact.")
    url: Line = Field(description="The source: a file's path in the repository.")
    quote: Line = Field(description="The words in that file that show it, copied exactly.")


class SubmitFindings(Tool, frozen=True):
    """Hand in your answer. The engine looks for each quotation in its source."""

    name = SUBMIT
    answer: Line = Field(description="The answer in a few sentences, or that it was not found.")
    findings: list[Citation] = Field(default_factory=list, max_length=40)
    unknown: list[Line] = Field(
        default_factory=list, max_length=20, description="What you could not establish."
    )

    async def use(self, bench: Bench) -> Submitted:
        researching = bench.briefed(Researching)
        findings = [
            Finding(**each.model_dump(), verified=await asyncio.to_thread(_stands, each, bench))
            for each in self.findings
        ]
        unverified = [f"“{shorten(each.quote, 80)}” in {each.url}" for each in findings if not each.verified]
        if unverified and not any(call.name == SUBMIT for call, _ in bench.observations):
            raise ToolError(
                f"These quotations are not in their sources: {listing(unverified)}. Correct or drop them."
            )
        report = Findings(answer=self.answer, findings=findings, unknown=self.unknown)
        ref = await bench.site.keep(report.model_dump_json())
        return submitted(Inquiry(question=researching.question, findings=ref))


def _stands(citation: Citation, bench: Bench) -> bool:
    try:
        source = bench.site.snapshots.read(bench.briefing.snapshot, str(PurePosixPath(citation.url)))
    except GitError:
        return False
    return quotes(bench.site.masker.mask(source), citation.quote)


class SubmitWork(Tool, frozen=True):
    """End your round. The workspace is then checked and verified as it stands."""

    name = SUBMIT
    summary: Line = Field(
        description="For the person: what you changed, what you ran and saw, and any risk or open question."
    )
    status: Literal["done", "impossible"] = Field(
        "done", description="impossible: it cannot be done honestly, or the criteria contradict each other."
    )
    samples: list[InnerPath] = Field(
        default_factory=list, max_length=20, description="Files to show for criteria that a person judges."
    )

    async def use(self, bench: Bench) -> Submitted:
        return submitted(await asyncio.to_thread(self._take, bench))

    def _take(self, bench: Bench) -> Work:
        making = bench.briefed(Making)
        snapshots, snapshot = bench.site.snapshots, bench.workspace.snapshot()
        if self.status == "done":
            goal = f"{bench.site.job.goal} {making.task.background} {making.note}"
            granted = [*bench.grants.files, *bench.grants.tests]
            if found := trespasses(snapshots.changes(making.base, snapshot), making.task, goal, granted):
                raise ToolError(
                    f"Your contract does not allow these changes: {listing(found, 30)}. Undo them "
                    "(`restore_file` brings a file back), or use `ask_permission` with the action `files`."
                )
            if len(snapshots.diff(making.base, snapshot)) > MAX_DIFF:
                raise ToolError(
                    f"The diff is over {MAX_DIFF:,} characters, too much to verify. Remove generated files:\n"
                    + snapshots.diffstat(making.base, snapshot)
                )
        return Work(
            snapshot=snapshot,
            diffstat=snapshots.diffstat(making.base, snapshot),
            summary=self.summary,
            impossible=self.status == "impossible",
            samples=self.samples,
        )
