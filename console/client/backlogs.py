"""A backlog's results as they stand now, and approving several of them together."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from console.client import steering
from console.client.engine import Engine
from loopwright.domain.backlog.results import JobResult, Results
from loopwright.domain.core.errors import BadInput
from loopwright.store import backlogs

AT_ONCE = 8


class Approval(NamedTuple):
    gate: str
    run: str | None
    refusal: str | None  # None if it was taken


def results(engine: Engine, backlog_id: str) -> Results:
    return engine.store.read_now(backlogs.results, engine.published(backlog_id).key, engine.reconciled)


def approve_together(
    engine: Engine, backlog_id: str, gates: Sequence[str], choice: str, by: str | None
) -> list[Approval]:
    """Each is an answer to the very gate that was shown, so work that has changed since is not taken."""
    waiting: dict[str, list[JobResult]] = {}
    for job in results(engine, backlog_id).jobs:
        for each in job.gates:
            waiting.setdefault(each.id, []).append(job)

    def approve(gate: str) -> Approval:
        match waiting.get(gate, []):
            case []:
                return Approval(gate, None, "no job of this backlog waits there now. Look at it again")
            case [JobResult(group="ready", id=str(run_id))]:
                try:
                    return Approval(
                        gate,
                        run_id,
                        steering.answer(engine, run_id, "approve", gate=gate, choice=choice, by=by),
                    )
                except BadInput as error:
                    return Approval(gate, run_id, str(error))
            case [job]:
                return Approval(
                    gate, job.id, "only proven results are approved together. Answer it by itself"
                )
        return Approval(gate, None, "two jobs wait at a gate of that id. Answer each by itself")

    with ThreadPoolExecutor(AT_ONCE) as threads:
        return list(threads.map(approve, dict.fromkeys(gates)))
