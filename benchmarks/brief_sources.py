"""Time to collect 200 feeds that each take 200 ms to answer: `python -m benchmarks.brief_sources`."""

import tempfile
import time
from pathlib import Path

from tests.briefs.conftest import Weekly, feed, item, sorts
from tests.sources.site import Response, Site
from tests.support.scripts import Cast, call
from tests.support.stack import Stack

SOURCES, LATENCY, TARGET = 200, 0.2, 20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder, "home")) as stack, Site() as site:
        stack.up().provider.script = Cast(sorter=sorts, highlighter=call("submit", highlights=[]))
        for source in range(SOURCES):
            posts = (item(f"Post {number} of source {source}", age=1 + 7 * number) for number in range(20))
            site.pages[f"/{source}"] = Response(body=feed(*posts), delay=LATENCY)
        weekly = Weekly(stack, site, Path(folder, "briefs"))
        for week in ("First run, on a cold worker", "A quiet week"):
            start = time.monotonic()
            summary = weekly.begin().ended().summary.partition(". ")[0]
            print(f"{week}: {time.monotonic() - start:.1f} s in all (target {TARGET} s). {summary}.")


if __name__ == "__main__":
    main()
