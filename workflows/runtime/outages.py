"""Waiting for a model on durable timers, and going on when it is back."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError

from loopwright.domain.agents.cooldown import Outage
from loopwright.domain.agents.models import roles_of
from loopwright.domain.core.activity_types import MODEL_DOWN, TRY_MODEL, TryModelInput
from loopwright.domain.text.strings import digest
from workflows.notices import tell
from workflows.runtime.endings import Lapsed
from workflows.runtime.waiting import wait_at_most

if TYPE_CHECKING:
    from workflows.runtime.run import Run

SHORTEST_WAIT = timedelta(milliseconds=10)


def outage_behind(error: ActivityError) -> Outage | None:
    if isinstance(cause := error.cause, ApplicationError) and cause.type == MODEL_DOWN:
        return Outage.model_validate(cause.details[0])
    return None


class Outages:
    def __init__(self, run: "Run") -> None:
        self._run = run
        # A rate limit that never lets up is met again after each wait, but it is news only once.
        self._logged: set[str] = set()
        self._told: set[str] = set()

    async def wait_out(self, outage: Outage) -> None:
        """The first branch to meet it keeps trying the model. The others wait, and add nothing to history."""
        state, model = self._run.state, outage.model
        if model in state.outages:
            await workflow.wait_condition(lambda: model not in state.outages)
            return
        state.outages[model] = outage
        try:
            await self._keep_trying(outage)
        finally:
            del state.outages[model]
        if outage.cause != "rate limit":
            self._run.log(f"The wait for {model} is over.", "retry")
        await self._run.save(documents=False)

    async def _keep_trying(self, outage: Outage) -> None:
        run, deadline = self._run, await self._run.deadline()
        if is_news := _name(outage) not in self._logged:
            self._logged.add(_name(outage))
            run.log(f"{outage.words} The run waits, with its clock stopped.", "retry")
        await run.save(documents=is_news)
        while True:
            await self._tell_if_it_lasts(outage)
            if await self._is_replaced_within(_pause(outage, deadline), outage.model):
                return
            if not (still := await self._try(outage.model)):
                return
            if deadline and workflow.now() >= deadline:
                run.log(summary := f"The run could wait no longer. {still.words}", "failure")
                raise Lapsed("stopped", summary)
            is_changed = still.cause != outage.cause
            outage = run.state.outages[outage.model] = still
            if is_changed:
                await run.save(documents=False)

    async def _is_replaced_within(self, wait: timedelta, model: str) -> bool:
        def is_replaced() -> bool:
            return not roles_of(model, self._run.state.roster)

        await wait_at_most(wait, is_replaced, f"Wait for {model}")
        return is_replaced()

    async def _try(self, model: str) -> Outage | None:
        try:
            await self._run.when_free(
                TRY_MODEL, TryModelInput(run=self._run.state.key, model=model), f"Try {model}"
            )
        except ActivityError as error:
            if outage := outage_behind(error):
                return outage
            raise
        return None

    async def _tell_if_it_lasts(self, outage: Outage) -> None:
        if outage.is_lasting and (name := _name(outage)) not in self._told and not self._run.state.about:
            self._told.add(name)
            text = f"It goes on by itself when the model is back. {outage.words}"
            await tell(self._run, "outage", text, once_for=name)


def _name(outage: Outage) -> str:
    return digest(outage.model, outage.since.isoformat())[:8]


def _pause(outage: Outage, deadline: datetime | None) -> timedelta:
    wait = timedelta(seconds=outage.retry_in)
    return max(min(wait, deadline - workflow.now()) if deadline else wait, SHORTEST_WAIT)
