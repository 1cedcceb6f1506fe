"""What is remembered of a source, and what one look at it yields."""

from datetime import date, datetime

from pydantic import BaseModel, Field

from activities.site import Site
from activities.sources.listings import Known
from loopwright.domain.edition import Edition
from loopwright.domain.job import BriefJob
from loopwright.domain.stories import BriefReview, Entry, Label, Labels, Stories
from loopwright.domain.text import Ref


class Watched(BaseModel, frozen=True):
    since: date  # nothing dated before this is news
    known: Known | None = None
    page: Ref | None = None  # a watched page's text
    last_success: datetime | None = None
    last_checked: float = 0
    unreported: Ref | None = None  # a harvest that no written brief holds yet


class Harvest(BaseModel, frozen=True):
    entries: list[Entry] = Field(default_factory=list)
    quiet: list[str] = Field(default_factory=list)  # identities to remember without reporting
    watched: Watched  # what to remember, once the brief is written
    follows: datetime | None  # the last success that it was compared with


def brief_job(site: Site) -> BriefJob:
    assert isinstance(site.job, BriefJob)
    return site.job


async def load_harvest(site: Site, ref: Ref) -> Harvest:
    return Harvest.model_validate_json(await site.load(ref))


async def load_stories(site: Site, ref: Ref | None) -> Stories:
    return Stories.model_validate_json(await site.load(ref)) if ref else Stories()


async def load_labels(site: Site, edition: Edition) -> dict[int, Label]:
    refs = [batch.labels for batch in edition.batches.values() if batch and batch.labels]
    return {
        label.item: label for ref in refs for label in Labels.model_validate_json(await site.load(ref)).items
    }


async def load_review(site: Site, edition: Edition) -> BriefReview | None:
    ref = edition.reviewed and edition.reviewed.review
    return BriefReview.model_validate_json(await site.load(ref)) if ref else None
