"""Writing documents to a run's folder. The worker does so at checkpoints, and the console after feedback."""

import re
from pathlib import Path

from sqlalchemy import Connection

from activities.documents.rendering import fill
from activities.documents.run_documents import render, render_adoption, render_log
from loopwright.domain.core.state import RunState
from loopwright.domain.core.status import Status
from loopwright.files import write_whole
from loopwright.store import backlogs, job_costs, ledger, runs

PLAN = "PLAN.md"
VERSIONED = (PLAN, "RESEARCH.md")  # the log only grows, and the report holds every round
_ROUNDS = re.compile(r"\n## Rounds\n\n(?:\|.*\n)*")  # the table in PLAN.md, which grows with every round


def plan_and_report(db: Connection, state: RunState) -> dict[str, str]:
    if state.kind == "backlog":
        return {"REPORT.md": backlog_report(db, state.key, Status.of(state))}
    files = render(state, ledger.statement(db, state.key))
    if PLAN in files:
        files[PLAN] += f"\n{adoption_record(db, state)}"
    return files


def backlog_report(db: Connection, key: str, status: Status) -> str:
    return fill("backlog.md", status=status, results=backlogs.results(db, key))


def adoption_record(db: Connection, state: RunState) -> str:
    return render_adoption(job_costs.adoption(db, state.shown()))


def rewrite_plan(db: Connection, state: RunState) -> None:
    if plan := plan_and_report(db, state).get(PLAN):
        runs.put_documents(db, state.key, {"plan": plan})
        write_document(Path(state.folder), PLAN, plan)


def rewrite_log(db: Connection, key: str, folder: Path) -> None:
    log = render_log(runs.state(db, key), runs.history(db, key))
    runs.put_documents(db, key, {"log": log})
    write_document(folder, "LOG.md", log)


def write_document(folder: Path, path: str, text: str) -> None:
    file = folder / path
    if not file.exists() or file.read_bytes() != text.encode():
        if path in VERSIONED:
            _keep_version(file, text)
        write_whole(file, text)


def _keep_version(file: Path, text: str) -> None:
    """Saves the text as the next numbered file in `versions/`, or as the last if only its rounds are new."""
    versions = file.parent / "versions"
    number = len(list(versions.glob(f"{file.stem}.*.md")))
    last = versions / f"{file.stem}.{number:03}.md"
    if last.exists() and _ROUNDS.sub("", last.read_text("utf-8", "replace")) == _ROUNDS.sub("", text):
        write_whole(last, text)
    else:
        write_whole(versions / f"{file.stem}.{number + 1:03}.md", text)
