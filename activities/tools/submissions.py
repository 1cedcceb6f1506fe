"""How plans, criteria and a maker's work are handed in."""

import asyncio
import re
from typing import Literal

from pydantic import BaseModel, Field

from activities.library import load_dossier
from activities.tools.tool import Bench, Tool, ToolError
from activities.workspace.merging import unresolved
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Making, Planning
from loopwright.domain.findings import strange_urls, urls_in
from loopwright.domain.job import InnerPath, Line
from loopwright.domain.plan import REPAIR, Plan, Sharpened
from loopwright.domain.protection import trespasses
from loopwright.domain.rounds import Snapshot, Work
from loopwright.domain.text import abridge, listing

SUBMIT = "submit"
MAX_PLAN_BYTES = 150_000
REPORT = "TASK-REPORT.md"
MAX_DIFF = 2_000_000
PROSE = (".md", ".mdx", ".txt", ".rst", ".adoc", ".tex", ".html")
_NO_CITATION = re.compile(r"://(localhost|www\.w3\.org|(\w+\.)?example\.(com|org))([:/]|$)")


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

    async def use(self, bench: Bench) -> Submitted:
        work = await asyncio.to_thread(self._take, bench)
        if self.status == "done" and (invented := await _unchecked_links(bench, work.snapshot)):
            raise ToolError(
                f"Your prose cites addresses that research did not verify: {listing(invented)}. "
                "Cite only the sources of the verified findings."
            )
        return submitted(work)

    def _take(self, bench: Bench) -> Work:
        making = bench.briefed(Making)
        snapshots, snapshot = bench.site.snapshots, bench.workspace.snapshot()
        remarks = {
            "Verification": self.verification,
            "Risks": " ".join(self.risks),
            "Open": " ".join(self.open_questions),
        }
        report = "\n".join([self.summary, *(f"{label}: {text}" for label, text in remarks.items() if text)])
        if making.task.read_only:  # the report is the work, and is verified as a file; all else is dropped
            snapshot = snapshots.with_files(making.base, {REPORT: f"{report}\n".encode()})
        elif self.status == "done":
            goal = f"{bench.site.job.goal} {making.task.background} {making.note}"
            granted = [*bench.grants.files, *bench.grants.tests]
            if found := trespasses(snapshots.changes(making.base, snapshot), making.task, goal, granted):
                raise ToolError(
                    f"Your contract does not allow these changes: {listing(found, 30)}. Undo them "
                    "(`restore_file` brings a file back), or use `ask_permission` with the action `files`."
                )
            if REPAIR in making.task.id and (marked := unresolved(snapshots, making.base, snapshot)):
                raise ToolError(f"Conflict markers remain in {listing(marked, 30)}. Resolve them.")
            if len(snapshots.diff(making.base, snapshot)) > MAX_DIFF:
                raise ToolError(
                    f"The diff is over {MAX_DIFF:,} characters, too much to verify. Remove generated files:\n"
                    + snapshots.diffstat(making.base, snapshot)
                )
        return Work(
            snapshot=snapshot,
            diffstat=snapshots.diffstat(making.base, snapshot),
            summary=abridge(report, 12_000),
            impossible=self.status == "impossible",
            samples=self.samples,
        )


async def _unchecked_links(bench: Bench, snapshot: Snapshot) -> list[str]:
    """Prose written from research may cite its verified sources, and what the project or the person did."""
    site, making = bench.site, bench.briefed(Making)
    if making.dossiers is None:
        return []
    facts = [finding for ref in making.dossiers for finding in (await load_dossier(site, ref)).verified]
    said = [site.job.asked, making.note, *(f"{fact.url} {fact.quote}" for fact in facts)]

    def search() -> list[str]:
        changes = site.snapshots.changes(making.base, snapshot)
        prose = [
            path
            for path, change in changes.items()
            if change in ("added", "modified") and path.lower().endswith(PROSE)
        ]
        strange = strange_urls(
            "\n".join(site.snapshots.read(snapshot, path) for path in prose), urls_in("\n".join(said))
        )
        return [
            url
            for url in strange
            if not _NO_CITATION.search(url) and not site.snapshots.holding(making.base, url)
        ]

    return await asyncio.to_thread(search)
