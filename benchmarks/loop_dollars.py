"""What one loop costs with its verifier, beside Claude Code and Codex doing the maker's work alone."""

from activities.models.roster import PRESETS
from benchmarks import programs_alone
from benchmarks.contenders import engine, new_folder
from benchmarks.mission import Mission
from benchmarks.programs_alone import GOAL, MAKING, TASK
from benchmarks.results import OURS, Options, Row, Target, ours
from benchmarks.timeline import CHECK_SECONDS, SCALE, SCALED_CACHE, Timeline, with_refreshes
from loopwright.programs import PROGRAMS
from loopwright.testing import Say, Seen, call
from tests.support.repos import job, repository
from tests.support.scripts import approves, role

SLOW_COMMAND_SECONDS = 480


def loopwright_bill(vendor: str, command_seconds: float) -> tuple[float, float]:
    """In all, and for the verifier."""
    mission, check_seconds = Mission(), max(command_seconds, CHECK_SECONDS)
    order = {(f"verifier {TASK}", 0): ([MAKING], check_seconds)}
    timeline = Timeline(mission.work, order, command_seconds)

    def script(seen: Seen) -> Say:
        ending = call("submit", summary="Done.") if role(seen) == "maker" else approves(seen)
        say = mission.reply(name := f"{role(seen)} {TASK}", seen, ending)
        is_timed = vendor == "anthropic" and not command_seconds
        return timeline.taking_its_time(say, (name, 0), seen.turn) if is_timed else say

    def clock(seen: Seen) -> float:
        return timeline.of_turn((f"{role(seen)} {TASK}", 0), seen.turn, seen) if seen.tools else 0

    variables = {"OPENAI_API_KEY" if vendor == "anthropic" else "ANTHROPIC_API_KEY": ""}
    check = f"ls {TASK}/m*.py"
    if command_seconds and vendor == "anthropic":  # the engine times it, to choose the cache's lifetime
        check = f"sleep {check_seconds / SCALE}; {check}"
    with engine(**variables, **SCALED_CACHE) as stack:
        stack.provider.script, stack.provider.clock = script, with_refreshes(clock)
        repo = repository(new_folder(stack), mission.files)
        run = stack.begin("Loop", job(repo, check) | {"goal": GOAL})
        run.accepted()
        verifier = sum(line["usd"] for line in stack.json("costs", run.id) if line["agent"] == "verifier")
        return stack.provider.billed_usd, verifier


def measure(options: Options) -> list[Row]:
    rows = []
    for program, facts in PROGRAMS.items():
        model = PRESETS[facts.vendor,]["deep"]
        for seconds in (0, SLOW_COMMAND_SECONDS):
            slow = f", with commands of {seconds // 60} minutes" * bool(seconds)
            samples = (
                {program: [programs_alone.bill(program, model, seconds)]} if program in options.only else {}
            )
            rows.append(Row(f"Dollars a loop on {model}{slow}", samples, [Target("≤", 1, program)]))
            if OURS in options.only:
                total, verifier = loopwright_bill(facts.vendor, seconds)
                samples[OURS] = [total]
                rows.append(ours("    of which the verifier", [verifier]))
    return rows
