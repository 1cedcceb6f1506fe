"""Spot-checks verified findings, and writes the research report from them."""

import asyncio
from typing import Any

from pydantic import Field

from activities.agent.role import Role
from activities.runtime.context import RunContext
from activities.sources.fetcher import FetchError
from activities.sources.library import Library, keep_dossier, lapsed, load_dossiers
from activities.tools.submit import SUBMIT, submitted
from activities.tools.tool import FlaggedText, Tool, ToolContext, ToolError
from activities.tools.web import describe
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import EditorBriefing
from loopwright.domain.core.job import Line, Strict
from loopwright.domain.logins.sites import is_listed, site_of
from loopwright.domain.research.assertions import unjudged
from loopwright.domain.research.derivation import derive
from loopwright.domain.research.findings import Dossier, Finding, facts_of, is_url, urls_in, without_urls
from loopwright.domain.research.inquiry import Edited, Inquiry
from loopwright.domain.research.report import Prose, Report, Synthesis, left_open
from loopwright.domain.research.report_words import Headings, needs_translation
from loopwright.domain.text.strings import listing, tagged

MOST_FAULTS_SHOWN = 20


class Recheck(Tool, frozen=True):
    """Have the engine fetch a finding's source again, and show its quotation in context as it is now."""

    name = "recheck"
    finding: str = Field(description="The id of a verified finding that has a quotation.")

    async def use(self, context: ToolContext) -> str | FlaggedText:
        editing = context.briefing_as(EditorBriefing)
        dossiers = await load_dossiers(context.run, editing.inquiry)
        found = [
            (topic, finding)
            for topic in editing.inquiry.topics
            for finding in dossiers[topic.number].verified
            if finding.id == self.finding
        ]
        if not found or not (source := found[0][1].source):
            raise ToolError(f"{self.finding} is not a verified finding with a quotation.")
        topic, finding = found[0]
        # A question that has moved to a signed-in researcher keeps its findings from the open web.
        is_elsewhere = is_url(source.url) and not is_listed(site_of(source.url), context.run.job.sources)
        library = Library(context.run, topic.web or (is_elsewhere and not source.sign_in), editing.snapshot)
        try:
            source = await library.reopen(source)
        except FetchError as error:
            if error.kind == "missing":
                return f"It no longer stands, so it cannot be cited. {error}"
            return f"It could not be fetched again, so it rests on the copy read earlier. {error}"
        text = await library.citable(source)
        if not text.backs(finding):
            return "It no longer stands in its source, so it cannot be cited."
        passage = tagged(text.context(finding, 1_500), "page")
        return FlaggedText(f"It still stands. {describe(source)}\n{passage}", "finding_stands")


class Calculation(Strict):
    claim: Prose = Field(description="States the computed figure, and what it is.")
    formula: Line = Field(description="Arithmetic on plain numbers from the inputs, in full: `1299 * 7.8`.")
    inputs: list[str] = Field(
        min_length=1, description="Ids of verified findings, or of earlier entries here."
    )


class SubmitSynthesis(Tool, Synthesis, frozen=True):
    """Hand in the report. The engine adds the citations, the sources and the list of findings."""

    name = SUBMIT
    derived: list[Calculation] = Field(
        default_factory=list,
        max_length=40,
        description="Figures you computed. Their ids are d1, d2 and so on.",
    )

    @classmethod
    def needless_arguments(cls, context: ToolContext) -> set[str]:
        language = context.briefing_as(EditorBriefing).inquiry.language
        return {"headings"} if language and not needs_translation(language) else set()

    async def use(self, context: ToolContext) -> Submitted:
        run, inquiry = context.run, context.briefing_as(EditorBriefing).inquiry
        before, earlier = await load_dossiers(run, inquiry), await _last_report(run, inquiry)
        rechecks = await self._spot_checks(context, facts_of(before))
        gone = await run.store.read(lapsed, run.key, list(facts_of(before).values()))
        problems = {each.id: "it no longer stood when fetched again" for each in gone}
        dossiers = {number: dossier.doubting("withdrawn", problems) for number, dossier in before.items()}
        facts = facts_of(dossiers)
        synthesis = self._completed(inquiry, dossiers, earlier)
        derived = await asyncio.to_thread(self._checked, synthesis, facts, run.job.asked, len(inquiry.topics))
        confirmed = [name for name, stands in rechecks.items() if stands]
        report = Report(
            synthesis=synthesis,
            spot_checked=list(dict.fromkeys([*(earlier.spot_checked if earlier else []), *confirmed])),
            derived=derived,
            upheld=earlier.upheld if earlier else [],
        )
        lost = [each.claim for each in gone if each.id in rechecks]
        edited = Edited(
            report=await run.store_text(report.model_dump_json()),
            summary=report.summary,
            gaps={
                gap.question: " ".join(each.missing for each in self.gaps if each.question == gap.question)
                for gap in self.gaps
            },
            doubts=[*self.doubts, *(f"A key fact no longer stands in its source: {claim}" for claim in lost)],
            corrected={
                number: await keep_dossier(run, each)
                for number, each in dossiers.items()
                if each != before[number]
            },
            new_questions=self.new_questions,
            covered=self.covered,
            language=synthesis.language,
            is_judged=not unjudged(report, facts),
        )
        return submitted(edited)

    async def _spot_checks(self, context: ToolContext, facts: dict[str, Finding]) -> dict[str, bool]:
        """Whether each rechecked finding stands. If the commander chose none, the first cited is taken."""
        rechecks = {
            Recheck.model_validate_json(call.arguments).finding: result.flag == "finding_stands"
            for call, result in context.observations
            if call.name == Recheck.name and not result.is_error
        }
        cited = [name for statement in self.statements for name in statement.findings]
        quoted = [name for name in (*cited, *facts) if name in facts and facts[name].source]
        if quoted and not rechecks:
            rechecks[quoted[0]] = isinstance(await Recheck(finding=quoted[0]).use(context), FlaggedText)
        return rechecks

    def _completed(self, inquiry: Inquiry, dossiers: dict[int, Dossier], earlier: Report | None) -> Synthesis:
        language = self.language or inquiry.language
        written = {name: getattr(self, name) for name in Synthesis.model_fields}
        return Synthesis(
            **written
            | {
                "language": language,
                "headings": (self.headings if needs_translation(language) or not language else None)
                or (earlier and earlier.synthesis.headings),
                "unknown": left_open(dossiers) if self.unknown is None else self.unknown,
            }
        )

    def _checked(
        self, synthesis: Synthesis, facts: dict[str, Finding], asked: str, questions: int
    ) -> list[Finding]:
        """Returns the derived figures. Raises ToolError if the report cannot be published."""
        usable, derived = dict(facts), []
        known = [*urls_in(asked), *(fact.url for fact in facts.values())]
        for number, each in enumerate(self.derived, 1):
            unchecked = Finding(id=f"d{number}", claim=without_urls(each.claim, known), formula=each.formula)
            derived.append(derive(unchecked, each.inputs, usable, asked, synthesis.language))
            usable[unchecked.id] = derived[-1]
        faults = [f"{each.id}: {each.problem}" for each in derived if each.problem]
        faults += synthesis.faults(usable, asked, questions)
        given = synthesis.headings.model_fields_set if synthesis.headings else set()
        if needs_translation(synthesis.language) and (english := set(Headings.model_fields) - given):
            faults.append(f"`headings` must also translate {listing(sorted(english), 100)}")
        if faults:
            raise ToolError("\n- ".join(["The report cannot be published:", *faults[:MOST_FAULTS_SHOWN]]))
        return derived


async def _last_report(run: RunContext, inquiry: Inquiry) -> Report | None:
    return Report.model_validate_json(await run.load_text(inquiry.edited.report)) if inquiry.edited else None


class Editor(Role[EditorBriefing]):
    briefing_type = EditorBriefing
    tools = (
        Recheck,
        SubmitSynthesis,
    )
    max_output = 24_000

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        inquiry = self.briefing.inquiry
        earlier = await _last_report(self.run, inquiry)
        is_translated = earlier and earlier.synthesis.headings
        return {
            "dossiers": await load_dossiers(self.run, inquiry),
            "earlier": earlier,
            "must_translate": needs_translation(inquiry.language) and not is_translated,
        }


ROLE = Editor
