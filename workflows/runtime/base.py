"""What every workflow type shares: its input, signals, queries and endings."""

import asyncio
from collections.abc import Sequence
from itertools import count
from typing import Any, ClassVar, Generic

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, FailureError, is_cancelled_exception

from loopwright.domain.backlog.membership import MEMO, Membership
from loopwright.domain.core.activity_types import (
    BAD_INPUT,
    LOAD_STATE,
    READ_DOCUMENT,
    RESUME,
    ById,
    TakeOverResult,
)
from loopwright.domain.core.errors import BadInput, suggest
from loopwright.domain.core.job import Job, Kind, parse_job
from loopwright.domain.core.signal_arguments import read_replacement, read_steering, require_a_reader
from loopwright.domain.core.state import Budget, Outcome
from loopwright.domain.core.status import Status
from loopwright.domain.core.steering import IgnoredSignal, PersonMessage
from loopwright.domain.gates.background import with_unread
from loopwright.domain.gates.gate import Gate, read_answer
from loopwright.domain.text.strings import shorten
from workflows.notices import tell
from workflows.runtime.checkpoints import State
from workflows.runtime.continue_as_new import within_one_history
from workflows.runtime.endings import Ending
from workflows.runtime.loading import go_on_after_upgrade, load_state
from workflows.runtime.parallel import despite_cancellation
from workflows.runtime.run import Run
from workflows.runtime.upgrading import obey_a_cancellation, take_over
from workflows.steps.preparing import choose_models, reconfirm

MOST_IGNORED_KEPT = 20
SIGNALS = ("approve", "reject", "steer", "pause", "resume")


class RunWorkflow(Generic[State]):
    """The base of the four run workflows.

    Signal handlers accept any arguments and validate them, since a signature mismatch would fail the workflow
    task again and again.
    """

    kind: ClassVar[Kind]
    state_type: type[State]

    def __init__(self) -> None:
        info = workflow.info()
        state = self.state_type(
            key=info.first_execution_run_id, id=info.workflow_id, kind=self.kind, job=Job(goal="…")
        )
        self._run = Run(state)
        self._started = False
        self._signals = count()
        self._applied: set[int] = set()  # the signals, by position, that came with the saved state

    async def method(self, run: Run[State]) -> None:
        raise NotImplementedError

    async def reconfirm(self, run: Run[State]) -> None:
        """After `resume`. A kind with results that can go stale checks those too."""
        await reconfirm(run)

    async def when_cancelled(self, run: Run[State]) -> None:
        """Before the ending goes on record."""

    async def execute(self, arguments: Sequence[object]) -> Status:
        run = self._run
        try:
            await self._start(arguments)
            await within_one_history(run, self.method(run))
        except Ending as ending:
            await self._finish(ending.outcome, ending.summary)
        except (BadInput, FailureError, asyncio.CancelledError) as error:
            if is_cancelled_exception(error):
                await self.when_cancelled(run)
                await self._finish("stopped", "Cancelled. `resume` goes on from here.")
                raise
            kind, message = _cause(error)
            await self._finish("failed", message)
            raise ApplicationError(run.state.mask(message), type=kind, non_retryable=True) from None
        return Status.of(run.state)

    async def _start(self, arguments: Sequence[object]) -> None:
        run = self._run
        loading = asyncio.create_task(self._load(arguments))
        try:
            await asyncio.shield(loading)
        finally:  # a cancellation waits for the state, so that the ending goes on record
            handover, were_open = await loading
        await obey_a_cancellation(handover)
        if handover.saved:
            await go_on_after_upgrade(run, were_open)
            if run.state.resumed and run.state.phase == "preflight":
                await self.reconfirm(run)
        elif list(arguments) != [RESUME]:
            chosen = await choose_models(run)
            run.state.roster, run.state.longest_history = chosen.roster, chosen.longest_history
            self._started = True
            await run.enter("preflight", f"Started the {self.kind}: {shorten(run.state.job.subject, 200)}")
        elif not workflow.info().continued_run_id:
            await self.reconfirm(run)

    async def _load(self, arguments: Sequence[object]) -> tuple[TakeOverResult, list[Gate]]:
        """Also returns the gates that were open, since waiting signals may answer them at once."""
        run, handover = self._run, await take_over()
        self._applied = set(handover.applied)
        if handover.saved:
            run.state = await load_state(handover.saved, self.state_type)
        elif list(arguments) == [RESUME]:
            piece = await run.activity(LOAD_STATE, ById(id=run.state.id), "Load the saved state")
            saved = run.state = await load_state(piece, self.state_type)
            if not workflow.info().continued_run_id:
                saved.outcome, saved.summary, saved.paused = None, "", False
                saved.place = "freed" if saved.backlog else "held"
                saved.gates, saved.asked, saved.acting_on, saved.notices_due = {}, {}, {}, {}
        else:
            job = run.state.job = parse_job(self.kind, arguments)
            run.state.budget = Budget(usd=job.limits.usd, minutes=job.limits.minutes)
            run.state.backlog = workflow.memo_value(MEMO, None, type_hint=Membership)
            if run.state.backlog and job.follows:  # a pull request starts it without giving it a place
                run.state.place = "freed"
            # Nobody is watching such a run, so even a refusal goes on record.
            self._started = bool(run.schedule or run.state.backlog)
            return handover, []
        self._started = True
        return handover, list(run.state.gates.values())

    async def _is_unapplied(self) -> bool:
        """Whether this signal is new, and not one that an upgrade sent again after the state had taken it in.

        It numbers the signals, so each handler must call it first and only once. It also waits until the
        state is loaded.
        """
        position = next(self._signals)
        await workflow.wait_condition(lambda: self._started or self._run.state.outcome is not None)
        return position not in self._applied

    async def _finish(self, outcome: Outcome, summary: str) -> None:
        state = self._run.state
        if not state.outcome:  # else it had ended just before an upgrade
            state.outcome, state.summary = outcome, summary
            for gate in list(state.gates):
                state.close_gate(gate)
        await workflow.wait_condition(workflow.all_handlers_finished)
        if self._started:  # a refused input must not hide an earlier run of this id
            await despite_cancellation(self._publish_ending())

    async def _publish_ending(self) -> None:
        run, headline = self._run, Status.of(self._run.state).headline
        run.log(headline)
        await run.save()
        if run.state.needs_ending_notice:
            await tell(run, "ending", headline)

    @workflow.signal(description='{"gate": "<id>", "choice"?, "note"?, "by"?, "amount"?}, or just the id')
    async def approve(self, *arguments: Any) -> None:
        await self._answer("approve", arguments)

    @workflow.signal(description='{"gate": "<id>", "note"?, "lines"?}: without notes it ends the run')
    async def reject(self, *arguments: Any) -> None:
        await self._answer("reject", arguments)

    async def _answer(self, signal: str, arguments: Sequence[object]) -> None:
        if not await self._is_unapplied() or not (reason := self._take_answer(signal, arguments)):
            return
        refusal = self._note_ignored(signal, reason)  # at once, since the sender's next query looks for it
        await self._run.catch_up()  # it may be for a gate that the person saw before a crash
        if self._take_answer(signal, arguments):
            await self._publish(str(refusal))
        else:
            self._run.state.ignored = [each for each in self._run.state.ignored if each is not refusal]

    def _take_answer(self, signal: str, arguments: Sequence[object]) -> str | None:
        """Returns why it was not taken, if it was not."""
        state = self._run.state
        try:
            answer = read_answer(signal == "approve", arguments, state.gates, state.answers)
        except BadInput as reason:
            return str(reason)
        state.answers[answer.gate] = answer
        self._run.pass_on(state.gates[answer.gate], answer)  # now, so that later steering follows it
        state.close_gate(answer.gate)
        self._run.log(f"Gate {answer}")
        return None

    @workflow.signal(description="Text that every agent reads at its next turn")
    async def steer(self, *arguments: Any) -> None:
        if not await self._is_unapplied():
            return
        state = self._run.state
        try:
            said = PersonMessage(text=read_steering(arguments, state.steering))
            require_a_reader(state)
        except BadInput as reason:
            await self._ignore("steer", str(reason))
        else:
            state.words.append(said)
            state.gates |= {name: with_unread(gate, [said.text]) for name, gate in state.gates.items()}
            await self._publish(f"Steering: {said.text}")

    @workflow.signal(description="Spend nothing until `resume`")
    async def pause(self, *_: Any) -> None:
        if await self._is_unapplied():
            self._run.state.paused = True
            await self._publish("Paused.")

    @workflow.signal(description='Go on after `pause`; {"model": "..."} replaces a model that is down')
    async def resume(self, *arguments: Any) -> None:
        if not await self._is_unapplied():
            return
        state = self._run.state
        try:
            replaced = read_replacement(arguments, state)
        except BadInput as reason:
            await self._ignore("resume", str(reason))
        else:
            state.paused, state.roster = False, state.roster | replaced
            changes = "".join(f" The {role} is now {model}." for role, model in replaced.items())
            await self._publish(f"Resumed.{changes}")

    @workflow.signal(dynamic=True)
    async def unknown(self, name: str, arguments: Sequence[RawValue]) -> None:
        if await self._is_unapplied():
            await self._ignore(shorten(name, 40), f"there is no such signal ({suggest(name, SIGNALS)})")

    async def _ignore(self, signal: str, reason: str) -> None:
        await self._publish(str(self._note_ignored(signal, reason)))

    def _note_ignored(self, signal: str, reason: str) -> IgnoredSignal:
        state = self._run.state
        entry = IgnoredSignal(name=signal, at=workflow.now().time(), reason=shorten(reason, 500))
        state.ignored = [*state.ignored, entry][-MOST_IGNORED_KEPT:]
        return entry

    async def _publish(self, news: str) -> None:
        self._run.log(news)
        if self._started and not self._run.state.outcome:
            await self._run.save()

    @workflow.query(description="Where the run stands, and its open gates")
    def status(self, *_: Any) -> Status:
        return Status.of(self._run.state)

    @workflow.query(
        description='"plan", "research", "diff", "report", "log" or a gate id; then a page number'
    )
    def document(self, *arguments: Any) -> dict[str, Any]:
        # A query is never replayed, so it may read the store, and no document has to pass through history.
        with workflow.unsafe.sandbox_unrestricted():
            page: dict[str, Any] = workflow.extern_functions()[READ_DOCUMENT](self._run.state.key, arguments)
        return page


def _cause(error: BaseException) -> tuple[str | None, str]:
    if isinstance(error, BadInput):
        return BAD_INPUT, str(error)
    cause = error if isinstance(error, ApplicationError) else error.__cause__ or error
    if isinstance(cause, ApplicationError) and cause.type == BAD_INPUT:
        return BAD_INPUT, cause.message
    return None, f"A step failed: {cause}. `resume` tries it again."
