"""`costs`: what each job has cost for what was adopted, or each agent of one run."""

from collections.abc import Sequence

from console.cli import terminal
from console.cli.terminal import fitted_table, out, say
from console.client.engine import Engine
from loopwright.domain.text.money import spent
from loopwright.domain.text.strings import counted
from loopwright.store import job_costs, ledger, runs
from loopwright.store.job_costs import JobCosts

NOT_COLUMNS = ("advice", "at_list_prices")
SPARE = (  # the first to go on a narrow terminal
    *("input bytes", "tokens", "rework minutes", "retries", "usd per accepted", "accepted", "runs", "date"),
    *("served by", "cache read", "calls", "output", "input"),
)
MOST_SHOWN = 100  # rows of the table, which takes a millisecond to lay out each


def costs(engine: Engine, run_id: str | None, as_json: bool, as_csv: bool) -> None:
    jobs = [] if run_id else _jobs(engine)
    lines = engine.store.read_now(ledger.statement, _key(engine, run_id)) if run_id else []
    columns = list(ledger.Line._fields if run_id else JobCosts.model_fields)
    rows = [*map(dict, jobs), *(line._asdict() for line in lines)]
    if as_json:
        terminal.data(rows)
    elif as_csv:
        terminal.spreadsheet(columns, (row.values() for row in rows))
    elif not rows:
        say("Nothing spent yet.")
    else:
        shown = ["confirmed_usd" if name == "usd" else name for name in columns if name not in NOT_COLUMNS]
        for row in rows:
            if row.get("at_list_prices"):
                row["model" if run_id else "job"] += ", at list prices"
            row["confirmed_usd"] = max(row["usd"] - row["unconfirmed_usd"], 0.0)
        cells = [[_cell(row[name]) for name in shown] for row in rows[:MOST_SHOWN]]
        spare = SPARE if any(row["unconfirmed_usd"] for row in rows) else ("unconfirmed usd", *SPARE)
        out.print(grid := fitted_table([name.replace("_", " ") for name in shown], cells, spare))
        if len(grid.columns) < len(shown):
            say("A wider terminal, `--csv` and `--json` have more columns.", "dim")
        if len(rows) > MOST_SHOWN:
            say(f"{len(rows) - MOST_SHOWN:,} more rows are in `--csv` and `--json`.", "dim")
        _sum_up(jobs)


def _key(engine: Engine, run_id: str) -> str:
    """A verification has costs, but is not among the published runs."""
    return engine.store.read_now(runs.latest_key, run_id) or engine.published(run_id).key


def _jobs(engine: Engine) -> list[JobCosts]:
    believed_open = engine.reconciled(engine.store.read_now(runs.recent, only_open=True))
    standing = {run.status.id: run.status.outcome or run.status.state for run in believed_open}
    jobs = engine.store.read_now(job_costs.by_job)
    for job in jobs:
        if job.result == "open":
            job.result = standing.get(job.id, job.result)
    return jobs


def _cell(value: object) -> object:
    return f"{value:.2f}" if isinstance(value, float) else "-" if value is None else value


def _sum_up(jobs: Sequence[JobCosts]) -> None:
    usd, accepted = sum(job.usd for job in jobs), sum(job.accepted for job in jobs)
    if accepted:
        unconfirmed = sum(job.unconfirmed_usd for job in jobs)
        total = spent(usd, unconfirmed, at_list_prices=any(job.at_list_prices for job in jobs))
        say(f"\n{total} for {counted(accepted, 'accepted result')}: ${usd / accepted:.2f} each.")
    for job in jobs:
        if job.advice:
            say(f"{job.job}: {job.advice}", "yellow")
