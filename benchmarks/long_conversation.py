"""One long conversation: its speed, and what is stored to make it durable."""

from benchmarks.race import race, speed_rows
from benchmarks.results import Options, Row, Target

TURNS, KB = 150, 8


def measure(options: Options) -> list[Row]:
    readings = race(options, 1, TURNS, KB * 1024)
    stored = {
        name: [each.stored_bytes for each in goes if not each.failure] for name, goes in readings.items()
    }

    def in_units_of(unit: int) -> dict[str, list[float]]:
        return {name: [size / unit for size in sizes] for name, sizes in stored.items()}

    return [
        *speed_rows(f"one conversation of {TURNS} turns × {KB} KB", readings, [Target("≥", 2, "langgraph")]),
        Row("  MB stored", in_units_of(10**6)),
        Row("  Stored, times the transcript", in_units_of(TURNS * KB * 1024), [Target("≤", 2)]),
    ]
