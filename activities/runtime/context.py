"""What activities work with: the worker's resources, and one run's share of them."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from activities.environment.contents import Environment
from activities.environment.installing import set_up
from activities.models.catalog import Catalog
from activities.runtime.attempts import clock_stopped
from activities.runtime.failures import OutOfBudget
from activities.runtime.sessions import SessionKeeper
from activities.sandbox import Sandbox
from activities.sandbox.machine_queue import wait_for_a_turn
from activities.sources.fetcher import Fetcher
from activities.workspace.project import Project
from loopwright.domain.agents.patience import PATIENT_SHARE
from loopwright.domain.core.activity_types import Event, EventKind
from loopwright.domain.core.state import RunSpec
from loopwright.domain.text.strings import Ref, digest
from loopwright.settings import Settings
from loopwright.store import ledger, runs, texts
from loopwright.store.database import Store

_HAS_A_TURN = ContextVar("has_a_turn", default=False)


@dataclass(frozen=True)
class Resources:
    settings: Settings
    store: Store
    catalog: Catalog
    sandbox: Sandbox
    fetcher: Fetcher
    searchable: bool  # whether Temporal knows our search attributes
    sessions: SessionKeeper = field(default_factory=SessionKeeper)

    async def for_run(self, key: str) -> "RunContext":
        return RunContext(self, await self.store.read(runs.spec, key))


class RunContext(Project):
    def __init__(self, resources: Resources, spec: RunSpec) -> None:
        super().__init__(resources.settings, resources.sandbox, spec.key, spec.job, spec.grants.secrets)
        self.store, self.catalog, self.fetcher = resources.store, resources.catalog, resources.fetcher
        # A backlog's jobs share its budget and its places, so their writes take turns with each other's.
        self.own_rows = self.store.rows_of(spec.key, *([spec.backlog.key] if spec.backlog else []))
        self.id, self.earlier = spec.id, spec.earlier
        self.backlog, self.baseline = spec.backlog, spec.baseline

    @cached_property
    def folder(self) -> Path:
        """The run's readable files. A workflow id may be any text, which a folder's name may not."""
        name = re.sub(r"[^\w.-]|^\.", "-", self.id)[:80]
        return self.settings.home / "runs" / (name if name == self.id else f"{name}-{digest(self.id)[:6]}")

    async def seconds_left(self) -> tuple[float, Exception]:
        account = await self.store.read(ledger.balance, self.key)
        return account.seconds_limit - account.seconds_used, OutOfBudget.of_time(account)

    async def is_backlog_pressed_for_time(self) -> bool:
        if not self.backlog:
            return False
        account = await self.store.read(ledger.balance, self.backlog.key)
        return account.seconds_used >= account.seconds_limit * PATIENT_SHARE

    def waiting_in_line(self) -> AbstractContextManager[None]:
        return clock_stopped() if self.backlog else nullcontext()

    @asynccontextmanager
    async def turn_at_the_machine(self) -> AsyncIterator[None]:
        """Only a backlog's jobs queue. A run that a person has just started goes ahead of them."""
        if not self.backlog or _HAS_A_TURN.get():
            yield
            return
        with self.waiting_in_line():
            turn = await wait_for_a_turn(self.settings)
        before = _HAS_A_TURN.set(True)
        try:
            yield
        finally:
            turn.release()
            _HAS_A_TURN.reset(before)

    async def environment(self, ref: Ref | None) -> Environment | None:
        """Loads the environment, and runs set-up again if its files are gone.

        They are removed when the run ends, so this happens if the workflow is reset after that.
        """
        if not ref:
            return None
        ref = await self.store.read(texts.recall, memo := f"environment:{self.key}:{ref}") or ref
        environment = Environment.model_validate_json(
            await self.load_text(ref), context=self.workspaces.folder
        )
        if environment.history and not environment.history.folder.exists():
            environment = await set_up(self, (await self.store.read(runs.state, self.key)).origin)
            await self.store.write(
                texts.remember, memo, await self.store_text(environment.model_dump_json()), self.key
            )
        return environment

    async def load_text(self, ref: Ref) -> str:
        return await self.store.read(texts.get, ref)

    async def store_text(self, text: str) -> Ref:
        return await self.own_rows.write(texts.put, text)

    async def log(self, text: str, kind: EventKind) -> None:
        event = Event(id=uuid4().hex, at=datetime.now(UTC), kind=kind, text=self.mask(text))
        await self.own_rows.write(runs.log, self.key, [event])
