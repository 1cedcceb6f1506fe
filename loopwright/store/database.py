"""Connections, migrations, and one writer that groups concurrent writes into a single commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, Concatenate, ParamSpec, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import SQLAlchemyError

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from loopwright.store.tables import REVISION

P = ParamSpec("P")
T = TypeVar("T")
Operation = Callable[Concatenate[Connection, P], T]
_Write = tuple[Callable[[Connection], Any], Future[Any]]


class Store:
    """Runs operations, which are plain functions of a connection, each as if in its own transaction."""

    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        own_file = URL.create("sqlite", database=str(settings.home / "store.db"))
        try:
            self.url = make_url(settings.database_url or own_file)
            self._engine = create_engine(self.url, hide_parameters=True)
            if self._is_sqlite:
                event.listen(self._engine, "connect", _tune_sqlite)
            self._migrate(settings.home)
        except (SQLAlchemyError, ImportError) as error:
            cause = getattr(error, "orig", error)
            raise BadInput(
                f"The store cannot be opened: {cause}. Check the `database_url` setting."
            ) from None
        self._writes: SimpleQueue[_Write | None] = SimpleQueue()
        self._writer = Thread(target=self._keep_writing, name="store", daemon=True)
        self._writer.start()

    def read_now(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._engine.connect() as db:
            return operation(db, *args, **kwargs)

    async def read(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(lambda: self.read_now(operation, *args, **kwargs))

    async def write(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the write is durable. Cancelling the caller does not withdraw it."""
        done: Future[T] = Future()
        done.set_running_or_notify_cancel()
        self._writes.put((lambda db: operation(db, *args, **kwargs), done))
        return await asyncio.wrap_future(done)

    def close(self) -> None:
        self._writes.put(None)
        self._writer.join()
        self._engine.dispose()

    @property
    def _is_sqlite(self) -> bool:
        return self.url.get_backend_name() == "sqlite"

    def _keep_writing(self) -> None:
        while True:
            waiting = [self._writes.get(), *(self._writes.get() for _ in range(self._writes.qsize()))]
            self._commit([write for write in waiting if write])
            if None in waiting:
                return

    def _commit(self, batch: list[_Write]) -> None:
        try:
            with self._engine.begin() as db:
                if self._is_sqlite:  # take the write lock before reading, as FOR UPDATE does elsewhere
                    db.exec_driver_sql("BEGIN IMMEDIATE")
                results = [operation(db) for operation, _ in batch]
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # one write's failure must not be the others'
                for write in batch:
                    self._commit([write])
        else:
            for (_, done), result in zip(batch, results, strict=True):
                done.set_result(result)

    def _migrate(self, home: Path) -> None:
        if self.read_now(_revision) == REVISION:
            return
        from alembic import command, config, util  # slow to import, and rarely needed

        plan = config.Config()
        plan.set_main_option("script_location", "loopwright.store:migrations")
        with FileLock(home / "store.lock"), self._engine.begin() as db:
            if self._is_sqlite:  # else its driver commits each schema change alone
                db.exec_driver_sql("BEGIN IMMEDIATE")
            plan.attributes["connection"] = db
            try:
                command.upgrade(plan, "head")
            except util.CommandError:
                raise BadInput("The store was written by a newer Loopwright. Upgrade to open it.") from None


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _tune_sqlite(connection: Any, _: object) -> None:
    # FULL, because Temporal's history must never be ahead of the journal, even after a power cut.
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL"):
        connection.execute(f"PRAGMA {pragma}")
