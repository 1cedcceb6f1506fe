"""The `Reflection` workflow: the commander looks back on a finished run and its feedback."""

from typing import NoReturn

from temporalio import workflow

from loopwright.domain.agents import GaveUp
from loopwright.domain.briefings import Reflecting
from loopwright.domain.gates import Gate
from loopwright.domain.state import RunState
from workflows.agents import try_for
from workflows.endings import Ending
from workflows.run import Run


class _Unwatched(Run):
    """Lessons are not worth a person's wait, so whatever would open a gate ends the attempt."""

    async def ask(self, question: Gate) -> NoReturn:
        raise Ending("stopped", question.question)


@workflow.defn
class Reflection:
    @workflow.run
    async def run(self, state: RunState) -> str:
        """Returns why it came to nothing, if it did."""
        assert state.about
        state.key, run = workflow.info().first_execution_run_id, _Unwatched(state)
        await run.save(documents=False)
        try:
            end = await try_for(run, "commander's lessons", "commander", Reflecting(about=state.about))
        except Ending as ending:
            end = GaveUp(reason=ending.summary)
        trouble = end.reason if isinstance(end, GaveUp) else ""
        state.outcome = "failed" if trouble else "accepted"
        await run.save(documents=False)
        return trouble
