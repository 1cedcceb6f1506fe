"""The `PullRequest` workflow follows one until it is merged or closed. When idle it is only a timer."""

import asyncio
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, WorkflowAlreadyStartedError, is_cancelled_exception

from loopwright.domain.backlog.membership import MEMO
from loopwright.domain.core.notices import News
from loopwright.domain.core.temporal_ui_page import plain
from loopwright.domain.forges import pull_requests
from loopwright.domain.forges.activity_types import LOOK_AT_PULL_REQUEST, LookInput, LookResult
from loopwright.domain.forges.following import FollowUp
from loopwright.domain.text.strings import digest
from workflows.notices import send
from workflows.runtime.checkpoints import execute
from workflows.runtime.parallel import despite_cancellation
from workflows.runtime.upgrading import obey_a_cancellation, take_over
from workflows.runtime.waiting import wait_at_most

LOOKS_IN_ONE_HISTORY = 100
SECONDS_AFTER_A_FAULT = 600


@workflow.defn
class PullRequest:
    def __init__(self) -> None:
        self._latest, self._is_woken = LookResult(news="It has not been looked at yet."), False

    @workflow.run
    async def run(self, request: LookInput) -> str:
        """An upgraded one just begins again, since the store knows what has been answered."""
        try:
            await obey_a_cancellation(await take_over())
            for _ in range(LOOKS_IN_ONE_HISTORY):
                request = request.model_copy(update={"is_asked_for": self._is_woken or request.is_asked_for})
                self._is_woken, before = False, self._latest
                look = self._latest = await _look(request)
                workflow.set_current_details(f"{plain(request.url)}\n\n{plain(look.news)}")
                if look.has_ended:
                    return look.news
                if look.follow_up:
                    await _start(look.follow_up)
                if look.tells and look.news != before.news:
                    await _tell(look, request.url)
                request = request.after(look)
                await wait_at_most(look.seconds, lambda: self._is_woken)
        except (ActivityError, asyncio.CancelledError) as error:
            if is_cancelled_exception(error):
                await _look(LookInput(url=request.url, is_last=True))
            raise
        return workflow.continue_as_new(request.model_copy(update={"is_asked_for": self._is_woken}))

    @workflow.signal(description="Look at the pull request now, and act on what is there")
    def look(self, *_: Any) -> None:
        self._is_woken = True

    @workflow.query(description="What the latest look found")
    def status(self, *_: Any) -> str:
        return self._latest.news


async def follow(pull_request: pull_requests.PullRequest) -> None:
    """Returns once Temporal has the workflow, which outlives the run. One that is running already goes on."""

    async def start() -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                PullRequest.run,
                LookInput(url=pull_request.url),
                id=pull_request.follower,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                static_summary=plain(pull_request.url),
            )

    await despite_cancellation(start())


async def _look(request: LookInput) -> LookResult:
    """A fault must not end the following, which nobody would notice."""
    try:
        return await execute(LOOK_AT_PULL_REQUEST, request, "Look at the pull request")
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise
        return LookResult(news=f"The last look failed: {error.cause}", seconds=SECONDS_AFTER_A_FAULT)


async def _start(follow_up: FollowUp) -> None:
    with suppress(WorkflowAlreadyStartedError):
        await workflow.start_child_workflow(
            "Loop",
            follow_up.job,
            id=follow_up.id,
            memo={MEMO: follow_up.backlog} if follow_up.backlog else None,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
        )


async def _tell(look: LookResult, url: str) -> None:
    """Of each trouble once, such as a token that has expired."""
    name = f"pull-request-{digest(look.news)[:8]}"
    await send(News(about=look.tells, name=name, occasion="pull_request", text=f"{url}: {look.news}"))
