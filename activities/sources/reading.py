"""Turning what was fetched, or a local file, into a document."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from mimetypes import guess_type

from activities.sources.fetcher import Fetcher, Page
from activities.sources.formats import Document, NeedsScripts, parse
from activities.sources.parsers import parse_apart
from activities.sources.rendering import render

__all__ = ["Document", "read", "read_bytes"]


async def read(
    page: Page,
    fetcher: Fetcher | None = None,
    *,
    listed: Sequence[str] = (),
    only_listed: bool = False,
    with_main_text: bool = False,
) -> Document:
    """With a fetcher, a page that is empty without its scripts is rendered."""
    try:
        return await _parse(page, with_main_text)
    except NeedsScripts:
        if fetcher is None:
            raise
    get = partial(fetcher.get, listed=listed, only_listed=only_listed)
    html = await render(page, get, fetcher.settings.browser)
    return await _parse(replace(page, content_type="text/html", body=html), with_main_text)


async def read_bytes(name: str, body: bytes) -> Document:
    return await read(Page(name, guess_type(name)[0] or "", body))


async def _parse(page: Page, with_main_text: bool) -> Document:
    return await parse_apart(page.url, partial(parse, page.url, page.content_type, page.body, with_main_text))
