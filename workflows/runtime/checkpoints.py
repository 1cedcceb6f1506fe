"""A run's state and log, and publishing them to the store and to Temporal's UI."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from typing import Generic

from temporalio import workflow
from temporalio.common import RetryPolicy
from typing_extensions import TypeVar

from loopwright.domain.core.activity_types import (
    CHECKPOINT,
    STORE_TEXT,
    ActivityType,
    CheckpointInput,
    Event,
    EventKind,
    In,
    Out,
    Receipt,
    StoreTextInput,
)
from loopwright.domain.core.notices import Notifying
from loopwright.domain.core.state import RunState
from loopwright.domain.core.state_parts import CutState
from loopwright.domain.core.status import Status
from loopwright.domain.core.temporal_ui_page import page
from loopwright.domain.text.strings import digest, shorten
from workflows.runtime.search_attributes import search_attributes

# Activities end their own retries, so this cap meets only a worker that crashes every time.
RETRIES = RetryPolicy(
    timedelta(milliseconds=500), maximum_interval=timedelta(seconds=5), maximum_attempts=200
)

# A step takes `Run[MissionState]` if it needs that kind's fields, and plain `Run` if any kind will do.
State = TypeVar("State", bound=RunState, covariant=True, default=RunState)


async def execute(
    activity_type: ActivityType[In, Out], message: In, summary: str, retries: RetryPolicy = RETRIES
) -> Out:
    """The worker adds the heartbeat timeout, which depends on the server."""
    result: Out = await workflow.execute_activity(
        activity_type.name,
        message,
        result_type=activity_type.returns,
        summary=shorten(summary, 90),
        start_to_close_timeout=timedelta(days=1),
        retry_policy=retries,
    )
    return result


async def execute_locally(activity_type: ActivityType[In, Out], message: In) -> Out:
    result: Out = await workflow.execute_local_activity(
        activity_type.name,
        message,
        result_type=activity_type.returns,
        start_to_close_timeout=timedelta(minutes=2),
        retry_policy=replace(RETRIES, maximum_attempts=0),  # no cap: a full disk may last for days
    )
    return result


class Checkpointer(Generic[State]):
    def __init__(self, state: State) -> None:
        self.state = state
        self.notifying: Notifying | None = None  # as of the last save
        self._news: list[Event] = []
        self._logged = count()
        self._saving = asyncio.Lock()
        self._saves_begun = self._saves_done = self._running_locally = 0
        self._documents_due = False
        self._saved_parts: set[str] = set()
        self._task = 0, workflow.now()

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def log(self, text: str, kind: EventKind = "step") -> None:
        # Not a uuid: a signal that is logged must not shift the random ids of a task that is retried.
        name = f"{workflow.info().run_id}/{next(self._logged)}/{digest(text)[:8]}"
        self._news.append(Event(id=name, at=workflow.now(), kind=kind, text=text))

    async def enter(self, phase: str, news: str, *, documents: bool = True) -> None:
        self.state.phase = phase
        self.log(news)
        await self.save(documents=documents)

    async def save(self, *, documents: bool = True) -> None:
        """Checkpoints the state and the log. Callers that arrive during a save all share the next one."""
        self._documents_due |= documents
        begun = self._saves_begun
        async with self._saving:
            if self._saves_done > begun:
                return
            self._saves_begun += 1
            state, news = self.state, list(self._news)
            documents, self._documents_due = self._documents_due, False
            # Never earlier than before, or a clock that stepped back would have the checkpoint refused.
            state.decided_at = max(filter(None, (state.decided_at, self._task_began())))
            receipt = await self._checkpoint(news, documents=documents)
            self._saves_done = self._saves_begun
            del self._news[: len(news)]
            state.folder, self.notifying = receipt.folder, receipt.notifying
            state.secrets += receipt.secrets
            state.budget.usd_spent = receipt.budget.usd_spent
            state.budget.usd_unconfirmed = receipt.budget.usd_unconfirmed
            state.budget.minutes_used = receipt.budget.minutes_used
            status = Status.of(state)
            workflow.set_current_details(page(status))
            if receipt.searchable and (changes := search_attributes(status)):
                workflow.upsert_search_attributes(changes)

    async def _checkpoint(self, news: list[Event], *, documents: bool) -> Receipt:
        """Leaves out the parts that the last one saved. After a crash or a reset, the store may have gone on
        from there and dropped some of them, and then all are sent.
        """
        cut = CutState.of(self.state)
        while True:
            parts = cut.parts_beyond(self._saved_parts)
            request = CheckpointInput(
                key=self.state.key, state=cut.root, parts=parts, events=news, documents=documents
            )
            if receipt := (await self.local_activity(CHECKPOINT, request)).receipt:
                self._saved_parts = set(parts)
                return receipt
            self._saved_parts = set()

    def _task_began(self) -> datetime:
        """When this workflow task began, which is the checkpoint's fencing epoch.

        `workflow.now()` would not do: it advances over a local activity, so a frozen worker would wake with a
        later epoch than its successor.
        """
        if (events := workflow.info().get_current_history_length()) != self._task[0]:
            self._task = events, workflow.now()
        return self._task[1]

    async def local_activity(self, activity_type: ActivityType[In, Out], message: In) -> Out:
        self._task_began()
        self._running_locally += 1
        try:
            return await execute_locally(activity_type, message)
        finally:
            self._running_locally -= 1

    async def catch_up(self) -> None:
        """Waits for the steps of this workflow task.

        A task that a crash cut short is done again, and its first attempt may have published what they do.
        """
        # A task's signals are handled before its other events, which must first get to start those steps.
        await execute_locally(STORE_TEXT, StoreTextInput(text=""))
        await workflow.wait_condition(lambda: not self._running_locally)
