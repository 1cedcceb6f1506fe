"""What a person can do to a run. Each returns once the store shows that the run has acted on it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from console.client import holding
from console.client.engine import TIMEOUT, Engine
from console.client.starting import begin, start_workflow
from loopwright.domain.core.activity_types import RESUME
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.status import Status
from loopwright.domain.core.steering import IgnoredSignal
from loopwright.domain.forges.pull_requests import UNFOLLOWED, PullRequest
from loopwright.domain.gates.gate import Answer
from loopwright.domain.proof import follow_ups
from loopwright.domain.text.strings import shorten
from loopwright.store import backlogs, runs
from worker.supervisor import processes

if TYPE_CHECKING:
    from temporalio.client import WorkflowHandle


def answer(engine: Engine, run_id: str, signal: str, *, gate: str, **details: object) -> str | None:
    """Sends `approve` or `reject`. Returns why the answer was not taken, if it was not."""
    if ended := engine.ending(run_id):
        return ended
    payload = {"gate": gate} | {name: value for name, value in details.items() if value is not None}
    key = engine.published(run_id).key
    ignored = _signal(
        engine, run_id, signal, payload, until=lambda _: engine.store.read_now(runs.has_answer, key, gate)
    )
    return ignored.reason if ignored else None


def answered(engine: Engine, run_id: str, gate: str) -> Answer:
    """An answer that the run has taken."""
    return engine.store.read_now(runs.state, engine.published(run_id).key).shown().answers[gate]


def steer(engine: Engine, run_id: str, text: str) -> str:
    """Returns who will read it, and when."""
    if ignored := _signal(engine, run_id, "steer", text):
        raise BadInput(f"Not taken: {ignored.reason}.")
    return engine.published(run_id).status.steering_note


def replace_model(engine: Engine, run_id: str, model: str) -> None:
    """For a run that is waiting out an outage."""
    if ignored := _signal(engine, run_id, "resume", {"model": model}):
        raise BadInput(str(ignored))


def pause(engine: Engine, run_id: str) -> None:
    if backlog := _ended_backlog(engine, run_id):
        holding.hold_jobs(engine, backlog, partial(pause, engine))
    else:
        _signal(engine, run_id, "pause", until=lambda status: status.paused)


def cancel(engine: Engine, run_id: str) -> Status:
    status = engine.published(run_id).status
    if backlog := _ended_backlog(engine, run_id):
        holding.hold_jobs(engine, backlog, partial(_stop, engine))
    elif status.outcome and (pull := _unmerged(status)) and pull.state == "open" and pull.news != UNFOLLOWED:
        engine.wake()
        engine.call(engine.client.get_workflow_handle(pull.follower).cancel())
        _await(engine, run_id, lambda now: not (each := _unmerged(now)) or each.news == UNFOLLOWED)
    else:
        _stop(engine, run_id)
        engine.call(engine.store.write(backlogs.leave_stopped, run_id))
    return engine.published(run_id).status


def resume(engine: Engine, run_id: str) -> None:
    engine.published(run_id)
    engine.wake()
    (run,) = engine.reconciled([engine.published(run_id)])
    if run.status.outcome and (pull := _unmerged(run.status)):
        _follow_again(engine, run_id, pull)
    elif _has_reported(run.status) and holding.release_jobs(engine, run, partial(resume, engine)):
        return
    elif run.status.outcome:
        engine.wake(refresh=True)
        engine.await_closing(run_id, or_until=lambda: not engine.published(run_id).status.outcome)
        begin(engine, run.status.kind, run_id, RESUME, shorten(run.status.goal, 90))
    elif run.status.paused:
        _signal(engine, run_id, "resume", until=lambda status: not status.paused)
    else:
        raise BadInput(f"Run `{run_id}` is not paused or stopped. {run.status.headline}")


def _follow_again(engine: Engine, run_id: str, pull: PullRequest) -> None:
    if pull.news == UNFOLLOWED:
        engine.await_closing(pull.follower)
    if not start_workflow(engine, "PullRequest", pull.follower, {"url": pull.url}, pull.url):
        advice = follow_ups.how_to_build_on(engine.published(run_id).status)
        raise BadInput(f"Run `{run_id}` has ended, and its pull request is being followed.{advice}")


def _stop(engine: Engine, run_id: str) -> None:
    engine.call(_open(engine, run_id).cancel())
    _await(engine, run_id, lambda status: status.outcome is not None)


def _ended_backlog(engine: Engine, run_id: str) -> runs.Published | None:
    run = engine.published(run_id)
    return run if run.status.kind == "backlog" and engine.ending(run_id) else None


def _signal(
    engine: Engine,
    run_id: str,
    name: str,
    *arguments: object,
    until: Callable[[Status], bool] = lambda _: True,
) -> IgnoredSignal | None:
    """Returns why the workflow ignored it, if it did; else waits for the store to show its effect."""
    handle = _open(engine, run_id)
    with engine.turn_at(run_id):  # or one thread would take another's refusal for its own
        before = _status(engine, run_id)
        engine.call(handle.signal(name, args=arguments))
        fresh = [
            each for each in _status(engine, run_id).ignored_signals if each not in before.ignored_signals
        ]
    if ignored := next((each for each in fresh if each.name == name), None):
        return ignored
    _await(engine, run_id, until)
    return None


def _status(engine: Engine, run_id: str) -> Status:
    """Straight from the workflow, which has handled every signal sent before."""
    handle = engine.client.get_workflow_handle(run_id)
    return Status.model_validate(engine.call(handle.query("status", rpc_timeout=TIMEOUT)))


def _open(engine: Engine, run_id: str) -> "WorkflowHandle[Any, Any]":
    if ended := engine.ending(run_id):
        advice = follow_ups.how_to_build_on(engine.published(run_id).status)
        raise BadInput(ended + advice)
    engine.wake()
    return engine.client.get_workflow_handle(run_id)


def _await(engine: Engine, run_id: str, condition: Callable[[Status], bool]) -> None:
    if not processes.wait_until(lambda: condition(engine.published(run_id).status), TIMEOUT.total_seconds()):
        raise BadInput(f"It was sent, but run `{run_id}` has not yet acted on it. Try `loopwright doctor`.")


def _unmerged(status: Status) -> PullRequest | None:
    """For such a run, `cancel` and `resume` stop and start the following of its pull request."""
    pull = status.delivery.pull_request if status.delivery else None
    return pull if pull and pull.state != "merged" else None


def _has_reported(status: Status) -> bool:
    """Such a backlog cannot be resumed itself, but the jobs that it has held since can."""
    return status.kind == "backlog" and status.outcome in ("accepted", "partial")
