"""What activities work with: the worker's resources, and one run's share of them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from activities.known_secrets import masker_for
from activities.models.catalog import Catalog
from activities.sources.fetcher import Fetcher
from activities.workspace.environment import Environment
from activities.workspace.origin import Origin
from activities.workspace.sandbox import Sandbox
from activities.workspace.snapshots import Snapshots
from activities.workspace.workspaces import Workspaces
from loopwright.domain.contracts import Event, EventKind
from loopwright.domain.masking import Masker
from loopwright.domain.state import Charter
from loopwright.domain.text import Ref, digest
from loopwright.files import read_variables
from loopwright.settings import Settings
from loopwright.store import runs, texts
from loopwright.store.database import Store


@dataclass(frozen=True)
class Resources:
    settings: Settings
    store: Store
    catalog: Catalog
    sandbox: Sandbox
    fetcher: Fetcher
    searchable: bool  # whether Temporal knows our search attributes

    async def site(self, key: str) -> "Site":
        return Site(self, await self.store.read(runs.charter, key))


def snapshots_of(settings: Settings, key: str) -> Snapshots:
    return Snapshots(settings.home / "workspaces" / key / "snapshots.git")


class Site:
    def __init__(self, resources: Resources, charter: Charter) -> None:
        self.settings, self.store = resources.settings, resources.store
        self.catalog, self.sandbox, self.fetcher = resources.catalog, resources.sandbox, resources.fetcher
        self.key, self.id, self.job = charter.key, charter.id, charter.job
        self._granted_secrets = charter.grants.secrets
        self.snapshots = snapshots_of(self.settings, self.key)
        self.workspaces = Workspaces(self.snapshots.folder.parent, self.snapshots)

    @cached_property
    def folder(self) -> Path:
        """The run's readable files. A workflow id may be any text, which a folder's name may not."""
        name = re.sub(r"[^\w.-]|^\.", "-", self.id)[:80]
        return self.settings.home / "runs" / (name if name == self.id else f"{name}-{digest(self.id)[:6]}")

    @cached_property
    def repo(self) -> Path | None:
        return Path(self.job.repo).resolve() if self.job.repo else None

    @cached_property
    def hidden(self) -> list[Path]:
        return [Path(path).resolve() for criterion in self.job.criteria for path in criterion.hidden]

    @property
    def origin(self) -> Origin | None:
        return Origin(self.repo, self.snapshots, [*self.hidden, self.settings.home]) if self.repo else None

    @property
    def private(self) -> list[Path]:
        return [*self.hidden, *([self.repo] if self.repo else [])]

    @cached_property
    def variables(self) -> dict[str, str]:
        """The job's `env_file`, read when needed so that its secrets are never stored."""
        return read_variables(Path(self.job.env_file)) if self.job.env_file else {}

    @cached_property
    def masker(self) -> Masker:
        return masker_for(self.settings, self.job, self._granted_secrets, self.key)

    def mask(self, text: str) -> str:
        return self.masker.mask(text.encode(errors="replace").decode())

    async def environment(self, ref: Ref | None) -> Environment | None:
        return Environment.model_validate_json(await self.load(ref)) if ref else None

    async def load(self, ref: Ref) -> str:
        return await self.store.read(texts.get, ref)

    async def keep(self, text: str) -> Ref:
        return await self.store.write(texts.put, text)

    async def log(self, text: str, kind: EventKind) -> None:
        event = Event(id=uuid4().hex, at=datetime.now(UTC), kind=kind, text=self.mask(text))
        await self.store.write(runs.log, self.key, [event])
