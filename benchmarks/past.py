"""Filling the store with past runs: copies of a real one, each with a job of its own."""

from sqlalchemy import Connection, insert, select

from loopwright.store import tables

CALLS = 20


def copy(db: Connection, key: str, name: str, count: int) -> None:
    run, shown, account, call = (
        db.execute(select(table).where(column == key)).first()._asdict()
        for table in (tables.runs, tables.publications, tables.accounts, tables.ledger)
        for column in [table.c.get("run", tables.runs.c.key)]
    )
    parts = db.execute(select(tables.state_parts).where(tables.state_parts.c.run == key)).mappings().all()
    for number in range(count):
        new, started_at = f"{name}-{number}", run["started_at"] - number * 86_400 * 80 / count
        renamed = {
            part: shown[part].replace(run["id"], new).replace(key, new)
            for part in ("status", "charter", "state")
        }
        db.execute(insert(tables.runs), run | {"key": new, "id": new, "started_at": started_at})
        db.execute(insert(tables.publications), shown | renamed | {"run": new})
        db.execute(insert(tables.state_parts), [{**part, "run": new} for part in parts])
        db.execute(insert(tables.accounts), account | {"run": new, "identity": new})
        db.execute(insert(tables.ledger), [call | {"id": f"{new}/{n}", "run": new} for n in range(CALLS)])
