"""The benchmarks' harness, on a tiny workload and with no peers."""

from importlib import import_module

from benchmarks.__main__ import MEASURES, described
from benchmarks.race import read, speed_rows
from benchmarks.reading import Files
from benchmarks.results import OURS, Target
from benchmarks.warm_checks import compared


def test_the_harness_times_a_real_run_and_judges_it(stack):
    assert all(import_module(f"benchmarks.{name}").measure for name in MEASURES)
    reading = read(stack, None, Files.make(stack, agents=2, turns=3, size=4096), patience=60)
    assert (reading.turns, reading.streamed) == (6, True) and reading.stored_bytes > 0

    targets = [Target("≥", 0), Target("<", 0), Target("≥", 2, "langgraph")]
    speed, *_ = speed_rows("tiny", {OURS: [reading]}, targets)
    assert [each["met"] for each in described(speed)["targets"]] == [True, False, None]


def test_a_warm_check_is_judged_by_the_same_command_in_a_shell():
    check, shell = compared("Python", repeats=1)
    assert check.targets[0].bound == round(1.2 * shell.medians[OURS] + 0.3, 2)
    assert check.medians[OURS] > 0
