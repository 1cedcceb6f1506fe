"""How every step acts, and how it asks a person."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError

from loopwright.domain import questions
from loopwright.domain.contracts import (
    BLOCKED,
    KEEP,
    NEXT_RUN,
    OUT_OF_BUDGET,
    Contract,
    In,
    Keep,
    Named,
    Out,
    Resource,
)
from loopwright.domain.gates import Answer, Gate
from loopwright.domain.models import ModelName
from loopwright.domain.state import RunState
from loopwright.domain.text import Ref
from workflows.attributes import SCHEDULED_BY
from workflows.endings import Ending, Lapsed, TimeIsUp
from workflows.notices import plan_notices, telling_of
from workflows.record import Record, execute

LAPSES_BEFORE_THE_NEXT_RUN = timedelta(minutes=1)
LARGEST_HISTORY = 20_000_000  # bytes


class Run(Record):
    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self.schedule = workflow.info().typed_search_attributes.get(SCHEDULED_BY)
        self.asking: set[object] = set()  # the coroutines that wait for a person
        self.installing = asyncio.Lock()
        self._interrupting = asyncio.Lock()
        self._same_question: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reprieves = self._in_flight = self._pinned = 0
        self._stop: Ending | None = None

    async def until_free(self) -> None:
        if self.state.held and self._news:
            await self.save()
        await workflow.wait_condition(lambda: not (self.state.held or self._is_winding_down))

    @contextmanager
    def in_one_history(self) -> Iterator[None]:
        """For an answer that has been read but whose effect is not yet in the state."""
        self._pinned += 1
        try:
            yield
        finally:
            self._pinned -= 1

    @property
    def _is_winding_down(self) -> bool:
        info = workflow.info()
        is_long = info.get_current_history_length() > self.state.longest_history
        return (is_long or info.get_current_history_size() > LARGEST_HISTORY) and not self._pinned

    @property
    def is_at_rest(self) -> bool:
        """The history is long, and all that has happened is in the state."""
        return self._is_winding_down and not (self._in_flight or self._saving.locked())

    async def act(self, contract: Contract[In, Out], message: In, summary: str) -> Out:
        while (result := await self.attempt(contract, message, summary)) is None:
            pass
        return result

    async def attempt(self, contract: Contract[In, Out], message: In, summary: str) -> Out | None:
        """None if a budget or a blocker got in the way, and a person has since cleared it."""
        await self.until_free()
        reprieves = self._reprieves
        try:
            return await self._awaiting(execute(contract, message, summary))
        except ActivityError as error:
            cause = error.cause
            if not isinstance(cause, ApplicationError) or cause.type not in (BLOCKED, OUT_OF_BUDGET):
                raise
        if self.state.kind == "brief" and "minutes" in cause.details:
            raise TimeIsUp
        async with self._interrupting:
            if self._stop:
                raise self._stop
            if reprieves == self._reprieves:  # else another branch has asked meanwhile: one gate serves all
                clear = self.unblock if cause.type == BLOCKED else self._extend
                await clear(cause.message, *cause.details)
                self._reprieves += 1
        return None

    async def keep(self, text: str) -> Ref:
        """History holds only its digest. So a later version that words it otherwise still replays."""
        return (await self._awaiting(self.quickly(KEEP, Keep(text=text)))).ref

    async def _awaiting(self, step: Awaitable[Out]) -> Out:
        self._in_flight += 1
        try:
            return await step
        finally:
            self._in_flight -= 1

    async def ask(self, question: Gate) -> Answer:
        """Branches with the same question take turns, so that each gets an answer of its own."""
        self.asking.add(asyncio.current_task())
        gist = await self.keep(question.gist)
        async with self._same_question[gist]:
            answer = await self._await_answer(question, gist)
        self.asking.discard(asyncio.current_task())
        return answer

    async def _await_answer(self, question: Gate, gist: Ref) -> Answer:
        state, deadline = self.state, await self._deadline()
        gate = state.asked.get(gist) or await self._open(question, gist)
        patience = max(deadline - workflow.now(), timedelta(seconds=1)) if deadline else None
        with telling_of(state, gate), suppress(TimeoutError):
            await workflow.wait_condition(lambda: gate in state.answers, timeout=patience)
        del state.asked[gist]
        state.notices_due.pop(gate, None)
        if state.gates.pop(gate, None):
            self._stop = Lapsed("stopped", f"Gate {gate} lapsed, so that the schedule can go on.")
            self.log(self._stop.summary, "person")
            raise self._stop
        return state.answers[gate]

    async def _open(self, question: Gate, gist: Ref) -> str:
        state = self.state
        gate = question.opened(gist, workflow.uuid4())
        while gate.id in state.answers or gate.id in state.gates:
            gate = question.opened(gist, workflow.uuid4())
        state.gates[gate.id], state.asked[gist] = gate, gate.id
        self.log(f"Gate {gate.id}: {gate.question}", "person")
        await self.save()
        plan_notices(self, gate.id)
        return gate.id

    async def _deadline(self) -> datetime | None:
        if not self.schedule:
            return None
        following = await self._awaiting(
            execute(NEXT_RUN, Named(id=self.schedule), "Find the next scheduled run")
        )
        return following.at and following.at - LAPSES_BEFORE_THE_NEXT_RUN

    async def decide(self, question: Gate) -> Answer:
        """Like `ask`, for gates at which a rejection without a note ends the run."""
        answer = await self.ask(question)
        if not answer.approved and not answer.note:
            raise Ending("rejected", f"Rejected at the {question.kind} gate. Nothing was delivered.")
        return answer

    async def unblock(self, reason: str, model: ModelName | None) -> None:
        state = self.state
        answer = await self.ask_to_go_on(questions.blocked(reason, model))
        if model:
            state.confirmed.pop(model, None)
        if answer.choice != "retry":
            state.roster = {
                role: answer.choice if was == model else was for role, was in state.roster.items()
            }
        await self.save()

    async def _extend(self, reason: str, resource: Resource) -> None:
        answer = await self.ask_to_go_on(questions.budget(self.state, resource, reason))
        budget, limits = self.state.budget, self.state.job.limits
        if resource == "usd":
            budget.usd += answer.amount or limits.usd
        else:
            budget.minutes += answer.amount or limits.minutes
        await self.save()

    async def ask_to_go_on(self, question: Gate) -> Answer:
        with self.in_one_history():  # the step that met this gate would not ask again while the run is held
            answer = await self.ask(question)
        self.pass_on(answer)
        if not answer.approved:
            self._stop = Ending(
                "stopped", f"It ended at the {question.kind} gate. `resume` goes on from here."
            )
            raise self._stop
        return answer

    def pass_on(self, answer: Answer) -> None:
        """A note that sends nothing back is still meant to be read."""
        if answer.note:
            self.state.steering.append(answer.note)
