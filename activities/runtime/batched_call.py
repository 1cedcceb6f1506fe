"""A model call that goes in a batch, which may take hours. Meanwhile only its ticket, in the store, waits.

The ticket is written before the batch is sent, so a later attempt looks for that batch and sends no other.
Its worst case counts as unconfirmed spending until the reply comes, so the ledger is true however a run ends.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

from pydantic import BaseModel
from sqlalchemy import Connection

from activities.models.batches import Batches, Found, Outcome, may_have_been_taken
from activities.models.types import ProviderError, Reply, Request, Transient
from activities.runtime.failures import Deferred
from activities.runtime.meter import Meter
from activities.runtime.model_call import InputSize, Record
from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.models import Model
from loopwright.domain.agents.patience import (
    HOPED_HIT_RATE,
    hit_rate_after,
    is_cheaper_in_a_batch,
    pause_between_looks,
)
from loopwright.store import fences, ledger, texts

BUDGET_SHARE = 0.5  # of what is not surely spent; more could open the `budget` gate for money that comes back
HITS_REMEMBERED_SECONDS = 7 * 24 * 3600
PAUSES_TO_CANCEL = 10  # after which a batch that has not ended is given up


class _Ticket(BaseModel, frozen=True):
    position: int  # in the journal, where its reply belongs
    lease: str  # also the request's name in the batch
    sent_at: float
    max_output: int
    cached: int  # the tokens that an earlier batch has left in the cache for it
    batch: str | None = None  # until the provider's receipt has come
    cancelled_at: float | None = None
    is_void: bool = False  # no reply will come, so this turn goes at the normal tier


@dataclass(frozen=True)
class BatchedCall:
    meter: Meter
    model: Model
    position: int

    async def is_cheaper(self, *, earlier: int, new: int, output: int) -> bool:
        hit_rate = await self.meter.run.store.read(self._hit_rate)
        price = partial(self.meter.run.catalog.cost, self.model)
        return is_cheaper_in_a_batch(price, earlier=earlier, new=new, output=output, hit_rate=hit_rate)

    async def send(self, request: Request, size: InputSize) -> None:
        """Raises `Deferred`, unless the call must go at the normal tier."""
        run = self.meter.run
        ticket = _Ticket(
            position=self.position,
            lease=uuid4().hex,
            sent_at=time.time(),
            max_output=request.max_output,
            cached=size.cached,
        )
        usd = run.catalog.worst_case(
            self.model, size.most, request.max_output, request.searches, is_long=True, service="batch"
        )
        if not await run.own_rows.write(self._reserve, ticket, usd):
            return None
        try:
            batch = await self._api.send(ticket.lease, request)
        except ProviderError as error:
            if not may_have_been_taken(error):
                return await self._give_up(ticket, "unbilled", f"was refused. {error}")
        else:
            await self._amend(ticket, batch=batch)
        raise self._deferred(ticket)

    async def collect(self, record: Record, *, may_wait: bool) -> Reply | None:
        """None if no batch will answer this turn. Raises `Deferred` while one still may."""
        run = self.meter.run
        ticket = await run.store.read(self._ticket)
        if not ticket or ticket.is_void:
            return None
        if not (may_wait or ticket.cancelled_at):
            ticket = await self._amend(ticket, cancelled_at=time.time())
        ticket, outcome = await self._look(ticket)
        if outcome == "pending" and not self._is_overdue(ticket):
            raise self._deferred(ticket)
        reply = None
        if isinstance(outcome, Reply):
            usd = outcome.usage and run.catalog.cost(self.model, outcome.usage)
            known = {"usd": usd, "max_output": ticket.max_output, "sent_at": ticket.sent_at}
            await run.own_rows.write(self._settle, ticket, reply := outcome.model_copy(update=known), record)
            run.catalog.count_call(self.model, reply.stop, time.time() - ticket.sent_at, reply)
        else:
            why = "missed the deadline." if ticket.cancelled_at else "gave no reply."
            await self._give_up(ticket, outcome, why)
        if ticket.batch:  # only now, or a crash would lose a reply that was paid for
            with suppress(ProviderError):
                await self._api.clear_up(ticket.batch)
        return reply

    async def _look(self, ticket: _Ticket) -> tuple[_Ticket, Outcome]:
        """Finds the batch if its receipt was lost, and cancels it if that is due."""
        try:
            if not ticket.batch:
                may_still_arrive = time.time() - ticket.sent_at < self._usual_pause
                found = "pending" if may_still_arrive else await self._api.find(ticket.lease, ticket.sent_at)
                if not isinstance(found, Found):
                    return ticket, found
                ticket = await self._amend(ticket, batch=found.batch)
            assert ticket.batch
            outcome = await self._api.outcome(ticket.lease, ticket.batch)
            if outcome == "pending" and ticket.cancelled_at:
                await self._api.cancel(ticket.batch)
        except Transient:
            return ticket, "pending"
        return ticket, outcome

    async def _amend(self, ticket: _Ticket, **changes: object) -> _Ticket:
        await self.meter.run.own_rows.write(self._save, amended := ticket.model_copy(update=changes))
        return amended

    def _is_overdue(self, ticket: _Ticket) -> bool:
        return time.time() - (ticket.cancelled_at or time.time()) > PAUSES_TO_CANCEL * self._usual_pause

    def _deferred(self, ticket: _Ticket) -> Deferred:
        waited = time.time() - (ticket.cancelled_at or ticket.sent_at)
        return Deferred("batch", pause_between_looks(waited, self._usual_pause))

    async def _give_up(self, ticket: _Ticket, outcome: Outcome, why: str) -> None:
        def void(db: Connection) -> None:
            self._save(db, ticket.model_copy(update={"is_void": True}))
            if outcome == "unbilled":
                ledger.release(db, ticket.lease)

        await self.meter.run.own_rows.write(void)
        agent = AgentName.of(self.meter.agent).spoken
        await self.meter.run.log(f"{agent}'s batch {why} Its turn goes at the normal price.", "retry")

    def _reserve(self, db: Connection, ticket: _Ticket, usd: float) -> bool:
        run, token = self.meter.run, self.meter.token
        accounts = [ledger.balance(db, each.key) for each in (run, run.backlog) if each]
        if self._ticket(db) or not all(_can_spare(each, usd) for each in accounts):
            return False
        lease = ledger.Lease(ticket.lease, token.holder, self.meter.agent, str(self.model), usd)
        if ledger.reserve(db, token, lease) != "granted":
            return False
        ledger.write_off(db, lease.id, usd)
        self._save(db, ticket)
        return True

    def _settle(self, db: Connection, ticket: _Ticket, reply: Reply, record: Record) -> None:
        record(db, reply)
        if reply.usage and reply.usd is not None:
            ledger.settle(db, ticket.lease, reply.usd, reply.usage, reply.served_by)
            if ticket.cached:
                rate = hit_rate_after(self._hit_rate(db), expected=ticket.cached, read=reply.usage.cache_read)
                texts.remember(db, self._hits_memo, str(rate))

    def _ticket(self, db: Connection) -> _Ticket | None:
        saved = texts.recall(db, self._ticket_memo)
        ticket = _Ticket.model_validate_json(saved) if saved else None
        return ticket if ticket and ticket.position == self.position else None

    def _save(self, db: Connection, ticket: _Ticket) -> None:
        fences.take(db, self.meter.token)
        texts.remember(db, self._ticket_memo, ticket.model_dump_json(), self.meter.run.key)

    def _hit_rate(self, db: Connection) -> float:
        return float(texts.recall(db, self._hits_memo, HITS_REMEMBERED_SECONDS) or HOPED_HIT_RATE)

    @property
    def _api(self) -> Batches:
        return self.meter.run.catalog.batches(self.model)

    @property
    def _ticket_memo(self) -> str:
        return f"batch:{self.meter.token.name}"

    @property
    def _hits_memo(self) -> str:
        return f"batch hits:{self.model.provider}"

    @property
    def _usual_pause(self) -> float:
        return self.meter.run.settings.outages.longest_wait_seconds


def _can_spare(account: ledger.Balance, usd: float) -> bool:
    not_surely_spent = account.usd_limit - account.usd_spent + account.usd_unconfirmed
    return account.usd_unconfirmed + usd <= not_surely_spent * BUDGET_SHARE
