"""The `Research` workflow: a goal, answered with citations that were all checked."""

from typing import Any

from temporalio import workflow

from loopwright.domain.briefings import Outlining
from loopwright.domain.contracts import HAND_IN, ForRun
from loopwright.domain.findings import is_url
from loopwright.domain.inquiry import Inquiry, Outline, Subject
from loopwright.domain.job import ResearchJob
from loopwright.domain.status import Status
from loopwright.domain.text import counted
from workflows.agents import insist
from workflows.base import RunWorkflow
from workflows.endings import Ending
from workflows.inquiring import inquire
from workflows.preparing import prepare
from workflows.run import Run

EVERY_QUESTION = "Every question is answered from sources that are fit to answer it."


@workflow.defn
class Research(RunWorkflow):
    kind = "research"

    @workflow.run
    async def run(self, *arguments: Any) -> Status:
        return await self.conduct(arguments)

    async def method(self, run: Run) -> None:
        state = run.state
        await prepare(run)
        inquiry = state.inquiry = state.inquiry or await _outline(run)
        await inquire(run, inquiry)
        await run.save()
        state.delivery = await run.act(HAND_IN, ForRun(run=state.key), "Write the report")
        run.log(state.delivery.place, "file")
        answer = inquiry.edited.summary if inquiry.edited else "Nothing was found."
        open_points = len(inquiry.unknowns) + len(inquiry.skipped)
        caveat = f" It names {counted(open_points, 'open point')}." if open_points else ""
        raise Ending(
            "partial" if open_points else "accepted", f"{answer} The report is {state.delivery.place}{caveat}"
        )


async def _outline(run: Run) -> Inquiry:
    job = run.state.job
    assert isinstance(job, ResearchJob)
    if job.questions and not job.repo and all(map(is_url, job.sources)):  # nothing is left to decide
        return Inquiry.of((Subject(question=each) for each in job.questions), job.until or EVERY_QUESTION)
    await run.enter("plan", "The commander is listing the questions.")
    outline = await insist(
        run, "commander", "commander", Outlining(snapshot=run.state.origin.snapshot), Outline
    )
    return Inquiry.of(outline.questions, outline.until)
