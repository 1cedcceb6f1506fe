"""The advisor route: a cheaper maker that must consult a stronger model at the moments that matter."""

import asyncio
from itertools import takewhile

from pydantic import Field

from activities.tools.commands import Run
from activities.tools.files import EditFile, WriteFile
from activities.tools.submissions import SUBMIT, SubmitWork, submitted
from activities.tools.tool import Bench, Observation, Tool, ToolError, ToolOutcome
from loopwright.domain.agents import Advice, Consultation, Submitted
from loopwright.domain.job import Line
from loopwright.domain.text import fingerprint

MAY_CHANGE_FILES = (WriteFile.name, EditFile.name, Run.name)


class Consult(Tool, frozen=True):
    """Ask a stronger model, which sees the goal, your files and your question, but not this conversation."""

    name = "consult"
    question: Line = Field(
        description="What you plan or have tried, with any error in full, and what you ask."
    )

    async def use(self, bench: Bench) -> ToolOutcome:
        if bench.response:
            return bench.response.answer.note
        return Consultation(
            question=self.question, snapshot=await asyncio.to_thread(bench.workspace.snapshot)
        )


class SubmitAdvice(Tool, Advice, frozen=True):
    """Hand in your advice. The maker reads it as it is."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        return submitted(self)


def _since_advice(bench: Bench) -> list[Observation]:
    """What has worked since the last consultation, latest first."""
    worked = [(call, result) for call, result in reversed(bench.observations) if not result.is_error]
    return list(takewhile(lambda observation: observation[0].name != Consult.name, worked))


def _require_advice(bench: Bench) -> None:
    if not any(call.name == Consult.name and not result.is_error for call, result in bench.observations):
        raise ToolError("Use `consult` on your approach before you commit to it.")
    runs = [result.text for call, result in _since_advice(bench) if call.name == Run.name]
    errors = [fingerprint(text) for text in runs if not text.endswith("[Exit code 0.]")]
    if len(errors) > len(set(errors)):
        raise ToolError("The same error has come twice. Use `consult` on it before you change more.")


class AdvisedWrite(WriteFile, frozen=True):
    __doc__ = WriteFile.__doc__

    async def use(self, bench: Bench) -> str:
        _require_advice(bench)
        return await super().use(bench)


class AdvisedEdit(EditFile, frozen=True):
    __doc__ = EditFile.__doc__

    async def use(self, bench: Bench) -> str:
        _require_advice(bench)
        return await super().use(bench)


class AdvisedSubmit(SubmitWork, frozen=True):
    __doc__ = SubmitWork.__doc__

    async def use(self, bench: Bench) -> Submitted:
        if self.status == "done":
            _require_advice(bench)
            if any(call.name in MAY_CHANGE_FILES for call, _ in _since_advice(bench)):
                raise ToolError("Use `consult` on the finished work before you submit it.")
        return await super().use(bench)


ADVISED: dict[type[Tool], type[Tool]] = {
    WriteFile: AdvisedWrite,
    EditFile: AdvisedEdit,
    SubmitWork: AdvisedSubmit,
}
