"""Turning what was fetched, or a local file, into a document."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from mimetypes import guess_type
from typing import TypeVar

from activities.sources.fetcher import Fetcher, FetchError, Page
from activities.sources.formats import Document, NeedsScripts, parse
from activities.sources.headless_browser import render
from activities.sources.parser_pool import parse_apart

__all__ = ["Document", "read", "read_bytes", "read_with"]

MOST_FILE_BYTES = 50_000_000
REMEMBERED = 4

T = TypeVar("T")
Parser = Callable[[str, str, bytes], T]  # Of a URL, a content type and a body.

_latest: dict[tuple[str, bytes], Document] = {}


async def read(
    page: Page,
    fetcher: Fetcher | None = None,
    *,
    listed: Sequence[str] = (),
    only_listed: bool = False,
    with_main_text: bool = False,
) -> Document:
    parser = partial(parse, with_main_text=with_main_text)
    return await read_with(parser, page, fetcher, listed=listed, only_listed=only_listed)


async def read_bytes(name: str, body: bytes) -> Document:
    """The latest few are remembered, since an agent reads a long one page by page."""
    if len(body) > MOST_FILE_BYTES:
        raise FetchError("too_large", f"{name} is over {MOST_FILE_BYTES // 10**6} MB.")
    key = name, sha256(body).digest()
    document = _latest.pop(key, None) or await read(Page(name, guess_type(name)[0] or "", body))
    _latest[key] = document
    if len(_latest) > REMEMBERED:
        del _latest[next(iter(_latest))]
    return document


async def read_with(
    parser: Parser[T],
    page: Page,
    fetcher: Fetcher | None,
    *,
    listed: Sequence[str],
    only_listed: bool = False,
) -> T:
    """With a fetcher, a page that is empty without its scripts is rendered."""
    try:
        return await _parse(parser, page)
    except NeedsScripts:
        if fetcher is None:
            raise
    get = partial(fetcher.get, listed=listed, only_listed=only_listed, asked_by=page)
    sign_ins = fetcher.sign_ins(listed)
    state = sign_ins.for_a_browser(login for login in sign_ins.logins if login.site == page.signed_in_to)
    html = sign_ins.hidden_in(await render(page, get, fetcher.settings.browser, state))
    return await _parse(parser, replace(page, content_type="text/html; charset=utf-8", body=html))


async def _parse(parser: Parser[T], page: Page) -> T:
    return await parse_apart(page.url, partial(parser, page.url, page.content_type, page.body))
