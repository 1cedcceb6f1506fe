import asyncio
import re
import sys
from dataclasses import replace
from functools import partial

import pytest

from activities.sources import headless_browser, parser_pool
from activities.sources.fetcher import FetchError
from activities.sources.formats import parse
from activities.sources.reading import REMEMBERED, read, read_bytes
from tests.support.documents import pdf, written
from tests.support.needs import needs_chromium

ARTICLE = "The harbour reopened on Monday, after three weeks of repairs to its northern wall. " * 6
SHELL = (
    '<html><noscript>You need to enable JavaScript.</noscript><p id="app"></p><script src="/app.js"></script>'
)


def text_of(body, content_type="text/html"):
    return parse("https://a.test/", content_type, body.encode() if isinstance(body, str) else body).text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<h1>Plans</h1><p>It is <b>un</b>limited,\n <a href=/>really</a>.",
            "Plans\nIt is unlimited, really.",
        ),
        ("<p>$5<sup>1</sup></p><footer><sup>1</sup> Before tax</footer>", "$5^1\n1 Before tax"),
        ("<pre>if a:\n    b()</pre>", "if a:\n    b()"),
        (
            "<p>a<script>x</script><style>y</style><i hidden>z</i><i style='display: none'>w</i> b"
            + "c" * 50,
            "a b" + "c" * 50,
        ),
        (
            "<table><tr><th><th>Pro<tr><td><p>SSO<p>login<td><img alt=Yes></table>",
            "| | Pro |\n| --- | --- |\n| SSO login | Yes |",
        ),
        ("<table><tr><td colspan=2>Both<td>Yes</table>", "Both | Yes"),
        (
            f"<table><tr><td>Menu<td><p>{ARTICLE}<p>{ARTICLE * 2}",
            f"Menu\n{ARTICLE[:-1]}\n{(ARTICLE * 2)[:-1]}",
        ),
        ("<html><body>Before</body></html><p>After", "Before\nAfter"),
        ("<ruby>東京<rt>とうきょう</rt></ruby>へ", "東京へ"),
        ("<div>" * 1500 + "Deep", "Deep"),
    ],
    ids=range(10),
)
def test_html_is_the_text_that_a_reader_sees(html, text):
    assert text_of(html) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "价格是每月五千万元"),
        ("big5", "價格是每月五千萬元"),
        ("shift_jis", "料金は月額五千円です"),
        ("koi8-r", "Цена за месяц"),
        ("windows-1252", "“Café” costs €5"),
        ("utf-16", "价格 €5"),
    ],
)
def test_encodings(encoding, text):
    assert text_of(f"<p>{text}".encode(encoding), f"text/html; charset={encoding}") == text
    assert text_of(f'<meta charset="{encoding}"><p>{text}'.encode(encoding)) == text


def test_a_stray_byte_or_a_latin_1_label_garbles_nothing_else():
    assert text_of("<meta charset=utf-8><p>“Café” 价格".encode() + b"\xff!") == "“Café” 价格\ufffd!"
    assert text_of("<p>“Café” €5".encode("cp1252"), "text/html; charset=ISO-8859-1") == "“Café” €5"


def test_an_undeclared_encoding():
    text = "Le café coûte très cher à Genève, déjà."
    assert text_of(text.encode("windows-1252"), "text/plain") == text


def test_json_keeps_its_numbers_and_shows_its_letters():
    assert text_of(r'{"v": 1.10, "n": "\u4ef7 \"a\"\ud800"}', "") == r'{"v": 1.10, "n": "价 \"a\""}'


@pytest.mark.parametrize("text", ["# Notes\n\nUse <b> if a < b.", '<?xml version="1.0"?><price eur="5"/>'])
def test_text_and_xml_stay_as_written(text):
    assert text_of(text, "text/plain") == text


def test_a_feed_is_its_entries_even_if_mislabelled():
    feed = """<?xml version="1.0" encoding="gbk"?><rss version="2.0"><channel><title>新闻</title><item>
        <title>Cut</title><link>https://a.test/1</link><description>&lt;p&gt;Now $5</description>
        </item></channel></rss>"""
    assert text_of(feed.encode("gbk")) == "新闻\n\nCut\nhttps://a.test/1\nNow $5"


@pytest.mark.parametrize("password", [None, ""])
def test_pdf(password):
    document = parse("prices", "", pdf(written(["Pro costs $20"]), password=password))
    assert (document.title, document.text) == ("Prices", "Pro costs $20")
    assert (str(document.published), document.date_certain) == ("2020-01-10", False)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"", "unreadable"),
        (bytes(range(256)) * 4, "unreadable"),
        (b"%PDF-1.7 cut short", "unreadable"),
        (pdf(""), "unreadable"),
        (pdf(written(["Secret"]), password="password"), "login"),
        (SHELL.encode(), "unreadable"),
        (b"<h1>Welcome</h1><form>Password <input type=password></form>", "login"),
        (b"<p>Sign in to continue reading.", "login"),
        (f"<title>Log in | Portal</title><input type=password>{ARTICLE}".encode(), "login"),
    ],
    ids=range(9),
)
async def test_what_cannot_be_read_says_why(body, kind):
    with pytest.raises(FetchError, match=r"saved\.html") as caught:
        await read_bytes("saved.html", body)
    assert caught.value.kind == kind


def test_main_text_leaves_out_the_furniture_and_a_login_box_is_no_wall():
    html = f"<title>Harbour</title><nav>Sport</nav><article><p>{ARTICLE}</article><input type=password>"
    document = parse("https://a.test/", "text/html", html.encode(), with_main_text=True)
    assert (document.title, document.main_text) == ("Harbour", ARTICLE.strip())
    assert document.text.startswith("Sport\n")


async def test_a_file_is_parsed_again_only_if_it_has_changed_or_others_came_between():
    first = await read_bytes("paged.txt", b"One")
    assert (await read_bytes("paged.txt", b"Two")).text == "Two"
    assert await read_bytes("paged.txt", b"One") is first
    for number in range(REMEMBERED):
        await read_bytes(f"{number}.txt", b"One")
    assert await read_bytes("paged.txt", b"One") is not first


async def test_endless_parsing_is_stopped_and_stalls_nothing(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parser_pool, "MOST_SECONDS", 0.6)
        holds_the_interpreter = partial(re.match, "(a+)+b", "a" * 64)
        parsing = asyncio.create_task(parser_pool.parse_apart("huge.pdf", holds_the_interpreter))
        await asyncio.wait([parsing])
    assert parsing.exception().kind == "too_large"
    assert (await read_bytes("notes.txt", b"Still reading")).text == "Still reading"


@needs_chromium
async def test_rendering_keeps_to_the_address_rules(fetcher, site, other):
    site.pages["/"] = SHELL + f'<iframe src="{other.url}"></iframe><link rel=prefetch href="{other.url}">'
    site.pages["/price"] = "五 dollars"
    site.pages["/app.js"] = f"""
        new WebSocket("ws://{other.address}/");
        Promise.allSettled([fetch("{other.url}"), fetch("/price", {{method: "POST"}})])
          .then(() => fetch("/price")).then(reply => reply.text()).then(text => app.textContent = text)"""
    document = await read(await fetcher.get(site.url), fetcher)
    assert document.text == "五 dollars"
    assert site.hits == ["/robots.txt", "/", "/app.js", "/price"]
    assert other.hits == []


@needs_chromium
async def test_a_public_page_cannot_read_a_listed_private_one(fetcher, site):
    site.pages["/app"] = """<p id=app></p><script>
        fetch("/").then(reply => reply.text(), () => "Withheld").then(text => app.textContent = text)
        </script>"""
    public = replace(await fetcher.get(f"{site.url}/app"), private=False)
    assert (await read(public, fetcher)).text == "Withheld"


@needs_chromium
async def test_an_endless_script_is_stopped(fetcher, site, monkeypatch):
    monkeypatch.setattr(headless_browser, "MOST_SECONDS", 1.2)
    site.pages["/"] = "<script>while (true);</script>"
    with pytest.raises(FetchError, match="ran for over"):
        await read(await fetcher.get(site.url), fetcher)


async def test_without_the_browser_extra_the_error_says_how_to_get_it(fetcher, site, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    site.pages["/"] = SHELL
    with pytest.raises(FetchError, match=r"install loopwright\[browser\]"):
        await read(await fetcher.get(site.url), fetcher)
