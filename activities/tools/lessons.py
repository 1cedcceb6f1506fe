"""What the commander reads of a finished run, and how it hands in the lessons."""

from pydantic import Field
from sqlalchemy import Connection

from activities.documents.filing import adoption_record, plan_and_report
from activities.tools.submissions import SUBMIT, submitted
from activities.tools.tool import Bench, Tool, ToolError
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Reflecting
from loopwright.domain.lessons import Proposal
from loopwright.domain.state import RunState
from loopwright.domain.text import abridge, quotes, shorten
from loopwright.store import lessons, runs, texts

PART_SHOWN = 8_000
DECISIONS = ("Gate ", "Steering: ")  # how these entries of the log begin


async def read_record(bench: Bench) -> dict[str, str]:
    key = bench.briefed(Reflecting).about

    def read(db: Connection) -> dict[str, str]:
        refs = runs.documents(db, key)
        names = [name for name in ("plan", "research", "report", "diff", "log") if name in refs]
        documents: dict[str, str] = {name: texts.get(db, refs[name]) for name in names}
        state = runs.state(db, key)
        if any(criterion.hidden for criterion in state.job.criteria):
            documents |= _without_hidden_output(db, state)
        whole = documents | {"adoption": adoption_record(db, state)}
        return {name: abridge(bench.site.mask(text), PART_SHOWN) for name, text in whole.items() if text}

    return await bench.site.store.read(read)


def _without_hidden_output(db: Connection, state: RunState) -> dict[str, str]:
    """The report and the log show a person what hidden checks printed. No model may read that."""
    state = state.model_copy(deep=True)
    if state.outcome == "failed":
        state.summary = "The reason is withheld, since it may quote a hidden check."
    hidden = {criterion.id for criterion in state.job.criteria if criterion.hidden}
    for progress in state.tasks.values():
        for results in filter(None, [progress.baseline, *(each.checks for each in progress.rounds)]):
            for name in hidden & results.keys():
                results[name] = results[name].model_copy(update={"excerpt": "", "failing": []})
    decisions = [event.text for event in runs.history(db, state.key) if event.text.startswith(DECISIONS)]
    return {"report": plan_and_report(db, state)["REPORT.md"], "log": "\n".join(decisions)}


class SubmitLessons(Tool, frozen=True):
    """Hand in the lessons, or an empty list. A person accepts or drops each."""

    name = SUBMIT
    lessons: list[Proposal] = Field(max_length=3)

    async def use(self, bench: Bench) -> Submitted:
        record = "\n".join((await read_record(bench)).values())
        for each in self.lessons:
            if not quotes(record, each.evidence):
                raise ToolError(
                    f"The record does not hold “{shorten(each.evidence, 100)}”. "
                    "Quote it exactly, or leave that lesson out."
                )
        await bench.site.store.write(lessons.propose, bench.briefed(Reflecting).about, self.lessons)
        return submitted(self)
