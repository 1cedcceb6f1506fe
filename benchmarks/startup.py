"""A new user's first two commands, once everything is installed."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.contenders import wall_seconds
from benchmarks.results import Options, Row, Target, ours
from tests.support.stack import Stack

HELPS = 11


def measure(options: Options) -> list[Row]:
    with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
        stack.env["TMPDIR"] = scratch  # the demo leaves its repository behind
        helps = wall_seconds(lambda: stack.cli("--help"), HELPS)
        demos = wall_seconds(lambda: stack.cli("demo"), options.repeats)
    return [
        ours("Seconds for `loopwright --help`", helps, Target("<", 0.2)),
        ours("Seconds for `loopwright demo`", demos, Target("<", 20)),
    ]
