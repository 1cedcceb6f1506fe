"""One researcher for each question, in parallel. One that fails leaves a gap, and the others go on."""

from collections.abc import Sequence

from temporalio.exceptions import ActivityError, is_cancelled_exception

from loopwright.domain.agents import GaveUp, Inquiry, Researching
from loopwright.domain.text import counted, shorten
from workflows.agents import work
from workflows.run import Run, together


async def research(run: Run, questions: Sequence[str]) -> None:
    state = run.state
    open_questions = {
        number: text for number, text in enumerate(questions, 1) if number not in state.inquiries
    }
    if not open_questions:
        return
    await run.enter("research", f"Researching {counted(len(open_questions), 'question')}.")

    async def inquire(number: int, question: str) -> None:
        briefing = Researching(snapshot=state.origin.snapshot, question=question)
        try:
            end = await work(run, f"researcher {number}", "researcher", briefing)
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            del state.assignments[f"researcher {number}"]
            end = GaveUp(reason=f"the researcher failed: {error.cause}")
        if isinstance(end, GaveUp):
            state.inquiries[number] = Inquiry(question=question, gap=end.reason)
            run.log(f"Gap: “{shorten(question, 200)}” is unanswered, because {end.reason}")
        else:
            state.inquiries[number] = Inquiry.model_validate(end.result)
            run.log(f"Answered: {shorten(question, 200)}")
        await run.save()

    await together(inquire(number, question) for number, question in open_questions.items())
