"""The agent loop. Each pass looks at the journal and takes the one step that it calls for."""

import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from pydantic import ValidationError
from temporalio import activity

from activities.agent import stall_limits
from activities.agent.conversation import Conversation
from activities.agent.prompting import notice, opening, system_prompt
from activities.agent.role import Role
from activities.agent.transcript import Ended, Note, Setup
from activities.agent.yielding import is_time_to_yield
from activities.browser.session import BrowserInUse
from activities.models.computer_use import DESKTOP
from activities.models.types import ContextFull, Rejected, Reply, Request, Stop, ToolCall, ToolResult
from activities.runtime.failures import Deferred, Held, ModelDown, OutOfBudget
from activities.tools.submit import SUBMIT
from activities.tools.tool import MAX_RESULT, FlaggedText, TextWithImage, ToolContext, ToolError, ToolReturn
from loopwright.domain.agents.assignments import AgentName, Asked, Response, Submitted, TurnsEnd, Yielded
from loopwright.domain.agents.briefings import for_agent
from loopwright.domain.agents.cache_lifetime import needs_long_cache
from loopwright.domain.agents.models import Model
from loopwright.domain.agents.output_caps import HIGHEST_CAP, OutputCap, output_cap
from loopwright.domain.core.errors import explain, suggest
from loopwright.domain.core.steering import PersonMessage
from loopwright.domain.text.strings import abridge, shorten

USABLE_CONTEXT = 0.85
MOST_REJECTED_TRANSCRIPTS = 3  # before a person is asked


@dataclass
class Agent:
    assignment: str
    role: Role[Any]
    model: Model
    context: ToolContext
    conversation: Conversation
    response: Response | None
    is_patient: bool = False

    async def take_turns(self) -> TurnsEnd:
        await self._open_assignment()  # first, or it would take a batch's new calls for interrupted ones
        try:
            if self.context.run.job.patient:
                await self.conversation.collect_batch(self.model, may_wait=await self._may_wait())
            return await self._take_steps()
        except Deferred as deferred:
            return Yielded(wait=deferred.wait)

    async def _take_steps(self) -> TurnsEnd:
        turns, began = 0, time.monotonic()
        while self.assignment not in self.conversation.endings:
            if self.conversation.unanswered and not self.conversation.handing_off:
                if asked := await self._answer(self.conversation.unanswered[0]):
                    return asked
            elif reason := stall_limits.exhausted(self.conversation):
                await self.give_up(reason)
            elif note := await self._next_note():
                await self.conversation.append(note)
            elif self._should_yield(turns, began) or not await self._take_turn():
                return Yielded()
            else:
                turns += 1
        return self.conversation.endings[self.assignment]

    async def give_up(self, reason: str) -> TurnsEnd:
        await self.conversation.append(Ended(end=await self.role.salvage(self.context, reason)))
        return self.conversation.endings[self.assignment]

    async def _may_wait(self) -> bool:
        """For a cheaper tier. Not with a browser or a desktop open, which would stand idle meanwhile."""
        if not self.is_patient or self.context.sessions.at_stake:
            return False
        return not await self.context.run.is_backlog_pressed_for_time()

    def _should_yield(self, turns: int, began: float) -> bool:
        if self.context.sessions.at_stake:  # the next activity may go to a worker that does not have them
            return False
        return is_time_to_yield(self.context.run.key, turns, began)

    async def _open_assignment(self) -> None:
        conversation = self.conversation
        if self.assignment in conversation.endings:
            return
        if conversation.assignment != self.assignment:
            note = await opening(self.context, self.role, continuing=bool(conversation.endings))
            setup = [] if conversation.setup else [await self._setup()]
            begin = self._with_words(
                note.model_copy(update={"assignment": self.assignment}), conversation.heard
            )
            await conversation.append(*setup, *self._decline("not_run"), begin)
        elif conversation.unanswered and not conversation.handing_off:
            tool = self.role.tool(conversation.unanswered[0].name)
            if tool and not tool.repeatable and not self._response:
                await self._report_interruption()

    async def _setup(self) -> Setup:
        return Setup(
            system=system_prompt(self.context.briefing, self.context.run.job),
            tools=[
                tool.spec(*tool.needless_arguments(self.context))
                for tool in self.role.tools
                if await tool.is_of_use(self.context)
            ],
            computer_use=bool(self.role.tool(DESKTOP))
            and self.context.run.catalog.has_computer_use(self.model),
        )

    @property
    def _response(self) -> Response | None:
        """The answer to the call that comes next, if that has asked for one."""
        is_for_it = self.response and self.response.asked.position == self.conversation.length
        return self.response if is_for_it else None

    def _losses(self) -> str:
        """What to tell an agent whose browser or desktop has closed without its knowing."""
        held = self.context.sessions.at_stake
        lost = [what for name, what in self.conversation.at_stake.items() if name not in held]
        return self.context.run.mask(notice("loss", lost=lost)) if lost else ""

    async def _report_interruption(self) -> None:
        """Declines the calls that a lost attempt left unanswered.

        Calls run in order, so the first may have begun and is reported as interrupted. The rest never ran.
        """
        await self.conversation.append(*self._decline("interrupted")[:1], *self._decline("not_run")[1:])

    def _decline(self, why: str) -> list[ToolResult]:
        return [
            ToolResult(call_id=call.id, text=notice(why), is_error=True)
            for call in self.conversation.unanswered
        ]

    async def _answer(self, call: ToolCall) -> Asked | Yielded | None:
        if isinstance(self.conversation.last, Reply) and self.conversation.last.stop == "truncated":
            await self.conversation.append(*self._decline("truncated"))
            return None
        result = partial(self._result, call, self._losses())
        if (
            (tool := self.role.tool(call.name))
            and tool.stops_at_failure
            and self.conversation.has_just_failed(call.name)
        ):
            await self.conversation.append(result(notice("after_failure"), is_error=True))
            return None
        if call.name == SUBMIT and (unread := self._must_read_first()):
            # Not an error, so that it uses up none of the agent's tries.
            await self.conversation.append(result(notice("unread", tools=unread)))
            return None
        try:
            outcome = await self._use(call)
        except ToolError as error:
            if call.name == SUBMIT:
                await self._log_refusal(str(error))
            await self.conversation.append(result(f"Error: {error}", is_error=True, flag=error.flag))
            return None
        except BrowserInUse:
            return Yielded()
        except OutOfBudget:
            await self._report_interruption()
            raise
        match outcome:
            case str():
                await self.conversation.append(result(outcome))
            case FlaggedText(text, flag):
                await self.conversation.append(result(text, flag=flag))
            case TextWithImage() if self.conversation.is_full_of_images:
                await self.conversation.append(result(notice("no_room_for_image"), is_error=True))
            case TextWithImage(text, image):
                await self.conversation.append(result(text, image=image))
            case Submitted():
                others = self._decline("not_run")[1:]
                await self.conversation.append(result("Received."), *others, Ended(end=outcome))
            case _:
                return Asked(position=self.conversation.length, request=outcome)
        return None

    def _must_read_first(self) -> set[str]:
        """The tools called in this same reply whose results could change what the agent submits."""
        acting = {tool.name for tool in self.role.acts_with}
        return {
            call.name
            for call, result in self.conversation.unread
            if call.name not in acting or result.is_error or result.flag == "command_failed"
        }

    async def _log_refusal(self, reason: str) -> None:
        run, agent = self.context.run, AgentName.of(self.conversation.meter.agent).spoken
        await run.log(f"{agent} must hand in its result again: {shorten(run.mask(reason), 300)}", "retry")

    async def _use(self, call: ToolCall) -> ToolReturn:
        if not (tool := self.role.tool(call.name)):
            raise ToolError(
                f"There is no tool `{call.name}` ({suggest(call.name, (t.name for t in self.role.tools))})"
            )
        later = islice(self.conversation.unanswered, 1, None)
        context = replace(
            self.context,
            observations=self.conversation.observations,
            call_key=f"{self.conversation.meter.token.name}/{self.conversation.length}",
            response=self._response,
            diff_pages_given=self.conversation.diff_pages,
            is_last_of_its_tool=all(each.name != call.name for each in later),
        )
        try:
            return await tool.model_validate_json(call.arguments or "{}").use(context)
        except ValidationError as error:
            raise ToolError(f"The arguments are not valid: {explain(error, tool)}") from None
        except (OSError, ValueError, RuntimeError) as error:  # a path or a pattern that makes no sense
            raise ToolError(str(error)) from None

    def _result(self, call: ToolCall, losses: str, text: str, **fields: Any) -> ToolResult:
        mask, held = self.context.run.mask, self.context.sessions.at_stake
        if held or self.conversation.at_stake:
            fields["at_stake"] = {name: mask(what) for name, what in held.items()}
        text = abridge(mask(text), MAX_RESULT)
        return ToolResult(call_id=call.id, text=f"{losses}\n\n{text}" if losses else text, **fields)

    async def _next_note(self) -> Note | None:
        """What the engine has to say before the model's next turn, if anything."""
        conversation, catalog = self.conversation, self.context.run.catalog
        await catalog.confirm_capacity(self.model)
        reply = conversation.last if isinstance(conversation.last, Reply) else None
        if reply and (conversation.handing_off or reply.stop in ("context_full", "rejected")):
            handoff = notice(
                "restart",
                handoff=conversation.handoff,
                rejection=reply.text if reply.stop == "rejected" else "",
                observations=conversation.observations,
            )
            note = await opening(self.context, self.role, continuing=False)
            return self._with_words(
                note.model_copy(update={"why": "restart", "text": f"{note.text}\n\n{handoff}"}), 0
            )
        if conversation.handing_off or conversation.awaits_search or (reply and reply.stop == "paused"):
            return None
        if losses := self._losses():
            return Note(why="loss", text=losses, at_stake=self.context.sessions.at_stake)
        # An answer to this agent's own request has reached it as a tool result, and needs no note.
        if any(said.agent != conversation.meter.agent for said in self._words(conversation.heard)):
            return self._with_words(Note(why="steering", text=""), conversation.heard)
        if nudge := stall_limits.nudge(conversation):
            return Note(why="nudge", text=notice(nudge))
        room = catalog.context_window(self.model) * USABLE_CONTEXT - self._output_cap.most
        if (conversation.likely_tokens > room or conversation.is_full_of_images) and isinstance(
            conversation.last, ToolResult
        ):
            if conversation.has_screenshots_to_spare and not conversation.is_full_of_images:
                # The next reply's usage shows whether this was enough.
                return Note(why="trim", text=notice("trim"))
            return Note(why="handoff", text=notice("handoff"))
        return None

    def _words(self, start: int) -> list[PersonMessage]:
        return for_agent(self.conversation.mailbox[start:], self.context.briefing, self.context.run.job)

    def _with_words(self, note: Note, start: int) -> Note:
        """The note, with the person's messages from index `start` of the mailbox appended."""
        told = self.context.run.mask(notice("words", words=words)) if (words := self._words(start)) else ""
        text = f"{note.text}\n\n{told}".strip()
        return note.model_copy(update={"text": text, "heard": len(self.conversation.mailbox) - start})

    async def _take_turn(self) -> bool:
        """Asks the model once.

        False if the run is held or the worker is stopping, so that nothing was sent.
        """
        if activity.is_worker_shutdown():
            return False
        try:
            await self._ask()
        except Held:
            return False
        return True

    async def _ask(self) -> None:
        conversation, cap = self.conversation, self._output_cap
        assert conversation.setup
        request = Request(
            self.model,
            conversation.setup.system,
            conversation.setup.tools,
            conversation.turns,
            cap.most,
            conversation.meter.token.name,
            self.role.searches,
            computer_use=conversation.setup.computer_use,
            least_output=cap.least,
            can_open_shorter=conversation.diff_pages > 1,
            cache="long" if self._needs_long_cache else "short",
        )
        try:
            await conversation.ask(request, is_patient=await self._may_wait())
        except ContextFull:
            await conversation.append(_no_reply("context_full"))
        except Rejected as error:
            await self._abandon_transcript(error)

    async def _abandon_transcript(self, error: Rejected) -> None:
        """If the model answers another request, the fault is in this transcript, and no retry cures it."""
        conversation, run = self.conversation, self.context.run
        if not conversation.last_reply:  # a new one would be the same
            raise error
        try:
            await conversation.meter.probe(self.model)
        except ModelDown as down:
            # A rate limit is an answer too. After a wait, the transcript would again take the probe's turn.
            if down.outage.cause != "rate limit":
                raise
        await conversation.append(_no_reply("rejected", run.mask(error.reason)))
        if conversation.rejected_transcripts % MOST_REJECTED_TRANSCRIPTS == 0:
            raise error
        agent = AgentName.of(conversation.meter.agent).spoken
        await run.log(f"{agent}'s transcript was rejected, so it starts again: {error.reason}.", "retry")

    @property
    def _needs_long_cache(self) -> bool:
        """A wait for a slow command or reply will recur. One for a person or a second round may not."""
        conversation, catalog = self.conversation, self.context.run.catalog
        waits = [self.role.expected_wait]
        if (reply := conversation.last_reply) and reply.usage and reply.usage.service == "normal":
            if reply.usage.cache_write_long:
                return True
            if isinstance(conversation.last, ToolResult) and not self.response:
                waits.append(conversation.seconds_since_last_turn)
        is_needed = needs_long_cache(catalog.cache_seconds(self.model), *waits)
        return is_needed and catalog.has_long_cache(self.model)

    @property
    def _output_cap(self) -> OutputCap:
        last = self.conversation.last_reply
        return output_cap(
            self.role.max_output,
            self.model.effort,
            cut_at=self.conversation.cut_at,
            was_just_cut=bool(last and last.stop == "truncated"),
            longest_lately=max(self.conversation.recent_outputs, default=0),
            allowed=self.context.run.catalog.max_output(self.model, HIGHEST_CAP),
        )


def _no_reply(stop: Stop, text: str = "") -> Reply:
    return Reply(stop=stop, native=[], text=text, calls=[], usage=None, served_by="")
