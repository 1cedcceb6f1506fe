"""The one thread of a process that writes, grouping concurrent writes into a single commit."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from loopwright.disk import WATCH_SECONDS, is_lack_of_room
from loopwright.store.backends import transact

OUTAGE_SECONDS = 600  # for which a write, such as a reply that has been paid for, waits for the database
RECONNECT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Write(NamedTuple):
    operation: Callable[[Connection], Any]
    done: asyncio.Future[Any] | None  # None if nobody waits for it
    runs: tuple[str, ...]  # whose rows it writes; none if it may touch any row


WriteResult = tuple[asyncio.Future[Any] | None, Any, Exception | None]


class Writer:
    def __init__(self, engine: Engine, *, waits_for_room: bool) -> None:
        self._engine, self._waits_for_room = engine, waits_for_room
        self._db: Connection | None = None
        self._waiting: deque[Write] = deque()
        self._woken, self._closing = Event(), Event()
        self._thread = Thread(target=self._keep_writing, name="store", daemon=True)
        self._thread.start()

    def submit(self, write: Write) -> None:
        self._waiting.append(write)
        if write.done:  # after this pass of the event loop, so that all of its writes share a commit
            write.done.get_loop().call_soon(self._woken.set)
        else:
            self._woken.set()

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join()
        if self._db:
            self._db.close()

    def _keep_writing(self) -> None:
        while self._waiting or not self._closing.is_set():
            if not self._waiting:
                self._woken.wait()
            self._woken.clear()
            if batch := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                _report(self._outcomes(batch))

    def _outcomes(self, batch: list[Write]) -> list[WriteResult]:
        try:
            results = self._commit_patiently(batch)
        except Exception as error:
            if len(batch) > 1 and self._db:  # one write's failure must not be the others'
                return [outcome for write in batch for outcome in self._outcomes([write])]
            return [(write.done, None, error) for write in batch]
        return [(write.done, result, None) for write, result in zip(batch, results, strict=True)]

    def _commit_patiently(self, batch: list[Write]) -> list[Any]:
        """Commits, waiting out a lost connection or a full disk.

        If a commit succeeded but its answer was lost, repeating it changes nothing or fails on a unique key.
        """
        deadline = None
        while True:
            try:
                self._db = self._db or self._engine.connect()
                return _commit(self._db, batch)
            except DBAPIError as error:
                if error.connection_invalidated:
                    self._db = None
                if self._waits_for_room and is_lack_of_room(error) and not self._closing.wait(WATCH_SECONDS):
                    continue
                if self._db:
                    raise
                if not deadline:
                    log.warning("The store does not answer, so writes wait for it: %s", error.orig)
                    deadline = time.monotonic() + OUTAGE_SECONDS
                if time.monotonic() > deadline or self._closing.wait(RECONNECT_SECONDS):
                    raise


def _commit(db: Connection, batch: list[Write]) -> list[Any]:
    runs = {run for write in batch for run in write.runs} if all(write.runs for write in batch) else None
    return transact(db, lambda: [write.operation(db) for write in batch], runs)


def _report(outcomes: list[WriteResult]) -> None:
    """Waking an event loop costs more than a write, so each is woken once for the whole batch."""

    def resolve() -> None:
        for done, result, error in outcomes:
            if done and done.get_loop() is asyncio.get_running_loop() and not done.cancelled():
                done.set_exception(error) if error else done.set_result(result)

    for loop in {done.get_loop() for done, _, _ in outcomes if done}:
        with suppress(RuntimeError):  # it has closed
            loop.call_soon_threadsafe(resolve)
