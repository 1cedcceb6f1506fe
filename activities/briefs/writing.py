"""Writing the brief, and only then remembering what it holds."""

import asyncio
import time
from datetime import datetime
from pathlib import Path

from filelock import AsyncFileLock
from sqlalchemy import Connection

from activities.briefs.records import (
    Harvest,
    Watched,
    brief_job,
    load_harvest,
    load_labels,
    load_review,
    load_stories,
)
from activities.documents.brief import render_brief
from activities.registry import implements
from activities.site import Resources, Site
from loopwright.domain.contracts import WRITE_BRIEF, WriteBrief
from loopwright.domain.state import Delivery
from loopwright.domain.stories import Entry
from loopwright.domain.text import digest
from loopwright.files import write_beside
from loopwright.store import memory, runs, texts


@implements(WRITE_BRIEF)
async def write_brief(resources: Resources, order: WriteBrief) -> Delivery:
    site, edition = await resources.site(order.run), order.edition
    job = brief_job(site)
    harvests = {
        url: await load_harvest(site, each.harvest) for url, each in edition.collected.items() if each.harvest
    }
    async with AsyncFileLock(site.settings.home / "locks" / f"brief-{digest(job.name)[:16]}"):
        stories = await _untold(site, (await load_stories(site, edition.pile.stories)).stories)
        successes = await site.store.read(_last_successes, job.name)
        text = render_brief(
            job,
            edition,
            stories,
            await load_labels(site, edition),
            await load_review(site, edition),
            successes,
            site.mask,
        )
        name = f"weekly-brief-{edition.day}{'-trial' * job.trial}.md"
        file = await asyncio.to_thread(write_beside, Path(job.output or site.folder, name), text)
        await site.store.write(_remember, site, stories, harvests, text)
    return Delivery(route="report", place=str(file))


def _last_successes(db: Connection, brief: str) -> dict[str, datetime | None]:
    records = memory.records(db, brief)
    return {url: Watched.model_validate_json(record).last_success for url, record in records.items()}


async def _untold(site: Site, stories: list[list[Entry]]) -> dict[int, list[Entry]]:
    """By number, without any that another run of this brief has told meanwhile."""
    identities = [identity for story in stories for entry in story for identity in entry.identities]
    seen = await site.store.read(memory.seen_by, brief_job(site).name, identities)
    return {
        number: story
        for number, story in enumerate(stories, 1)
        if all(seen.get(identity, site.key) == site.key for entry in story for identity in entry.identities)
    }


def _remember(
    db: Connection, site: Site, stories: dict[int, list[Entry]], harvests: dict[str, Harvest], text: str
) -> None:
    runs.attach(db, site.key, {"brief": texts.put(db, text)})
    job, now = brief_job(site), time.time()
    if job.trial:
        return
    told = (identity for story in stories.values() for entry in story for identity in entry.identities)
    memory.see(db, job.name, site.key, told)
    successes = _last_successes(db, job.name)
    for source, harvest in harvests.items():
        memory.see(
            db,
            job.name,
            site.key,
            [*harvest.quiet, *(each for entry in harvest.entries for each in entry.identities)],
        )
        if harvest.follows == successes[source]:  # else another run has moved on, and must not be undone
            watched = harvest.watched.model_copy(update={"last_checked": now, "unreported": None})
            memory.rewrite(db, job.name, source, watched.model_dump_json())
