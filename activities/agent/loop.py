"""The agent loop. Each pass looks at the journal and takes the one step that it calls for."""

import time
from dataclasses import dataclass, replace

from pydantic import ValidationError
from temporalio import activity

from activities.agent import patience
from activities.agent.conversation import Conversation
from activities.agent.prompting import notice, opening, system_prompt
from activities.agent.roles import Role
from activities.agent.transcript import Ended, Note, Setup
from activities.failures import OutOfBudget
from activities.meter import Held
from activities.models.types import ContextFull, Image, Reply, Request, ToolCall, ToolResult
from activities.tools.tool import MAX_RESULT, Bench, Sight, ToolError, ToolOutcome
from loopwright.domain.agents import Asked, Response, StintEnd, Submitted, Yielded
from loopwright.domain.briefings import for_agent
from loopwright.domain.errors import explain, suggest
from loopwright.domain.models import Model
from loopwright.domain.text import abridge
from loopwright.domain.words import Said

STINT_TURNS = 50
STINT_SECONDS = 30
USABLE_CONTEXT = 0.85


@dataclass
class Agent:
    assignment: str
    role: Role
    model: Model
    bench: Bench
    talk: Conversation
    response: Response | None

    async def stint(self) -> StintEnd:
        await self._pick_up()
        turns, deadline = 0, time.monotonic() + STINT_SECONDS
        while self.assignment not in self.talk.endings:
            if self.talk.unanswered and not self.talk.handing_off:
                if asked := await self._answer(self.talk.unanswered[0]):
                    return asked
            elif reason := patience.exhausted(self.talk):
                await self.give_up(reason)
            elif note := await self._next_note():
                await self.talk.append(note)
            elif self._should_yield(turns, deadline) or not await self._take_turn():
                return Yielded()
            else:
                turns += 1
        return self.talk.endings[self.assignment]

    async def give_up(self, reason: str) -> StintEnd:
        await self.talk.append(Ended(end=await self.role.salvage(self.bench, reason)))
        return self.talk.endings[self.assignment]

    def _should_yield(self, turns: int, deadline: float) -> bool:
        if self.bench.browser and self.bench.browser.is_open:  # its page would not survive
            return False
        return turns >= STINT_TURNS or time.monotonic() > deadline

    async def _pick_up(self) -> None:
        talk = self.talk
        if self.assignment in talk.endings:
            return
        if talk.assignment != self.assignment:
            text = await opening(self.bench, self.role, continuing=bool(talk.endings))
            tools = [tool.spec() for tool in self.role.tools]
            setup = [] if talk.setup else [Setup(system=system_prompt(self.bench.briefing), tools=tools)]
            begin = self._with_words(
                Note(why="assignment", text=text, assignment=self.assignment), talk.heard
            )
            await talk.append(*setup, *self._decline("not_run"), begin)
        elif talk.unanswered and not talk.handing_off:
            tool = self.role.tool(talk.unanswered[0].name)
            if tool and not tool.repeatable:
                await self._report_interruption()

    async def _report_interruption(self) -> None:
        """Calls run in order, so only the first can have begun."""
        await self.talk.append(*self._decline("interrupted")[:1], *self._decline("not_run")[1:])

    def _decline(self, why: str) -> list[ToolResult]:
        return [ToolResult(call_id=call.id, text=notice(why), is_error=True) for call in self.talk.unanswered]

    async def _answer(self, call: ToolCall) -> Asked | None:
        if isinstance(self.talk.last, Reply) and self.talk.last.stop == "truncated":
            await self.talk.append(*self._decline("truncated"))
            return None
        try:
            outcome = await self._use(call)
        except ToolError as error:
            await self.talk.append(self._result(call, f"Error: {error}", is_error=True))
            return None
        except OutOfBudget:
            await self._report_interruption()
            raise
        match outcome:
            case str():
                await self.talk.append(self._result(call, outcome))
            case Sight() if self.talk.is_full_of_images:
                await self.talk.append(self._result(call, notice("no_room_for_image"), is_error=True))
            case Sight(text, image):
                await self.talk.append(self._result(call, text, image=image))
            case Submitted():
                others = self._decline("not_run")[1:]
                await self.talk.append(self._result(call, "Received."), *others, Ended(end=outcome))
            case _:
                return Asked(position=self.talk.length, request=outcome)
        return None

    async def _use(self, call: ToolCall) -> ToolOutcome:
        if not (tool := self.role.tool(call.name)):
            raise ToolError(
                f"There is no tool `{call.name}` ({suggest(call.name, (t.name for t in self.role.tools))})"
            )
        position = self.talk.length
        bench = replace(
            self.bench,
            observations=self.talk.observations,
            call_key=f"{self.talk.meter.pen.name}/{position}",
            response=self.response if self.response and self.response.asked.position == position else None,
        )
        try:
            return await tool.model_validate_json(call.arguments or "{}").use(bench)
        except ValidationError as error:
            raise ToolError(f"The arguments are not valid: {explain(error, tool)}") from None
        except (OSError, ValueError, RuntimeError) as error:  # a path or a pattern that makes no sense
            raise ToolError(str(error)) from None

    def _result(
        self, call: ToolCall, text: str, *, is_error: bool = False, image: Image | None = None
    ) -> ToolResult:
        return ToolResult(
            call_id=call.id,
            text=abridge(self.bench.site.mask(text), MAX_RESULT),
            is_error=is_error,
            image=image,
        )

    async def _next_note(self) -> Note | None:
        """What the engine has to say before the model's next turn, if anything."""
        talk = self.talk
        reply = talk.last if isinstance(talk.last, Reply) else None
        if reply and (talk.handing_off or reply.stop == "context_full"):
            handoff = notice("restart", handoff=reply.text, observations=talk.observations)
            text = f"{await opening(self.bench, self.role, continuing=False)}\n\n{handoff}"
            return self._with_words(Note(why="restart", text=text), 0)
        if talk.handing_off or (reply and reply.stop == "paused"):
            return None
        # What the person answered to its own requests, it has had as a tool's result.
        if any(said.agent != talk.meter.agent for said in self._words(talk.heard)):
            return self._with_words(Note(why="steering", text=""), talk.heard)
        if nudge := patience.nudge(talk):
            return Note(why="nudge", text=notice(nudge))
        room = self.bench.site.catalog.context_window(self.model) * USABLE_CONTEXT - self._max_output
        if (talk.likely_tokens > room or talk.is_full_of_images) and isinstance(talk.last, ToolResult):
            return Note(why="handoff", text=notice("handoff"))
        return None

    def _words(self, start: int) -> list[Said]:
        return for_agent(self.talk.mailbox[start:], self.bench.briefing, self.bench.site.job)

    def _with_words(self, note: Note, start: int) -> Note:
        """The note, followed by what the person has said from this place in the mailbox on."""
        told = self.bench.site.mask(notice("words", words=words)) if (words := self._words(start)) else ""
        text = f"{note.text}\n\n{told}".strip()
        return note.model_copy(update={"text": text, "heard": len(self.talk.mailbox) - start})

    async def _take_turn(self) -> bool:
        """False if the stint must yield instead."""
        talk = self.talk
        assert talk.setup
        if activity.is_worker_shutdown():
            return False
        key = talk.meter.pen.name
        try:
            await talk.ask(
                Request(
                    self.model,
                    talk.setup.system,
                    talk.setup.tools,
                    talk.turns,
                    self._max_output,
                    key,
                    self.role.searches,
                )
            )
        except Held:
            return False
        except ContextFull:
            await talk.append(
                Reply(stop="context_full", native=[], text="", calls=[], usage=None, served_by="")
            )
        return True

    @property
    def _max_output(self) -> int:
        return self.bench.site.catalog.max_output(self.model, self.role.max_output)
