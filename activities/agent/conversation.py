"""A transcript that is written to the journal before anything acts on it."""

import asyncio
import time
from dataclasses import replace
from statistics import fmean

from sqlalchemy import Connection

from activities.agent.transcript import ENTRY, Entry, Transcript
from activities.models.types import Request
from activities.runtime.batched_call import BatchedCall
from activities.runtime.context import RunContext
from activities.runtime.meter import Meter
from activities.runtime.model_call import InputSize
from loopwright.domain.agents.assignments import Assignment
from loopwright.domain.agents.cache_lifetime import LONG_SECONDS
from loopwright.domain.agents.models import Model, Usage
from loopwright.domain.core.steering import PersonMessage
from loopwright.domain.text.strings import Ref
from loopwright.store import journal

KEPT_SECONDS = 60

_KEPT: dict[str, "Conversation"] = {}  # between two activities, by name


class Conversation(Transcript):
    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self.meter = meter
        self.mailbox: list[PersonMessage] = []  # refreshed by every append
        self._round: int | None = None
        self._data_urls: dict[Ref, str] = {}

    @classmethod
    async def take_over(cls, run: RunContext, assignment: Assignment) -> "Conversation":
        """Fences out earlier attempts at this conversation, then reads what it lacks from the journal."""
        meter = await Meter.take_over(run, assignment.conversation, assignment.agent)
        conversation = _KEPT.pop(assignment.conversation, None) or cls(meter)
        conversation.meter, conversation._round = meter, assignment.round
        await run.store.read(conversation._catch_up)
        return conversation

    def keep_for_the_next_activity(self) -> None:
        """Spares that one reading the whole journal again. This one must not use it afterwards."""
        _KEPT[name := self.meter.token.name] = self
        asyncio.get_running_loop().call_later(KEPT_SECONDS, _KEPT.pop, name, None)

    def _catch_up(self, db: Connection) -> None:
        run, name = self.meter.run.key, self.meter.token.name
        self.mailbox = journal.mailbox(db, run)
        for entry in journal.entries(db, name, self.length):
            self.add(ENTRY.validate_json(entry))

    async def append(self, *entries: Entry) -> None:
        await self.meter.run.own_rows.write(self._record, *entries)
        for entry in entries:
            self.add(entry)

    async def ask(self, request: Request, *, is_patient: bool) -> None:
        """Sends the request. Its reply is journalled in the transaction that records its cost."""
        request = await self._with_images(request)
        can_only_submit = len(request.tools) == 1
        if can_only_submit and not self.last_reply:  # so no turn is likely to follow and read its cache
            request = replace(request, cache="none")
        match self.meter.run.catalog.cheaper_service(request.model) if is_patient else "normal":
            case "batch":
                await self._batch_if_cheaper(request)
            case "flex" if not self.provider_failures:  # it may have timed out in that tier's queue
                request = replace(request, service="flex")
        size = InputSize(self.most_tokens, self.likely_tokens, self._cached_tokens(request.model))
        self.add(await self.meter.complete(request, size, self._record))

    async def reread(self, model: Model) -> Usage | None:
        """Sends the last request again for no output, which renews its cache and adds nothing here."""
        last, setup = self.last_reply, self.setup
        assert last and last.usage and setup
        asked = self.turns[: max(place for place, turn in enumerate(self.turns) if turn is last)]
        request = Request(
            model,
            setup.system,
            setup.tools,
            asked,
            max_output=0,
            cache_key=self.meter.token.name,
            computer_use=setup.computer_use,
            cache="long" if last.usage.cache_write_long else "short",
        )
        size = InputSize(last.usage.input, last.usage.input, last.usage.input)
        return (await self.meter.complete(await self._with_images(request), size)).usage

    async def _with_images(self, request: Request) -> Request:
        self._data_urls = {
            each.ref: self._data_urls.get(each.ref) or await self.meter.run.load_text(each.ref)
            for each in self.images
        }
        return replace(request, images=self._data_urls)

    async def collect_batch(self, model: Model, *, may_wait: bool) -> None:
        """Nothing may be added to a transcript while a batch is answering it, so this raises `Deferred`."""
        call = BatchedCall(self.meter, model, self.length)
        if reply := await call.collect(self._record, may_wait=may_wait):
            self.add(reply)

    async def _batch_if_cheaper(self, request: Request) -> None:
        last = (self.last_reply and self.last_reply.usage) or Usage()
        if last.service != "batch" and self._cached_tokens(request.model):  # it would expire in the queue
            return
        call = BatchedCall(self.meter, request.model, self.length)
        new, output = max(self.likely_tokens - last.input, 0), int(fmean(self.recent_outputs or [0]))
        if not await call.is_cheaper(earlier=last.input, new=new, output=output):
            return
        cached = last.cache_read + last.cache_write if last.service == "batch" else 0
        size = InputSize(self.most_tokens, self.likely_tokens, cached)
        await call.send(replace(request, cache="none" if request.cache == "none" else "long"), size)

    @property
    def seconds_since_last_turn(self) -> float:
        reply = self.last_reply
        return time.time() - reply.sent_at if reply else 0

    def _cached_tokens(self, model: Model) -> int:
        if not (usage := self.last_reply and self.last_reply.usage):
            return 0
        lifetime = LONG_SECONDS if usage.cache_write_long else self.meter.run.catalog.cache_seconds(model)
        is_kept = self.seconds_since_last_turn <= lifetime
        return min(usage.cache_read + usage.cache_write, self.likely_tokens) if is_kept else 0

    def _record(self, db: Connection, *entries: Entry) -> None:
        written = [each.model_dump_json() for each in entries]
        self.mailbox = journal.append(db, self.meter.token, self.length, written, self._round)
