"""Plans a mission: its criteria, its tasks, and the questions to research first."""

from typing import Any

from activities.agent.role import READING, Role
from activities.sources.library import load_dossiers
from activities.tools.asking import AskHuman
from activities.tools.conventions import ReadConventions
from activities.tools.mcp import ReadMcp
from activities.tools.outputs import check_outputs
from activities.tools.submit import SUBMIT, require_modest, submitted
from activities.tools.tool import Tool, ToolContext, ToolError
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import CommanderBriefing
from loopwright.domain.learning.lessons import MOST_IN_A_PROMPT
from loopwright.domain.mission.revising import PlanChanges
from loopwright.domain.proof.rounds import failed
from loopwright.domain.research.report import Report
from loopwright.domain.text.strings import listing
from loopwright.store import lessons


class SubmitPlan(Tool, PlanChanges, frozen=True):
    """Hand in the plan. The first needs a `summary`, and `tasks` that each have a `goal`."""

    name = SUBMIT

    async def use(self, context: ToolContext) -> Submitted:
        planning = context.briefing_as(CommanderBriefing)
        last = planning.previous
        if planning.version:
            if self.questions or self.web_questions:
                raise ToolError("Research is over, so ask no questions. Put what is unknown in `risks`.")
            last = last and last.model_copy(update={"questions": [], "web_questions": []})
        require_modest(plan := self.applied_to(last, planning.sharpened))
        if taken := {each.id for each in plan.criteria} & {each.id for each in context.run.job.criteria}:
            raise ToolError(f"The person's criteria already use these ids: {listing(taken)}. Choose others.")
        return submitted(plan)


class Commander(Role[CommanderBriefing]):
    briefing_type = CommanderBriefing
    tools = (
        *READING,
        ReadConventions,
        AskHuman,
        SubmitPlan,
    )
    max_output = 24_000
    mcp_tool = ReadMcp
    reads_conventions = True

    @property
    def chance_of_more(self) -> float:
        """If its first plan leads to research, it will revise that."""
        return 0 if self.briefing.version else 1

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        run, inquiry = self.run, self.briefing.inquiry
        edited = inquiry and inquiry.edited
        return {
            "outputs": await check_outputs(context, failed(self.briefing.baseline), run.job.criteria),
            "dossiers": await load_dossiers(run, inquiry),
            "report": edited and Report.model_validate_json(await run.load_text(edited.report)).standing,
            "lessons": await run.store.read(lessons.newest, "accepted", most=MOST_IN_A_PROMPT),
        }


ROLE = Commander
