"""One request's life: it waits its turn, reserves its worst case, and is settled or written off."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import Connection
from temporalio import activity

from activities.models.pricing import TOKENS_PER_SEARCH
from activities.models.types import NoCapacity, ProviderError, Reply, Request, Transient
from activities.models.usage_estimate import CallProgress
from activities.runtime.attempts import clock_stopped, this_attempt
from activities.runtime.context import RunContext
from activities.runtime.failures import Held, OutOfBudget
from activities.runtime.locks import lock_for
from activities.runtime.pulses import PULSE_SECONDS, pulsing
from activities.runtime.throttle import Throttle
from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.cooldown import Cooldown
from loopwright.domain.agents.models import Usage
from loopwright.domain.agents.output_caps import HIGHEST_CAP
from loopwright.store import ledger
from loopwright.store.fences import FencingToken, Superseded

WAIT_SECONDS = 0.1
ROUNDING_USD = 1e-9
DRAIN_SECONDS = 0.25
INSTANT_SECONDS = 0.02

Record = Callable[[Connection, Reply], object]


class InputSize(NamedTuple):
    """In tokens. A call reserves for the most; a lost one counts the likely size."""

    most: int
    likely: int
    cached: int = 0  # of the likely size


class ModelCall:
    def __init__(
        self,
        run: RunContext,
        token: FencingToken,
        agent: str,
        request: Request,
        size: InputSize,
        *,
        is_probe: bool = False,
    ) -> None:
        self._run, self._token, self._size, self._is_probe = run, token, size, is_probe
        self._request = replace(request, progress=CallProgress(on_input_counted=self._renew_soon))
        self._sent_at: float | None = None  # not monotonic: a provider goes on while this machine sleeps
        self._is_over = False
        self._throttle = Throttle(run, request.model)
        self._least_output = min(request.least_output or request.max_output, request.max_output)
        self._is_capped = run.catalog.takes_output_cap(request.model)
        if not self._is_capped:
            self._request = replace(self._request, max_output=HIGHEST_CAP)
        self._lease = ledger.Lease(
            id=uuid4().hex,
            holder=this_attempt(run.key).holder,
            agent=agent,
            model=str(request.model),
            usd=self._worst_case(self._least_output),
            accrued_usd=self._most_so_far(PULSE_SECONDS),
        )

    async def make(self, record: Record | None) -> Reply:
        try:
            await self._wait_for_a_turn()
        except asyncio.CancelledError:  # a write goes on when its caller is cancelled
            self._run.own_rows.write_soon(ledger.release, self._lease.id)
            raise
        exchange = asyncio.create_task(self._exchange(record))
        try:
            return await asyncio.shield(exchange)
        except asyncio.CancelledError:
            # A worker that was frozen may find the whole reply waiting in its socket, and with it the bill.
            with suppress(Exception):
                await asyncio.wait_for(exchange, DRAIN_SECONDS if self._request.progress.is_answered else 0)
            raise

    async def _exchange(self, record: Record | None) -> Reply:
        store = self._run.own_rows
        sent_at = self._sent_at = time.time()
        try:
            with pulsing(self._renew):
                reply = await self._run.catalog.complete(self._request)
        except BaseException as error:
            await store.write(self._fail, error, sent_at, self._most_so_far())
            raise
        finally:
            self._is_over = True
        if superseded := await store.write(self._settle, reply, record, sent_at):
            raise superseded
        if reply.usage and (reply.usage.searches or not self._is_capped):
            await self._announce_overspending("searches" if self._is_capped else "reasoning and reply")
        return reply

    async def _wait_for_a_turn(self) -> None:
        store, queue = self._run.own_rows, lock_for("cooldown", self._throttle.key)
        while True:
            if queue.locked() or isinstance(ruling := await store.write(self._reserve), Cooldown):
                ruling = await self._queue_up(queue)
            if ruling != "wait":
                break
            await _linger()
        if ruling == "held":
            raise Held
        if ruling == "backlog" and (backlog := self._run.backlog):
            raise OutOfBudget.of_backlog(await store.read(ledger.balance, backlog.key), self._lease.usd)
        if ruling != "granted":
            account = await store.read(ledger.balance, self._run.key)
            needed = self._lease.usd
            raise OutOfBudget.of_money(account, needed) if ruling == "usd" else OutOfBudget.of_time(account)

    async def _queue_up(self, queue: asyncio.Lock) -> ledger.Ruling:
        """A worker's calls go in the order in which they came, and only the first keeps asking the store."""
        with clock_stopped():
            async with queue:
                while isinstance(ruling := await self._run.own_rows.write(self._reserve), Cooldown):
                    self._throttle.leave_long_waits_to_the_workflow(ruling)
                    await _linger()
        return ruling

    def _reserve(self, db: Connection) -> ledger.Ruling | Cooldown:
        if cooldown := self._throttle.holding_back(db):
            return cooldown
        standing, usd = ledger.Standing(db, self._token), self._lease.usd
        least, most = self._least_output, self._request.max_output
        wanted = self._worst_case(most)
        # With no cap it takes all that is left, if that is less, so that only one call can overspend.
        room = standing.spare if self._is_capped else standing.unspent - ROUNDING_USD
        taken = max(usd, min(wanted, room))
        ruling = standing.reserve(self._lease._replace(usd=taken))
        if ruling == "granted" and self._is_capped and taken < wanted:
            cap = least + int((most - least) * (taken - usd) / (wanted - usd))
            self._request = replace(self._request, max_output=cap)
        return ruling

    def _renew(self) -> None:
        if not self._is_over:
            accrued = self._most_so_far(PULSE_SECONDS)
            self._run.own_rows.write_with_others(ledger.renew, (self._lease.id, accrued))

    def _renew_soon(self) -> None:
        """The provider's count replaces the estimate. The delay spares an instant reply this write."""
        asyncio.get_running_loop().call_later(INSTANT_SECONDS, self._renew)

    def _fail(self, db: Connection, error: BaseException, sent_at: float, most_usd: float) -> None:
        # A fault may be the request's own, which must not hold up other calls. A probe's cannot be.
        is_only_flex = self._request.service == "flex" and isinstance(error, NoCapacity)
        if isinstance(error, Transient) and (self._is_probe or error.cause != "fault") and not is_only_flex:
            self._throttle.note_failure(db, error, sent_at)
        if isinstance(error, ProviderError) and not error.maybe_billed:
            ledger.release(db, self._lease.id)
        else:
            ledger.write_off(db, self._lease.id, most_usd)

    def _settle(
        self, db: Connection, reply: Reply, record: Record | None, sent_at: float
    ) -> Superseded | None:
        if reply.usage and reply.usd is not None:
            ledger.settle(db, self._lease.id, reply.usd, reply.usage, reply.served_by)
        else:
            # No token is shorter than a byte, however fast the server is.
            ledger.write_off(db, self._lease.id, self._most_so_far(written=len(str(reply.native).encode())))
        if not self._is_probe:  # a provider may take small requests while it still sheds real ones
            self._throttle.note_reply(db, sent_at)
        try:
            if record:
                record(db, reply)
        except Superseded as error:
            return error  # the money is spent all the same, so the bill must stand
        return None

    async def _announce_overspending(self, cause: str) -> None:
        """Only what has no cap can cost more than was reserved: search results, and a reply through Codex."""
        account = await self._run.own_rows.read(ledger.balance, self._run.key)
        if (excess := account.usd_spent - account.usd_limit) > 0:
            agent = AgentName.of(self._lease.agent)
            await self._run.log(
                f"{agent.spoken}'s {cause} cost more than was reserved for them, so the run is "
                f"${excess:.2f} over its budget. No further call starts until the budget is extended.",
                "failure",
            )

    def _worst_case(self, output: int) -> float:
        """At the normal tier, since a request for the flex one may be served there."""
        request = self._request
        return self._run.catalog.worst_case(
            request.model, self._size.most, output, request.searches, is_long=request.cache == "long"
        )

    def _most_so_far(self, seconds_ahead: float = 0, written: int = 0) -> float:
        """Its input, the searches that it has begun, and the most output that it could have made."""
        progress = self._request.progress
        seconds = time.time() - self._sent_at if self._sent_at else 0
        output = min(max(progress.most_output(seconds + seconds_ahead), written), self._request.max_output)
        sent = progress.input
        if not (sent and sent.input):
            _, likely, cached = self._size
            new = likely - cached
            for_long = new * (self._request.cache == "long")
            sent = Usage(input=likely, cache_read=cached, cache_write=new, cache_write_long=for_long)
        read = sent.input + progress.searches * TOKENS_PER_SEARCH
        so_far = {"input": read, "output": output, "searches": progress.searches}
        return self._run.catalog.cost(self._request.model, sent.model_copy(update=so_far))


async def _linger() -> None:
    await asyncio.sleep(WAIT_SECONDS)
    if activity.is_worker_shutdown():
        raise Held
