"""Waiting for a place: a backlog does so for its next job, and a job for itself after a gate."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio import activity
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from activities.runtime.context import Resources
from activities.runtime.failures import Expected
from activities.runtime.registry import implements
from loopwright.domain.agents.models import Roster
from loopwright.domain.backlog.activity_types import (
    START_JOBS,
    TAKE_PLACE,
    StartJobsInput,
    StartJobsResult,
    TakePlaceInput,
)
from loopwright.domain.backlog.membership import MEMO, Membership
from loopwright.domain.backlog.stages import Shortage
from loopwright.domain.core.activity_types import Payload
from loopwright.domain.text.markdown import plain
from loopwright.domain.text.strings import shorten
from loopwright.store import backlogs
from loopwright.store.database import Store

LOOK_SECONDS = 0.1  # at first; a long wait looks less often
LONGEST_LOOK_SECONDS = 1
RECONCILE_SECONDS = 5
RECONCILE_ATTEMPTS = 10
LONGEST_DELAY_SECONDS = 20
UNKNOWN = "Its workflow ended without a record, and Temporal no longer has it."


@implements(START_JOBS)
async def start_jobs(resources: Resources, request: StartJobsInput) -> StartJobsResult:
    """Returns once it has started some, or the backlog is paused or has nothing left to wait for."""
    store, backlog = resources.store, request.backlog
    await start_those_with_a_place(store, backlog, request.roster)  # that an earlier attempt left
    begun = request.begun if activity.info().attempt == 1 else await store.read(backlogs.begun, backlog.key)
    async for _ in _looks(store, backlog):
        outlook = await store.read(backlogs.outlook, backlog, begun)
        if outlook.can_start:
            begun = await store.write(backlogs.give_out_places, backlog, begun)
            await start_those_with_a_place(store, backlog, request.roster)
            return StartJobsResult(begun=begun)
        is_due = request.until is not None and datetime.now(UTC) >= request.until
        if is_due or not outlook.is_worth_a_wait:
            break
    begun = await store.read(backlogs.begun, backlog.key)
    return StartJobsResult(begun=begun, is_over=not outlook.is_held, shortage=_shortage(outlook))


def _shortage(outlook: backlogs.Outlook) -> Shortage | None:
    if not (outlook.active or outlook.has_unstarted):
        return None
    return "minutes" if not outlook.has_time else "schedule" if outlook.is_worth_a_wait else "usd"


async def start_those_with_a_place(store: Store, backlog: Membership, roster: Roster) -> None:
    """Each is a workflow of its own and not a child, so nothing that befalls the backlog can end it."""
    confirmed = {role: roster[role] for role in ("deep", "verifier")}

    async def start(job: backlogs.Start) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await activity.client().start_workflow(
                job.kind.title(),
                {"models": confirmed} | job.fields,
                id=job.id,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_queue=activity.info().task_queue,
                memo={MEMO: backlog},
                static_summary=plain(shorten(job.title, 90)),
            )

    try:
        await asyncio.gather(*map(start, await store.read(backlogs.starting, backlog.key)))
    except RPCError as error:  # a plain retry, since unexpected errors soon fail the run
        raise Expected(f"Temporal answered: {error.message}") from None


@implements(TAKE_PLACE)
async def take_place(resources: Resources, request: TakePlaceInput) -> Payload:
    """Only the first few in the queue wait here. The others would take up all the worker's activity slots, so
    they have Temporal try them again later, which adds nothing to their history.
    """
    store, backlog = resources.store, request.backlog
    async for _ in _looks(store, backlog):
        if (ahead := await store.read(backlogs.ahead_of, backlog, request.id)) is None:
            if await store.write(backlogs.take_place, backlog, request.id):
                break
        elif ahead >= backlog.places:
            if activity.info().attempt % RECONCILE_ATTEMPTS == 0:  # those before it may all be terminated
                await _free_lost_places(store, backlog)
            delay = timedelta(seconds=min(ahead / backlog.places, LONGEST_DELAY_SECONDS))
            raise Expected(f"{ahead} jobs of the backlog go before this one.", next_retry_delay=delay)
    return Payload()


async def _looks(store: Store, backlog: Membership) -> AsyncIterator[None]:
    """Paces a wait, and meanwhile frees the places of jobs that were terminated."""
    began = reconciled = time.monotonic()
    while not activity.is_worker_shutdown():
        yield
        await asyncio.sleep(min(LOOK_SECONDS + (time.monotonic() - began) / 100, LONGEST_LOOK_SECONDS))
        if time.monotonic() - reconciled > RECONCILE_SECONDS:
            reconciled = time.monotonic()
            await _free_lost_places(store, backlog)
    raise Expected("The worker is stopping.")


async def _free_lost_places(store: Store, backlog: Membership) -> None:
    for job in await store.read(backlogs.in_the_way, backlog):
        with suppress(RPCError):  # the next look tries again
            trouble = await _why_it_closed(job.run_id)
            if trouble == UNKNOWN and job.since is None:
                if await _why_it_closed(job.backlog_id):  # so nothing is left to start it
                    await store.write(backlogs.put_back, job)
            elif trouble:
                await store.write(backlogs.give_up_on, job, trouble)


async def _why_it_closed(run_id: str) -> str:
    """Empty if it is running."""
    handle = activity.client().get_workflow_handle(run_id)
    try:
        if (await handle.describe()).status in (
            WorkflowExecutionStatus.RUNNING,
            WorkflowExecutionStatus.CONTINUED_AS_NEW,
        ):
            return ""
        await handle.result(follow_runs=False)
    except WorkflowFailureError as error:
        return f"Its workflow ended without a record: {shorten(getattr(error.cause, 'message', ''), 400)}"
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return UNKNOWN
        raise
    return "Its workflow ended without a record."
