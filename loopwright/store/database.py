"""Opening the store, bringing its schema up to date, and running operations on it."""

import asyncio
from collections.abc import Callable
from copy import copy
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, inspect, make_url, text
from sqlalchemy.exc import SQLAlchemyError

from loopwright.domain.core.errors import BadInput
from loopwright.settings import Settings
from loopwright.store.backends import cause_of, engine_for, transact
from loopwright.store.tables import REVISION
from loopwright.store.writer import Write, Writer

P = ParamSpec("P")
T = TypeVar("T")
Operation = Callable[Concatenate[Connection, P], T]


class Store:
    """Runs operations, which are plain functions of a connection, each as if in its own transaction."""

    def __init__(self, settings: Settings, *, waits_for_room: bool = True) -> None:
        """On a full disk a worker's write waits, since it may be a reply that has been paid for."""
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        own_file = URL.create("sqlite", database=str(settings.home / "store.db"))
        try:
            self._engine = engine_for(make_url(settings.database_url or own_file))
            self.url = self._engine.url
            self._migrate()
        except (SQLAlchemyError, ValueError) as error:
            raise BadInput(
                f"The store cannot be opened: {cause_of(error)}. Check the `database_url` setting."
            ) from None
        self._writer = Writer(self._engine, waits_for_room=waits_for_room)
        self._runs: tuple[str, ...] = ()
        self._gathered: dict[object, list[Any]] = {}

    def rows_of(self, *runs: str) -> Self:
        """The same store, for writes that touch only these runs' rows and so need not wait for others."""
        narrowed = copy(self)
        narrowed._runs = runs
        return narrowed

    def read_now(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._engine.connect() as db:
            return operation(db, *args, **kwargs)

    async def read(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(lambda: self.read_now(operation, *args, **kwargs))

    async def write(self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the write is durable. Cancelling the caller does not withdraw it."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._writer.submit(Write(lambda db: operation(db, *args, **kwargs), done, self._runs))
        return await done

    def write_soon(self, operation: Operation[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """It is done before any later write of this process, and nobody hears if it fails."""
        self._writer.submit(Write(lambda db: operation(db, *args, **kwargs), None, self._runs))

    def write_with_others(self, operation: Callable[[Connection, list[T]], object], item: T) -> None:
        """Like `write_soon`, but once for all the items that come in this pass of the event loop."""
        loop = asyncio.get_running_loop()
        items = self._gathered.setdefault(key := (loop, operation, self._runs), [])
        if not items:
            loop.call_soon(lambda: self.write_soon(operation, self._gathered.pop(key)))
        items.append(item)

    def close(self) -> None:
        self._writer.close()
        self._engine.dispose()

    def _migrate(self) -> None:
        if self.read_now(_revision) == REVISION:
            return
        from alembic import command, config, util  # slow to import, and rarely needed

        plan = config.Config()
        plan.set_main_option("script_location", "loopwright.store:migrations")
        with self._engine.connect() as db:
            plan.attributes["connection"] = db
            try:
                transact(db, lambda: command.upgrade(plan, "head"))
            except util.CommandError:
                raise BadInput("The store was written by a newer Loopwright. Upgrade to open it.") from None


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    return revision
