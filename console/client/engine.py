"""The console's view of the engine: its store, and a connection to Temporal.

Temporal's client is imported when it is first needed, so that looking is quick.
"""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from loopwright import disk
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.status import Status
from loopwright.settings import Settings
from loopwright.store import runs
from loopwright.store.database import Store
from worker.supervisor import control, processes

if TYPE_CHECKING:
    from temporalio.client import Client

    from console.client.connection import TemporalConnection

T = TypeVar("T")

TIMEOUT = timedelta(seconds=45)


class Engine:
    """Safe to call from several threads."""

    def __init__(self, settings: Settings, *, is_resident: bool = False) -> None:
        """`is_resident` is for a long-lived process, such as the inbox.

        Its settings may be out of date, so it never restarts a worker, and starts none for an outside server.
        """
        self.settings, self._is_resident = settings, is_resident
        self.store = Store(settings, waits_for_room=False)
        self._lock = Lock()
        self._known_connection: TemporalConnection | None = None
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()

    def published(self, run_id: str) -> runs.Published:
        return self.store.read_now(runs.require, run_id)

    def reconciled(self, listed: list[runs.Published], *, or_unknown: bool = True) -> list[runs.Published]:
        """Marks as stopped the runs that the store has as open but Temporal has closed.

        A terminated workflow cannot record its own end. With `or_unknown`, one that Temporal does not know
        counts as closed.
        """
        believed_open = {run.status.id for run in listed if not run.status.outcome}
        with suppress(BadInput):  # with Temporal down, the store is all there is
            closed = (
                self._connection.closed_among(believed_open, or_unknown=or_unknown)
                if believed_open
                else set()
            )
            return [self._as_closed(run) if run.status.id in closed else run for run in listed]
        return listed

    def standing(self, run_id: str, wait_seconds: float = 0) -> Status:
        """From the store, after waiting at most this long for the run to reach a gate or its end."""

        def has_come_to_rest() -> bool:
            return self.published(run_id).status.state != "running"

        processes.wait_until(has_come_to_rest, wait_seconds, every=0.25)
        return self.reconciled([self.published(run_id)])[0].status

    def outage(self) -> str | None:
        """Why no run can move, if that is plain to see."""
        if problem := disk.shortage(self.settings.home) or control.replaced_worker(self.settings):
            return problem
        if control.is_down(self.settings):
            return "Loopwright is not running, so runs are waiting. Start it with `loopwright up`."
        try:
            if self.settings.temporal.address and not self._connection.has_workers():
                return f"No worker serves the queue `{self.settings.temporal.task_queue}`, so runs wait."
        except BadInput as error:
            return f"Runs may be waiting. {error}"
        return None

    def ending(self, run_id: str) -> str | None:
        (run,) = self.reconciled([self.published(run_id)])
        return f"Run `{run_id}` has ended. {run.status.headline}" if run.status.outcome else None

    def await_closing(self, workflow_id: str, or_until: Callable[[], bool] = lambda: False) -> bool:
        """False if neither came in time. A workflow publishes its ending a moment before it frees its id."""
        return processes.wait_until(
            lambda: or_until() or self._connection.closed_among({workflow_id}), TIMEOUT.total_seconds()
        )

    @property
    def client(self) -> "Client":
        return self._connection.client

    def call(self, call: Coroutine[Any, Any, T]) -> T:
        return self._connection.call(call)

    def wake(self, *, refresh: bool = False) -> None:
        if self.runs_the_worker:
            control.up(self.settings, refresh=refresh and not self._is_resident)

    @property
    def runs_the_worker(self) -> bool:
        is_deployed = self._is_resident and self.settings.temporal.address
        return not (is_deployed or control.is_served_from_elsewhere(self.settings))

    @property
    def _connection(self) -> "TemporalConnection":
        from console.client.connection import TemporalConnection

        with self._lock:
            self._known_connection = self._known_connection or TemporalConnection(self.settings)
            return self._known_connection

    def turn_at(self, run_id: str) -> Lock:
        with self._lock:
            return self._turns.setdefault(run_id, Lock())

    def _as_closed(self, run: runs.Published) -> runs.Published:
        latest = self.published(run.status.id)  # it may have ended properly since it was read
        if latest.key == run.key and latest.status.outcome:
            return latest
        summary = (
            "Its workflow was terminated, or ended without a record. `resume` goes on from its last step."
        )
        ending = {"state": "finished", "outcome": "stopped", "summary": summary, "gates": []}
        return run._replace(status=run.status.model_copy(update=ending))
