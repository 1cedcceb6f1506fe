"""`list`, `show` and `gates`. They read the store, so they work with everything else stopped."""

from rich.table import Table
from sqlalchemy import Connection

from console.cli import backlogs, terminal, views
from console.cli.agents import agents_at_work
from console.cli.terminal import fitted_table, out, say
from console.client import searching
from console.client.engine import Engine
from loopwright.domain.core.status import Status
from loopwright.domain.research.state import inquiry_of
from loopwright.domain.text.strings import harmless, shorten
from loopwright.store import runs
from loopwright.store.dossiers import read_dossiers


def list_runs(engine: Engine, wanted: searching.RunFilter, most: int, as_json: bool) -> None:
    found = searching.newest(engine, wanted, most + 1)
    if as_json:
        return terminal.data(list(map(as_data, found[:most])))
    out.print(run_table(found[:most]) if found else "No run matches." if wanted else "No runs yet.")
    return say("There are older ones. `--last` says how many to show.", "dim") if found[most:] else None


def as_data(run: runs.Published) -> dict[str, object]:
    return dict(run.status) | {"started_at": run.started_at}


def run_table(listed: list[runs.Published]) -> Table:
    rows = [
        (
            run.status.id,
            run.status.kind,
            f"{run.started_at.astimezone():%Y-%m-%d %H:%M}",
            _standing(run.status),
            run.status.cost,
            shorten(run.status.goal, 50),
        )
        for run in listed
    ]
    return fitted_table(["Id", "Kind", "Started", "State", "Cost", "Goal"], rows, spare=("Kind", "Started"))


def _standing(status: Status) -> str:
    detail = status.gates[0].kind if status.gates else "outage" if status.outages else status.doing
    return status.outcome or f"{status.state}: {shorten(detail, 40)}"


def show(engine: Engine, run_id: str, as_json: bool) -> None:
    (run,) = engine.reconciled([engine.published(run_id)])
    if not run.status.outcome and (outage := engine.outage()):
        say(outage, "yellow", terminal.err if as_json else out)
    if run.status.kind == "backlog" and not run.status.gates:
        backlogs.report(engine, run.status, as_json)
        return None
    agents = agents_at_work(engine, run)
    if as_json:
        return terminal.data(
            dict(run.status) | {"agents": agents} | engine.store.read_now(_findings, run.key)
        )
    say(run.status.goal)
    views.show_run(out, run.status)
    for agent in agents:
        say(agent)
    for gate in run.status.gates:
        views.show_gate(out, engine, run_id, gate)
        views.show_commands(out, run_id, gate)
    return None


def _findings(db: Connection, key: str) -> dict[str, object]:
    state = runs.state(db, key)
    if state.pruned or not ((inquiry := inquiry_of(state)) and inquiry.topics):
        return {}
    findings = (each for dossier in read_dossiers(db, inquiry).values() for each in dossier.findings)
    shown = {"id", "claim", "url", "quote", "formula", "inputs", "problem"}
    return {"findings": [each.model_dump(include=shown) | {"verified": each.verified} for each in findings]}


def gates(engine: Engine, as_json: bool) -> None:
    listed = engine.reconciled(engine.store.read_now(runs.recent, only_open=True))
    waiting = [(run.status.id, gate) for run in reversed(listed) for gate in run.status.gates]
    if as_json:
        return terminal.data([{"run": run_id} | dict(gate) for run_id, gate in waiting])
    paused = {run.status.id: " (the run is paused)" * run.status.paused for run in listed}
    lines = (
        f"{run_id} {gate.id}: {gate.headline} [{' | '.join(gate.choices)}]{paused[run_id]}"
        for run_id, gate in waiting
    )
    return print(harmless("\n".join(lines)) or "No gate is waiting.")
