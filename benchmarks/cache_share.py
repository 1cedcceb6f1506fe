"""How much of a conversation's input the provider reads from its cache."""

from benchmarks.contenders import engine
from benchmarks.reading import FOUND, Files, reads, research
from benchmarks.results import Options, Row, Target, ours
from tests.support.scripts import steps

TURNS, KB = 30, 4


def measure(_: Options) -> list[Row]:
    with engine() as stack:
        researcher = steps(*(reads(0, turn) for turn in range(TURNS)), FOUND)
        run = research(stack, Files.make(stack, 1, TURNS, KB * 1024), researcher)
        line = next(line for line in stack.json("costs", run.id) if line["agent"].startswith("researcher"))
    assert line["calls"] == TURNS + 1, line
    share = 100 * line["cache_read"] / line["input"]
    return [ours(f"% of input read from the cache, {TURNS} turns", [share], Target("≥", 90))]
