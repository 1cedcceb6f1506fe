"""Telling people. Each notice is a short workflow of its own, so that no run waits for a slow service."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, ChildWorkflowError, WorkflowAlreadyStartedError

from loopwright.domain.contracts import NOTIFY, Notify
from loopwright.domain.notices import News
from loopwright.domain.state import Occasion, RunState
from workflows.record import Record, execute

WAITS = (2, 10, 60, 300, 900)  # seconds between attempts


@workflow.defn
class Notice:
    @workflow.run
    async def run(self, news: News) -> None:
        with suppress(ActivityError):
            for wait in (*WAITS, None):
                notified = await execute(NOTIFY, Notify(news=news, retry_in=wait), "Send the notice")
                if notified.is_settled or not wait:
                    return
                await workflow.sleep(wait)


def plan_notices(run: Record, gate: str) -> None:
    """The plan is in the state, so that it outlives this history."""
    if run.notifying:
        now, hours = workflow.now(), run.notifying.remind_after_hours
        run.state.notices_due[gate] = {"gate": now}
        if hours:
            run.state.notices_due[gate]["reminder"] = now + timedelta(hours=hours)


@contextmanager
def telling_of(state: RunState, gate: str) -> Iterator[None]:
    """Sends the gate's notices as they fall due, beside the wait for its answer."""

    async def follow_the_plan() -> None:
        due = state.notices_due.get(gate, {})
        for occasion, moment in list(due.items()):
            if moment > workflow.now():
                await workflow.sleep(moment - workflow.now(), summary="Remind")
            await _send(News(about=state.key, name=f"{gate}-{occasion}", occasion=occasion, gate=gate))
            del due[occasion]

    telling = asyncio.create_task(follow_the_plan())
    try:
        yield
    finally:
        telling.cancel()


async def tell(run: Record, occasion: Occasion, text: str) -> None:
    if run.notifying:
        name = f"{occasion}-{workflow.uuid4().hex[:8]}"
        await _send(News(about=run.state.key, name=name, occasion=occasion, text=text))


async def _send(news: News) -> None:
    """Returns once Temporal has the notice, which then outlives the run. It takes each name only once."""

    async def start() -> None:
        with suppress(WorkflowAlreadyStartedError, ChildWorkflowError):
            await workflow.start_child_workflow(
                Notice.run,
                news,
                id=f"notice-{news.name}-{news.about}",
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            )

    await asyncio.shield(start())
