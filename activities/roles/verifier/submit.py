"""How the verifier hands in its judgement. A verdict counts only if its evidence is real."""

import asyncio
from dataclasses import dataclass, field

from pydantic import Field

from activities.roles.verifier import sources
from activities.roles.verifier.commands import Unconfirmed, confirmed
from activities.tools.diff import ReadDiff, diff_pages
from activities.tools.submit import SUBMIT, submitted
from activities.tools.tool import Tool, ToolContext, ToolError
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import VerifierBriefing
from loopwright.domain.core.job import GOAL, InnerPath, Line, MissionJob
from loopwright.domain.proof.evidence import Source, under_commands
from loopwright.domain.proof.hunks import is_code
from loopwright.domain.proof.reproductions import MOST_IN_A_REVIEW
from loopwright.domain.proof.verdicts import Verdict, decisive, omissions, review
from loopwright.domain.text.strings import listing, shorten

# After this many refusals a FAIL stands without its command, rather than use up the verifier's tries.
TRIES_FOR_A_COMMAND = 2
FOR_THE_REVIEW = "Final review only."


class SubmitVerdicts(Tool, frozen=True):
    """Hand in your verdicts."""

    name = SUBMIT
    verdicts: list[Verdict] = Field(max_length=500)
    advice: list[Line] = Field(default_factory=list, max_length=20)
    # A mission's verifiers are told of these too, since only judges with the same tools can share a cache.
    read_first: list[InnerPath] = Field(default_factory=list, max_length=5, description=FOR_THE_REVIEW)
    risks: list[Line] = Field(default_factory=list, max_length=10, description=FOR_THE_REVIEW)
    commit_message: str = Field("", max_length=8_000, description=FOR_THE_REVIEW)

    @classmethod
    def needless_arguments(cls, context: ToolContext) -> set[str]:
        return set() if isinstance(context.run.job, MissionJob) else {"read_first", "risks", "commit_message"}

    async def use(self, context: ToolContext) -> Submitted:
        verifying, named = context.briefing_as(VerifierBriefing), {each.criterion for each in self.verdicts}
        criteria = [*verifying.criteria, *(each for each in verifying.settled if each.id in named)]
        if problem := omissions(self.verdicts, criteria):
            raise ToolError(problem)
        diff, deciding = await asyncio.to_thread(diff_pages, context), decisive(self.verdicts, criteria)
        if all(each.passed for each in deciding) and (unread := _unread(context, len(diff))):
            raise ToolError(
                f"You cannot pass what you have not read. Use read_diff on pages {listing(unread)}."
            )
        examination = Examination(context, await sources.gather(context, "".join(diff)))
        verdicts = [await examination.confirm(each) for each in deciding]
        if problems := await asyncio.to_thread(examination.problems, deciding):
            raise ToolError("\n\n".join(problems))
        misplaced = self.risks if verifying.kind == "verifier" else []
        return submitted(review(verdicts, criteria, [*self.advice, *misplaced]))


def changes_code(context: ToolContext) -> bool:
    verifying = context.briefing_as(VerifierBriefing)
    return any(map(is_code, context.run.snapshots.changes(verifying.base, verifying.snapshot)))


def _unread(context: ToolContext, pages: int) -> list[str]:
    read = {
        ReadDiff.model_validate_json(call.arguments or "{}").page
        for call, result in context.observations
        if call.name == ReadDiff.name and not result.is_error
    }
    return [str(page) for page in range(context.diff_pages_given + 1, pages + 1) if page not in read]


@dataclass
class Examination:
    """Collects all that is wrong with one submission, so that a single reply can mend it."""

    context: ToolContext
    quotable: list[Source]
    commands_tried: int = 0
    ran_the_work: bool = False
    bad_commands: list[str] = field(default_factory=list)
    bad_quotations: list[str] = field(default_factory=list)

    async def confirm(self, verdict: Verdict) -> Verdict:
        """The verdict as it goes on record, with only what has been confirmed."""
        if verdict.command and not verdict.passed and self.commands_tried < MOST_IN_A_REVIEW:
            self.commands_tried += 1
            try:
                return await confirmed(verdict, self.context)
            except Unconfirmed as error:
                refusals = sum(
                    call.name == SUBMIT and got.is_error for call, got in self.context.observations
                )
                if refusals < TRIES_FOR_A_COMMAND:
                    self.bad_commands.append(f"The command `{shorten(verdict.command, 80)}` {error}")
                    return verdict
        found = await asyncio.to_thread(sources.find, verdict.evidence, self.quotable, self.context)
        is_decided = verdict.passed and verdict.criterion in self.context.briefing_as(VerifierBriefing).checks
        if not found and not is_decided:
            self.bad_quotations.append(f"{verdict.criterion}: “{shorten(verdict.evidence, 80)}”")
        self.ran_the_work |= verdict.criterion == GOAL and any(each.is_own_run for each in found)
        evidence = under_commands(verdict.evidence, [each.command for each in found]) if found else ""
        return verdict.model_copy(update={"command": "", "evidence": evidence})

    def problems(self, verdicts: list[Verdict]) -> list[str]:
        problems = list(self.bad_commands)
        if self.bad_quotations:
            problems.append(
                f"This evidence is not in the diff, a file or any output: {listing(self.bad_quotations)}. "
                "Copy whole lines exactly, with no words of your own. "
                "To show an absence, quote a search's result. "
                "An image's path counts once you have looked at it."
            )
        if not all(each.passed for each in verdicts):  # the work goes back, and will be judged anew
            return problems
        parts = [each.part.strip() for each in verdicts if each.criterion == GOAL]
        if not all(parts):
            problems.append(
                "Give `goal` one verdict for each thing that the goal asks for, and name it in `part`."
            )
        if self.context.briefing_as(VerifierBriefing).must_reopen and not any(
            sources.shows_an_application(each.evidence, self.context) for each in verdicts
        ):
            problems.append(
                "This task has a desktop, so open the saved result in yours: the evidence of at least one "
                "verdict must be the path of a screenshot that `desktop` showed you of it."
            )
        if parts and not self.ran_the_work and changes_code(self.context):
            problems.append(
                "This work changes code, so run it: at least one part of `goal` must quote the output of "
                "your own `run`. A command that only reads files or prints your own words does not count."
            )
        return problems
