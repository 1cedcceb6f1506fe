"""How the commander reassigns a task, and reviews the finished whole."""

from pydantic import Field

from activities.tools.submissions import SUBMIT, submitted
from activities.tools.tool import Bench, Tool, ToolError
from activities.tools.verdicts import SubmitVerdicts
from loopwright.domain.agents import Reassignment, Submitted
from loopwright.domain.briefings import Reassigning
from loopwright.domain.job import InnerPath, Line
from loopwright.domain.rounds import Review


class SubmitReassignment(Tool, Reassignment, frozen=True):
    """Say who makes the next round."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        if self.maker not in (offered := bench.briefed(Reassigning).makers):
            raise ToolError(f"Choose one of: {', '.join(offered)}.")
        return submitted(self)


class SubmitFinalReview(SubmitVerdicts, frozen=True):
    """Hand in your review. The engine sends back any verdict whose evidence it cannot find."""

    read_first: list[InnerPath] = Field(max_length=5, description="Files whose diffs the person should read.")
    risks: list[Line] = Field(default_factory=list, max_length=10, description="What may still go wrong.")

    async def use(self, bench: Bench) -> Submitted:
        review = Review.model_validate((await super().use(bench)).result)
        review.verdicts = {
            name: each.model_copy(update={"judge": "commander"}) for name, each in review.verdicts.items()
        }
        review.read_first, review.risks = self.read_first, self.risks
        return submitted(review)
