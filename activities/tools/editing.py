"""How the commander outlines research, spot-checks it and writes it up."""

import asyncio

from pydantic import Field

from activities.library import Library, keep_dossier, lapsed, load_dossiers
from activities.sources.fetcher import FetchError
from activities.tools.submissions import SUBMIT, submitted
from activities.tools.tool import Bench, Tool, ToolError
from activities.tools.web import describe
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Editing
from loopwright.domain.inquiry import Edited, Outline
from loopwright.domain.job import ResearchJob
from loopwright.domain.synthesis import Report, Synthesis
from loopwright.domain.text import shorten, tagged

HOLDS, GONE, UNREACHABLE = "It still stands.", "It no longer stands", "It could not be fetched again"
MOST_FAULTS_SHOWN = 20


class SubmitOutline(Tool, Outline, frozen=True):
    """Hand in the questions, one for each researcher."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        job = bench.site.job
        assert isinstance(job, ResearchJob)
        if job.questions and [each.question for each in self.questions] != job.questions:
            raise ToolError(
                "The person's questions must all be there, word for word and in order, and no others."
            )
        return submitted(Outline(questions=self.questions, until=job.until or self.until))


class Recheck(Tool, frozen=True):
    """Have the engine fetch a finding's source again, and show its quotation in context as it is now."""

    name = "recheck"
    finding: str = Field(description="The id of a verified finding that has a quotation.")

    async def use(self, bench: Bench) -> str:
        editing = bench.briefed(Editing)
        dossiers = await load_dossiers(bench.site, editing.inquiry)
        found = [
            (topic, finding)
            for topic in editing.inquiry.topics
            for finding in dossiers[topic.number].verified
            if finding.id == self.finding
        ]
        if not found or not (source := found[0][1].source):
            raise ToolError(f"{self.finding} is not a verified finding with a quotation.")
        topic, finding = found[0]
        library = Library(bench.site, topic.web, editing.snapshot)
        try:
            source = await library.reopen(source.url)
        except FetchError as error:
            if error.kind == "missing":
                return f"{GONE}, so it cannot be cited. {error}"
            return f"{UNREACHABLE}, so it rests on the copy read earlier. {error}"
        text = await library.quotable(source)
        if not text.holds(finding.quote):
            return f"{GONE} in its source, so it cannot be cited."
        return f"{HOLDS} {describe(source)}\n{tagged(text.context(finding.quote, 1_500), 'page')}"


class SubmitSynthesis(Tool, Synthesis, frozen=True):
    """Hand in the report. The engine adds the citations, the sources and the list of findings."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        site, inquiry = bench.site, bench.briefed(Editing).inquiry
        rechecks = {
            Recheck.model_validate_json(call.arguments).finding: result.text
            for call, result in bench.observations
            if call.name == Recheck.name and not result.is_error
        }
        if not rechecks:
            raise ToolError("First use `recheck` on the one or two findings that matter most.")
        before = await load_dossiers(site, inquiry)
        gone = await site.store.read(
            lapsed, site.key, [fact for each in before.values() for fact in each.verified]
        )
        problems = {each.id: "it no longer stood when fetched again" for each in gone}
        dossiers = {number: dossier.doubting(problems) for number, dossier in before.items()}
        facts = {finding.id: finding for dossier in dossiers.values() for finding in dossier.verified}
        if faults := await asyncio.to_thread(list, self.faults(facts, site.job.asked, len(inquiry.topics))):
            raise ToolError("\n- ".join(["The report cannot be published:", *faults[:MOST_FAULTS_SHOWN]]))
        confirmed = [name for name, text in rechecks.items() if text.startswith(HOLDS)]
        report = Report(synthesis=Synthesis(**dict(self)), spot_checked=confirmed)
        lost = [each.claim for each in gone if each.id in rechecks]
        edited = Edited(
            report=await site.keep(report.model_dump_json()),
            summary=shorten(" ".join(each.text for each in self.answer), 1_000),
            gaps={
                gap.question: " ".join(each.missing for each in self.gaps if each.question == gap.question)
                for gap in self.gaps
            },
            doubts=[*self.doubts, *(f"A key fact no longer stands in its source: {claim}" for claim in lost)],
            corrected={
                number: await keep_dossier(site, each)
                for number, each in dossiers.items()
                if each != before[number]
            },
        )
        return submitted(edited)
