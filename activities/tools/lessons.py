"""What the commander reads of a finished run, and how it hands in the lessons."""

from pydantic import Field
from sqlalchemy import Connection

from activities.documents.filing import adoption_record
from activities.tools.submissions import SUBMIT, submitted
from activities.tools.tool import Bench, Tool, ToolError
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Reflecting
from loopwright.domain.lessons import Proposal
from loopwright.domain.text import abridge, quotes, shorten
from loopwright.store import lessons, runs, texts

PART_SHOWN = 8_000


async def read_record(bench: Bench) -> dict[str, str]:
    key = bench.briefed(Reflecting).about

    def read(db: Connection) -> dict[str, str]:
        refs = runs.documents(db, key)
        names = [name for name in ("plan", "research", "report", "diff", "log") if name in refs]
        documents = {name: texts.get(db, refs[name]) for name in names}
        whole = documents | {"adoption": adoption_record(db, runs.state(db, key))}
        return {name: abridge(bench.site.mask(text), PART_SHOWN) for name, text in whole.items() if text}

    return await bench.site.store.read(read)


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
