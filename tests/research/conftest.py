import pytest

from tests.sources.site import Site


def article(text, date="2026-11-03"):
    head = f'<title>Pricing</title><meta property="article:published_time" content="{date}T09:00:00Z">'
    return f"<html><head>{head}</head><body><p>{text}</p></body></html>"


@pytest.fixture
def site():
    pages = {
        "/alpha": article("Alpha costs $120 a month. It holds up to 5000万 rows, and is “fully managed”."),
        "/beta": article("Beta costs $90 a month, billed yearly.", "2026-12-01"),
    }
    with Site(pages) as site:
        site.alpha = ("Alpha costs $120 a month.", f"{site.url}/alpha", "Alpha costs $120 a month.")
        site.beta = ("Beta costs $90 a month.", f"{site.url}/beta", "Beta costs $90 a month")
        yield site


def job(site, *questions, **fields):
    return {
        "goal": "Choose a database",
        "questions": list(questions or ["Alpha?"]),
        "sources": [site.url],
    } | fields


def by_question(**scripts):
    def script(seen):
        reply = scripts[seen.messages[0].split()[-1].rstrip("?")]
        return reply(seen) if callable(reply) else reply

    return script
