"""Searching the web, and reading sources."""

import asyncio
import json
from bisect import bisect
from urllib.parse import urlencode

from pydantic import Field

from activities.sources.fetcher import FetchError
from activities.sources.library import Library
from activities.tools.tool import Tool, ToolContext, ToolError
from loopwright.domain.agents.briefings import ResearcherBriefing
from loopwright.domain.research.findings import Source
from loopwright.domain.text.strings import counted, pages, shorten, tagged
from loopwright.domain.text.tables import Table, tables_in

PAGE = 20_000
MOST_RESULTS = 10
MOST_PASSAGES = 15
LONGEST_ROW = 1_500


def library_of(context: ToolContext) -> Library:
    briefing = context.briefing
    return Library(
        context.run, isinstance(briefing, ResearcherBriefing) and briefing.topic.web, briefing.snapshot
    )


class Fetch(Tool, frozen=True):
    """Read a page or a document as text, with its tables."""

    name = "fetch"
    url: str = Field(max_length=4_000, description="Or a file's path.")
    page: int = Field(1, ge=1)
    find: str | None = Field(None, description="Show only passages with these words.")

    async def use(self, context: ToolContext) -> str:
        try:
            source = await library_of(context).open(self.url)
        except FetchError as error:
            if error.kind == "login":
                told = f"{error} It needs a login, which the engine will see to."
                raise ToolError(told, "needs_login") from None
            raise ToolError(str(error)) from None
        text = await context.run.load_text(source.text)
        parts = pages(text, PAGE)
        if self.find:
            passages = await asyncio.to_thread(_passages, text, parts, self.find)
            return f"{describe(source)}\n{tagged(passages, 'page')}"
        if self.page > len(parts):
            raise ToolError(f"It has only {counted(len(parts), 'page')}.")
        page = await asyncio.to_thread(_page, text, parts, self.page)
        return f"{describe(source)} Page {self.page} of {len(parts)}.\n{tagged(page, 'page')}"


def describe(source: Source) -> str:
    return f"Source: {source.url}. {source.dates().capitalize() or 'Undated'}."


def _head(text: str, tables: list[Table], at: int) -> str:
    """The caption and header of the table whose rows hold this place, without which they cannot be read."""
    index = bisect(tables, at, key=lambda table: table.end)
    if index == len(tables) or at <= tables[index].header.end:
        return ""
    table = tables[index]
    return "\n".join([*table.caption, text[table.header.start : table.header.end], "| … |", ""])


def _page(text: str, parts: list[str], number: int) -> str:
    return _head(text, tables_in(text), sum(map(len, parts[: number - 1]))) + parts[number - 1]


def _passages(text: str, parts: list[str], words: str) -> str:
    found: list[str] = []
    tables, at, more, last_head = tables_in(text), 0, 0, ""
    for number, part in enumerate(parts, 1):
        for line in part.splitlines(keepends=True):
            if (place := line.lower().find(words.lower())) >= 0:
                if len(found) < MOST_PASSAGES:
                    head = _head(text, tables, at)
                    passage = line[:LONGEST_ROW] if head else line[max(0, place - 400) : place + 600]
                    found.append(f"[Page {number}] {head * (head != last_head)}{passage.rstrip()}")
                    last_head = head
                else:
                    more += 1
            at += len(line)
    return "\n".join(found + [f"[{more} more.]"] * bool(more)) or f"No line holds “{words}”."


class WebSearch(Tool, frozen=True):
    """Search the web. Results are leads: `fetch` a page before you quote it."""

    name = "web_search"
    query: str = Field(min_length=1, max_length=500)

    async def use(self, context: ToolContext) -> str:
        server = context.run.settings.web.searxng
        assert server, "this tool is offered only when a server is set"
        address = f"{server.rstrip('/')}/search?{urlencode({'q': self.query, 'format': 'json'})}"
        try:
            results = json.loads(await context.run.fetcher.call(address))["results"][:MOST_RESULTS]
            lines = [
                shorten(f"{each['url']} {each.get('title')}: {each.get('content')}", 700) for each in results
            ]
        except (FetchError, ValueError, KeyError, TypeError) as error:
            raise ToolError(
                f"The search server gave no results (it must allow the JSON format): {error}"
            ) from None
        return tagged("\n\n".join(lines), "results") if lines else "No results."
