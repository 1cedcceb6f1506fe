"""A run's sources. Whatever an agent reads or cites, the engine has read itself, once."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from filelock import AsyncFileLock

from activities.site import Site
from activities.sources.fetcher import FetchError
from activities.sources.reading import Document, read, read_bytes
from activities.workspace.git import GitError
from loopwright.domain.findings import Dossier, Source, is_url
from loopwright.domain.inquiry import Gathered, Inquiry
from loopwright.domain.rounds import Snapshot
from loopwright.domain.text import Ref, digest, shorten
from loopwright.store import sources, texts

MAX_FILE_BYTES = 50_000_000


@dataclass(frozen=True)
class Library:
    """An agent has the open web or the person's files, never both, so no page can ask for the files."""

    site: Site
    web: bool
    snapshot: Snapshot

    async def open(self, location: str) -> Source:
        """Raises FetchError."""
        site, location = self.site, location.strip()
        if is_url(location):
            location = location.partition("#")[0]
        elif self.web:
            raise FetchError("refused", "Only http and https addresses can be read from the web.")
        absent = f"absent:{digest(site.key, location)}"
        async with AsyncFileLock(site.snapshots.folder / f"source-{digest(location)[:16]}.lock"):
            if source := await site.store.read(sources.find, site.key, location):
                return source
            if reason := await site.store.read(texts.recall, absent):
                raise FetchError("missing", reason)
            try:
                return await self._shelve(location, await self.read_afresh(location))
            except FetchError as error:
                await site.log(f"Could not read {shorten(location, 200)}: {error}", "failure")
                if error.kind == "missing" and is_url(location):
                    await site.store.write(texts.remember, absent, str(error))
                raise

    async def read_afresh(self, location: str) -> Document:
        if not is_url(location):
            return await self._read_file(location)
        fetcher, listed = self.site.fetcher, [each for each in self.site.job.sources if is_url(each)]
        page = await fetcher.get(location, listed=listed, only_listed=not self.web)
        return await read(page, fetcher, listed=listed, only_listed=not self.web)

    async def _read_file(self, location: str) -> Document:
        if location in self.site.job.sources:
            return await read_bytes(location, await asyncio.to_thread(_listed_file, Path(location)))
        path = str(PurePosixPath(location))
        try:
            body = await asyncio.to_thread(
                self.site.snapshots.git.run, "cat-file", "blob", f"{self.snapshot}:{path}"
            )
        except (GitError, ValueError):
            raise FetchError("missing", f"There is no file {location} among the sources.") from None
        if path.lower().endswith(".pdf"):
            return await read_bytes(path, body)
        # As `read_file` shows it, markup and all.
        return Document(
            url=path, title="", text=body.decode(errors="replace"), published=None, date_certain=False
        )

    async def _shelve(self, location: str, document: Document) -> Source:
        site = self.site
        source = Source(
            url=document.url if is_url(location) else location,
            title=site.mask(shorten(document.title, 200)),
            text=await site.keep(await asyncio.to_thread(site.mask, document.text)),
            published=document.published,
            date_certain=document.date_certain,
            retrieved=datetime.now(UTC),
        )
        await site.store.write(sources.add, site.key, location, source)
        await site.log(f"Read {shorten(source.url, 200)}", "source")
        return source


def _listed_file(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise FetchError("too_large", f"{file} is over {MAX_FILE_BYTES // 10**6} MB.")
        return file.read_bytes()
    except OSError as error:
        raise FetchError("missing", f"{file} cannot be read: {error.strerror}.") from None


async def load_dossier(site: Site, ref: Ref | None) -> Dossier:
    return Dossier.model_validate_json(await site.load(ref)) if ref else Dossier()


async def load_dossiers(site: Site, inquiry: Inquiry | None) -> dict[int, Dossier]:
    topics = inquiry.topics if inquiry else []
    return {topic.number: await load_dossier(site, topic.gathered.dossier) for topic in topics}


async def keep_dossier(site: Site, dossier: Dossier) -> Gathered:
    facts = {finding.substance for finding in dossier.verified}
    ref = await site.keep(dossier.model_dump_json())
    return Gathered(dossier=ref, verified=len(facts), unaudited=len(dossier.unaudited))
