"""Model turns a second, with many agents at once and a model that answers instantly."""

from collections.abc import Callable
from contextlib import ExitStack

from benchmarks.contenders import Peer, engine
from benchmarks.reading import Files, Reading, read
from benchmarks.results import OURS, Options, Row, Target
from console.demo.provider.light import LightProvider

MODEL = "anthropic:claude-sonnet-5-6"  # the preset's researcher
TARGETS = (Target("≥", 2, "langgraph"), Target("≥", 10, "pydantic-ai"))


def measure(options: Options, agents: int = 20, turns: int = 30, size: int = 4096) -> list[Row]:
    readings: dict[str, list[Reading]] = {name: [] for name in options.only}
    with engine(LightProvider()) as stack, ExitStack() as running:
        peers = {
            name: running.enter_context(Peer(name, stack, MODEL, ["read_file"]))
            for name in options.only
            if name != OURS
        }
        for seed in range(options.repeats + 1):
            files = Files.make(stack, agents, turns if seed else 2, size, seed)  # the first is a warm-up
            for name in options.only:
                reading = read(stack, peers.get(name), files, options.patience)
                assert not reading.failure, f"{name}: {reading.failure}"
                readings[name] += [reading] if seed else []
    return speed_rows(f"{agents} agents × {turns} turns × {size // 1024} KB", readings, TARGETS)


def speed_rows(title: str, readings: dict[str, list[Reading]], targets: tuple[Target, ...]) -> list[Row]:
    def samples(figure: Callable[[Reading], float]) -> dict[str, list[float]]:
        return {name: [figure(each) for each in goes if not each.failure] for name, goes in readings.items()}

    def cpu(whose: str, clock: str) -> Row:
        a_turn = samples(lambda each: 1000 * getattr(each.window, clock) / each.turns)
        return Row(f"  CPU ms a turn: {whose}", a_turn)

    def note(last: Reading) -> str:
        return (
            f"stopped after {last.turns} turns: {last.failure}" if last.failure else "streams" * last.streamed
        )

    notes = {name: note(goes[-1]) for name, goes in readings.items()}
    return [
        Row(
            f"Turns a second, {title}", samples(lambda each: each.turns / each.window.seconds), targets, notes
        ),
        Row("  Seconds for the whole job", samples(lambda each: each.job_seconds)),
        cpu("the contender", "contender_cpu"),
        cpu("Temporal's server", "temporal_cpu"),
        cpu("the scripted models", "server_cpu"),
    ]
