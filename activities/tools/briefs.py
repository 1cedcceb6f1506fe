"""How a brief's items are sorted, and how the commander reviews them against their sources."""

import asyncio

from pydantic import Field

from activities.briefs.records import brief_job, load_stories
from activities.sources.fetcher import FetchError
from activities.sources.reading import read
from activities.tools.submissions import SUBMIT, submitted
from activities.tools.tool import Bench, Tool, ToolError
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Highlighting, Sorting
from loopwright.domain.edition import Reviewed, Sorted
from loopwright.domain.figures import unsupported
from loopwright.domain.findings import urls_in
from loopwright.domain.quotation import Quotable
from loopwright.domain.stories import BriefReview, Entry, Highlight, Label, Labels
from loopwright.domain.text import abridge, listing, tagged

ARTICLE_SHOWN = 20_000


def _words(story: list[Entry]) -> str:
    return "\n".join(entry.words for entry in story)


class SubmitLabels(Tool, Labels, frozen=True):
    """Hand in one label for each item."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        sorting = bench.briefed(Sorting)
        batch = await load_stories(bench.site, sorting.stories)
        stories = dict(zip(sorting.numbers, batch.stories, strict=True))
        given = {label.item: label for label in self.items}
        if missing := [str(number) for number in sorting.numbers if number not in given]:
            raise ToolError(f"Every item needs a label. Missing: {listing(missing, 50)}.")

        def sound(label: Label) -> Label:
            """A summary that invents something is dropped; the headline still tells the story."""
            invents = urls_in(label.summary) or unsupported(label.summary, [_words(stories[label.item])])
            same_as = label.same_as if label.same_as in sorting.numbers else None
            return label.model_copy(update={"summary": "" if invents else label.summary, "same_as": same_as})

        labels = await asyncio.to_thread(
            lambda: Labels(items=[sound(given[each]) for each in sorting.numbers])
        )
        relevant = sum(label.relevant for label in labels.items)
        return submitted(Sorted(labels=await bench.site.keep(labels.model_dump_json()), relevant=relevant))


class ReadArticle(Tool, frozen=True):
    """Read an item's own article, where its text here is only an excerpt."""

    name = "read_article"
    item: int = Field(ge=1, description="The item's number.")
    link: int = Field(1, ge=1, description="Which of its sources, if it has several.")

    async def use(self, bench: Bench) -> str:
        site = bench.site
        stories = (await load_stories(site, bench.briefed(Highlighting).edition.pile.stories)).stories
        if self.item > len(stories) or self.link > len(stories[self.item - 1]):
            raise ToolError("There is no such item or source.")
        try:
            page = await site.fetcher.get(
                stories[self.item - 1][self.link - 1].item.url, listed=site.job.sources
            )
            document = await read(page, site.fetcher, listed=site.job.sources, with_main_text=True)
        except FetchError as error:
            raise ToolError(f"{error} You may still quote item {self.item}'s excerpt.") from None
        await site.log(f"Read {page.url}", "source")
        return tagged(abridge(document.main_text or document.text, ARTICLE_SHOWN), "page")


class SubmitReview(Tool, BriefReview, frozen=True):
    """Hand in your review. The engine adds every link and date, and lists the other items by category."""

    name = SUBMIT

    async def use(self, bench: Bench) -> Submitted:
        stories = (await load_stories(bench.site, bench.briefed(Highlighting).edition.pile.stories)).stories
        remarks = [*self.to_verify, *self.conflicts]
        named = [[each.item for each in self.highlights], *self.same_story, *(each.items for each in remarks)]
        if strays := {str(each) for group in named for each in group if not 1 <= each <= len(stories)}:
            raise ToolError(f"There are no items {listing(strays)}.")
        if urls_in(" ".join([*(each.why for each in self.highlights), *(each.text for each in remarks)])):
            raise ToolError("Write no addresses. The engine adds each item's links.")
        faults = [
            f"item {each.item}: {fault}"
            for each in self.highlights
            if (fault := await asyncio.to_thread(_fault, each, stories[each.item - 1], bench))
        ]
        if faults:
            raise ToolError(f"Correct these highlights: {'; '.join(faults)}")
        review = await bench.site.keep(BriefReview(**dict(self)).model_dump_json())
        return submitted(Reviewed(review=review, contradictions=[each.text for each in self.conflicts]))


def _fault(highlight: Highlight, story: list[Entry], bench: Bench) -> str | None:
    articles = [
        result.text
        for call, result in bench.observations
        if call.name == ReadArticle.name
        and not result.is_error
        and ReadArticle.model_validate_json(call.arguments).item == highlight.item
    ]
    source = "\n".join([bench.site.mask(_words(story)), *articles])
    if not Quotable(source).holds(highlight.quote):
        return "its quotation is not in the item or its article"
    figures = unsupported(highlight.why, [source, brief_job(bench.site).focus])
    return f"remove {listing(figures)} from `why`, since its source does not state it" if figures else None
