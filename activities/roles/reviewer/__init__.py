"""The commander's final review of a mission's whole work: a verifier that also names the risks."""

from typing import Any

from activities.agent.role import READING, commit_log
from activities.roles.verifier import Verifier
from activities.roles.verifier.submit import SubmitVerdicts
from activities.tools.commands import RunCommand
from activities.tools.conventions import ReadConventions
from activities.tools.diff import ReadDiff
from activities.tools.submit import submitted
from activities.tools.tool import ToolContext, ToolError
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.proof.rounds import Review


class SubmitFinalReview(SubmitVerdicts, frozen=True):
    __doc__ = SubmitVerdicts.__doc__

    async def use(self, context: ToolContext) -> Submitted:
        if "read_first" not in self.model_fields_set:
            raise ToolError("Name the files whose diffs the person should read in `read_first`.")
        review = Review.model_validate((await super().use(context)).result)
        review.verdicts = {
            name: each.model_copy(update={"judge": "commander"}) for name, each in review.verdicts.items()
        }
        review.read_first, review.risks = self.read_first, self.risks
        review.commit_message = self.commit_message
        return submitted(review)


class Reviewer(Verifier):
    tools = (
        *READING,
        ReadConventions,
        ReadDiff,
        RunCommand,
        SubmitFinalReview,
    )

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        return await super().facts(context) | {"log": await commit_log(context)}


ROLE = Reviewer
