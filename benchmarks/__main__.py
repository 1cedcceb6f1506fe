"""Run the measures, then print one table. Exits with 1 if one fails or misses its target."""

import argparse
import json
import os
import platform
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks.results import CONTENDERS, OURS, Options, Row

COMPARED = ("turns", "long_conversation", "dollars", "loop_dollars")
OURS_ALONE = (
    *("cache_share", "gate_latency", "waiting", "startup", "verify"),
    *("round_overhead", "parallel_tasks", "research_fanout", "brief_sources", "backlog", "growth"),
    *("warm_checks", "late_turns", "many_agents", "store_writes", "viewing", "starting"),
)
MEASURES = (*COMPARED, *OURS_ALONE)
VERDICTS = {True: "yes", False: "NO", None: "not run"}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; by default all")
    parser.add_argument("--only", default=",".join(CONTENDERS), help="contenders (%(default)s)")
    parser.add_argument("--repeats", type=int, default=Options.repeats, help="of each timing (%(default)s)")
    parser.add_argument("--waiting", type=int, default=Options.waiting, help="runs at gates (%(default)s)")
    parser.add_argument(
        "--patience", type=float, default=Options.patience, help="seconds a job (%(default)s)"
    )
    parser.add_argument("--jobs", type=int, default=Options.jobs, help="in the backlog (%(default)s)")
    parser.add_argument("--repo", type=Path, help="in place of 10,000 made-up files, for round_overhead")
    parser.add_argument("--json", action="store_true", help="print every sample as JSON instead")
    given = parser.parse_args()
    options = Options(
        given.only.split(","), given.repeats, given.waiting, given.patience, given.jobs, given.repo
    )
    if unknown := [*(set(given.measures) - set(MEASURES)), *(set(options.only) - set(CONTENDERS))]:
        parser.error(f"there is no measure or contender `{unknown[0]}`")
    if min(options.repeats, options.waiting, options.patience, options.jobs) <= 0:
        parser.error("--repeats, --waiting, --patience and --jobs must be above 0")

    machine = f"{os.cpu_count()} {platform.machine()} cores, {platform.system()}"
    machine += f", Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    rows: list[Row] = []
    for name in given.measures or MEASURES:
        if name in COMPARED or OURS in options.only:
            rows += measured(name, options)
    if given.json:
        print(json.dumps({"machine": machine, "rows": [described(row) for row in rows]}, indent=2))
    else:
        Console(width=None if sys.stdout.isatty() else 200).print(table(rows, machine))
    return int(any(row.failed or False in map(row.meets, row.targets) for row in rows))


def measured(name: str, options: Options) -> list[Row]:
    print(f"Measuring {name}", file=sys.stderr)
    try:
        return import_module(f"benchmarks.{name}").measure(options)
    except Exception:  # the other measures are still worth their table
        traceback.print_exc()
        return [Row(f"{name} FAILED", {}, failed=True)]


def described(row: Row) -> dict[str, object]:
    targets = [
        {"target": str(each), "ratio": row.ratio(each), "met": row.meets(each)} for each in row.targets
    ]
    return asdict(row) | {"medians": row.medians, "targets": targets}


def table(rows: list[Row], machine: str) -> Table:
    names = [name for name in CONTENDERS if any(name in row.samples for row in rows)]
    shown = Table("Measure", *names, "Ratio", "Target", "Met", caption=f"Median (least–most). {machine}.")
    for row in rows:
        ratios = (row.ratio(target) for target in row.targets)
        shown.add_row(
            row.measure,
            *(cell(row, name) for name in names),
            "\n".join("" if ratio is None else f"{ratio:.2f}×" for ratio in ratios),
            "\n".join(map(str, row.targets)),
            "\n".join(VERDICTS[row.meets(target)] for target in row.targets),
        )
    return shown


def cell(row: Row, name: str) -> str:
    def figure(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    samples = row.samples.get(name, [])
    parts = [figure(row.medians[name])] if samples else []
    if len(set(samples)) > 1:
        parts.append(f"({figure(min(samples))}–{figure(max(samples))})")
    return " ".join([*parts, row.notes.get(name, "")]).strip()


if __name__ == "__main__":
    sys.exit(main())
