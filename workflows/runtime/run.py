"""`Run`, through which every step calls activities and opens gates."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError

from loopwright.domain.agents.models import ModelName
from loopwright.domain.core.activity_types import (
    BLOCKED,
    NEXT_SCHEDULED_RUN,
    OUT_OF_BUDGET,
    STORE_TEXT,
    ActivityType,
    ById,
    In,
    Out,
    StoreTextInput,
)
from loopwright.domain.gates import wording
from loopwright.domain.gates.background import with_background
from loopwright.domain.gates.gate import Answer, Gate
from loopwright.domain.text.money import spent
from loopwright.domain.text.strings import Ref
from workflows.notices import plan_notices, telling_of
from workflows.runtime.checkpoints import Checkpointer, State, execute
from workflows.runtime.endings import Ending, Lapsed, TimeIsUp
from workflows.runtime.outages import Outages, outage_behind
from workflows.runtime.places import Place
from workflows.runtime.search_attributes import SCHEDULED_BY
from workflows.runtime.waiting import wait_at_most

LAPSES_BEFORE_THE_NEXT_RUN = timedelta(minutes=1)
LARGEST_HISTORY = 20_000_000  # bytes

T = TypeVar("T")


class Run(Checkpointer[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.schedule = workflow.info().typed_search_attributes.get(SCHEDULED_BY)
        self.asking: set[object] = set()  # the coroutines that wait for a person
        self.installing = asyncio.Lock()
        self.place = Place(self)
        self._outages = Outages(self)
        self._interrupting = asyncio.Lock()
        self._same_question: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._gists: dict[str, Ref] = {}  # of the gates that have been asked in this history, by id
        self._obstacles_cleared = self._in_flight = self._held_up = self._pinned = 0
        self._stop: Ending | None = None

    async def until_free(self) -> None:
        """Waits while the run is paused, at a `budget` or `blocked` gate, or about to continue as new."""
        if self.state.held and self._news:
            await self.save()
        self._held_up += 1
        try:
            await workflow.wait_condition(lambda: not (self.state.held or self._is_winding_down))
        finally:
            self._held_up -= 1

    @contextmanager
    def in_one_history(self) -> Iterator[None]:
        """Postpones continuing as new until the block ends."""
        self._pinned += 1
        try:
            yield
        finally:
            self._pinned -= 1

    @contextmanager
    def acting_on(self, answer: Answer) -> Iterator[None]:
        """Marks an answer as read but not yet carried out, so that an upgraded run reads it again."""
        gist = self._gists[answer.gate]
        self.state.acting_on[gist] = answer.gate
        try:
            with self.in_one_history():
                yield
        finally:
            self.state.acting_on.pop(gist, None)

    @property
    def _is_winding_down(self) -> bool:
        info = workflow.info()
        is_long = info.get_current_history_length() > self.state.longest_history
        return (is_long or info.get_current_history_size() > LARGEST_HISTORY) and not self._pinned

    @property
    def is_at_rest(self) -> bool:
        """Whether to continue as new now: the history is long, and no activity or save is in flight."""
        return self._is_winding_down and not (self._in_flight or self._saving.locked())

    @property
    def is_idle(self) -> bool:
        return not (self._in_flight or self._saving.locked() or self.state.outages)

    async def activity(self, activity_type: ActivityType[In, Out], message: In, summary: str) -> Out:
        while (result := await self.try_activity(activity_type, message, summary)) is None:
            pass
        return result

    async def try_activity(
        self, activity_type: ActivityType[In, Out], message: In, summary: str
    ) -> Out | None:
        """None if an outage, a budget or a blocker got in the way, and has since been cleared."""
        await self.until_free()
        while self.place.is_lacking_for(activity_type):
            await self._awaiting(self.place.take())
            await self.until_free()
        cleared = self._obstacles_cleared
        try:
            return await self._awaiting(execute(activity_type, message, self.state.mask(summary)))
        except ActivityError as error:
            if outage := outage_behind(error):
                await self._outages.wait_out(outage)
                return None
            cause = error.cause
            if not isinstance(cause, ApplicationError) or cause.type not in (BLOCKED, OUT_OF_BUDGET):
                raise
        if "minutes" in cause.details and not self.state.asks_for_more_time:
            raise TimeIsUp
        async with self._interrupting:
            if self._stop:
                raise self._stop
            if (
                cleared == self._obstacles_cleared
            ):  # else another branch has asked meanwhile: one gate serves all
                if cause.type == BLOCKED:
                    await self.unblock(cause.message, *cause.details)
                else:
                    await self.supply(wording.budget(self.state, cause.details[0], cause.message))
                self._obstacles_cleared += 1
        return None

    async def when_free(self, activity_type: ActivityType[In, Out], message: In, summary: str) -> Out:
        """For a step whose failures are the caller's to handle."""
        await self.until_free()
        return await self._awaiting(execute(activity_type, message, summary))

    def new_id(self) -> str:
        return workflow.uuid4().hex

    async def store_text(self, text: str) -> Ref:
        """History holds only its digest."""
        return (await self._awaiting(self.local_activity(STORE_TEXT, StoreTextInput(text=text)))).ref

    async def _awaiting(self, step: Awaitable[T]) -> T:
        self._in_flight += 1
        try:
            return await step
        finally:
            self._in_flight -= 1

    async def ask(self, question: Gate) -> Answer:
        """Branches with the same question take turns, so that each gets an answer of its own."""
        self.asking.add(asyncio.current_task())
        gist = await self.store_text(question.gist)
        async with self._same_question[gist]:
            answer = await self._await_answer(question, gist)
        self.asking.discard(asyncio.current_task())
        return answer

    async def _await_answer(self, question: Gate, gist: Ref) -> Answer:
        state, deadline = self.state, await self.deadline()
        gate = state.asked.get(gist) or await self._open(question, gist)
        self._gists[gate] = gist
        timeout = max(deadline - workflow.now(), timedelta(seconds=1)) if deadline else None
        with telling_of(state, gate):
            await wait_at_most(timeout, lambda: gate in state.answers)
        del state.asked[gist]
        state.notices_due.pop(gate, None)
        if state.close_gate(gate):
            self._stop = Lapsed("stopped", f"Gate {gate} lapsed, so that the schedule can go on.")
            self.log(self._stop.summary, "person")
            raise self._stop
        self.pass_on(question, state.answers[gate])  # an earlier version may have left that until now
        return state.answers[gate]

    def pass_on(self, gate: Gate, answer: Answer) -> None:
        """Adds an answer's words, once, to what every agent is told."""
        words = self.state.words
        if (said := wording.said_at(gate, answer)) and all(each.gate != answer.gate for each in words):
            words.append(said)

    async def _open(self, question: Gate, gist: Ref) -> str:
        state = self.state
        gate = question.opened(gist, workflow.uuid4())
        while gate.id in state.answers or gate.id in state.gates | state.closed_gates:
            gate = question.opened(gist, workflow.uuid4())
        state.gates[gate.id], state.asked[gist] = with_background(gate, state), gate.id
        self.log(f"Gate {gate.id}: {gate.question}", "person")
        await self.save()
        plan_notices(self, gate.id, workflow.now())
        return gate.id

    async def withdraw_leftover_gates(self) -> None:
        """Closes gates from a loaded state that today's code no longer asks, since an answer would do
        nothing. Once every parallel step waits for a person, each has asked its question, so any other open
        gate is a leftover.
        """
        state = self.state

        def leftovers() -> dict[str, str]:
            return {gist: gate for gist, gate in state.asked.items() if gate not in self._gists}

        def all_wait() -> bool:
            is_busy = self._in_flight or self._held_up or state.outages or self._saving.locked()
            return bool(self.asking) and not is_busy

        await workflow.wait_condition(lambda: all_wait() or not leftovers())
        if withdrawn := leftovers():
            for gist, gate in withdrawn.items():
                del state.asked[gist]
                state.close_gate(gate)
                state.notices_due.pop(gate, None)
                self.log(f"Gate {gate} is withdrawn, since the run no longer asks that.", "person")
            await self.save()

    async def deadline(self) -> datetime | None:
        """When a wait must end, so that the next scheduled run can start."""
        if not self.schedule:
            return None
        following = await self._awaiting(
            execute(NEXT_SCHEDULED_RUN, ById(id=self.schedule), "Find the next scheduled run")
        )
        return following.at and following.at - LAPSES_BEFORE_THE_NEXT_RUN

    async def decide(self, question: Gate) -> Answer:
        """Like `ask`, for gates at which a rejection without a note ends the run."""
        answer = await self.ask(question)
        if not answer.approved and not answer.note:
            raise Ending("rejected", f"You ended it at the {question.kind} gate. Nothing was delivered.")
        return answer

    async def unblock(self, reason: str, model: ModelName | None) -> None:
        await self.supply(wording.blocked(reason, model))

    async def supply(self, question: Gate) -> None:
        """Asks for what a step lacks. The gate says what that is, so an upgraded run can ask it again."""
        state, lacking = self.state, question.lacking
        answer = await self.ask_to_go_on(question)
        if lacking == "usd":
            state.budget.usd += answer.amount or state.job.limits.usd
            self.log(f"The budget is now {spent(state.budget.usd)}.")
        elif lacking == "backlog":
            state.is_beyond_backlog = True
            state.budget.usd = state.budget.usd_spent + answer.amount if answer.amount else state.budget.usd
            self.log(f"This job may now spend {spent(state.budget.usd)}, whatever the backlog has left.")
        elif lacking == "minutes":
            state.budget.minutes += answer.amount or state.job.limits.minutes
            self.log(f"The time limit is now {state.budget.minutes:g} minutes.")
        elif question.takes_model:
            state.confirmed.pop(lacking, None)
            if answer.choice != "retry":
                state.roster |= {role: answer.choice for role, was in state.roster.items() if was == lacking}
        await self.save()

    async def ask_to_go_on(self, question: Gate) -> Answer:
        with self.in_one_history():  # the step that met this gate would not ask again while the run is held
            answer = await self.ask(question)
        if not answer.approved:
            self._stop = Ending(
                "stopped", f"You stopped it at the {question.kind} gate. `resume` goes on from here."
            )
            raise self._stop
        return answer
