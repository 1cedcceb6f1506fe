"""Starting a run, and waiting until it has begun.

The worker's code and Temporal's are imported when they are needed, so that commands that only look are quick.
"""

import os
import secrets
from typing import TYPE_CHECKING, Any

from console.client.engine import Engine
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import NEEDED_ROLES, BacklogJob, Kind
from loopwright.domain.core.status import Status
from loopwright.domain.proof import follow_ups
from loopwright.domain.text.markdown import plain
from loopwright.store import runs

if TYPE_CHECKING:
    from console.client.jobs import Fields, JobRequest


def inherited_job(engine: Engine, run_id: str) -> "Fields":
    """For a run that builds on this one."""
    return follow_ups.inherited_job(engine.store.read_now(runs.state, engine.published(run_id).key))


def start(engine: Engine, order: "JobRequest", run_id: str | None) -> Status:
    from activities.secrets.known import summary_of

    kind, job = order
    run_id = f"{kind}-{secrets.token_hex(3)}" if run_id is None else run_id
    if not (run_id.strip() and run_id.isprintable() and len(run_id) <= 200):
        raise BadInput("`--id` must be printable text of up to 200 characters.")
    if engine.store.read_now(runs.find, run_id):
        raise BadInput(f"There is already a run `{run_id}`. Choose another `--id`, or `resume` that one.")
    begin(engine, kind, run_id, admit(engine, order), summary_of(engine.settings, job))
    return engine.published(run_id).status


def admit(engine: Engine, order: "JobRequest") -> "Fields":
    """Checks that the job can run, brings up what runs it, and returns the workflow's input."""
    from activities.models.roster import NoModel, require_usable, roster_for
    from activities.programs.finding import offer
    from activities.workspace.origin import require_inputs
    from console.client.jobs import require_own_words
    from loopwright.domain.backlog.listing import listed_jobs

    kind, job = order
    listed = [each.job for each in listed_jobs(job)] if isinstance(job, BacklogJob) else []
    require_own_words(job, *listed)
    require_inputs(job, *listed)
    if engine.runs_the_worker:
        try:
            roster = roster_for(engine.settings, kind, job)
        except NoModel as error:
            raise BadInput(f"{error}{offer(engine.settings)}") from None
        require_usable(engine.settings, {role: roster[role] for role in NEEDED_ROLES[kind]})
        engine.wake(refresh=True)
        # The checks should find the tools that the person's own shell finds.
        job = job.model_copy(
            update={"path": job.path or [each for each in os.get_exec_path() if each.startswith("/")]}
        )
    return job.model_dump(mode="json", exclude_unset=True)


def begin(engine: Engine, kind: Kind, run_id: str, argument: object, summary: str) -> None:
    before = engine.store.read_now(runs.find, run_id)
    if not start_workflow(engine, kind.title(), run_id, argument, summary):
        advice = "" if before else " Choose another `--id`."
        raise BadInput(f"A workflow `{run_id}` is already running.{advice}")
    await_beginning(engine, run_id, before)


def start_workflow(engine: Engine, workflow: str, workflow_id: str, argument: object, summary: str) -> bool:
    """False if one of that id is running."""
    from temporalio.exceptions import WorkflowAlreadyStartedError

    queue = engine.settings.temporal.task_queue
    try:
        engine.call(
            engine.client.start_workflow(
                workflow, argument, id=workflow_id, task_queue=queue, static_summary=plain(summary)
            )
        )
    except WorkflowAlreadyStartedError:
        return False
    return True


def await_beginning(engine: Engine, run_id: str, before: runs.Published | None = None) -> None:
    """Returns once the run has published itself. Raises BadInput if it refuses its input."""
    from temporalio.client import WorkflowFailureError

    def has_begun() -> bool:
        now = engine.store.read_now(runs.find, run_id)
        return now is not None and (before is None or _as_saved(now) != _as_saved(before))

    if not engine.await_closing(run_id, or_until=has_begun):
        raise BadInput(
            f"Run `{run_id}` is queued, but no worker with this store has taken it. Try `loopwright up`."
        )
    if not has_begun():
        try:
            engine.call(engine.client.get_workflow_handle(run_id).result())
        except WorkflowFailureError as error:
            raise BadInput(getattr(error.cause, "message", str(error))) from None


def _as_saved(run: runs.Published) -> dict[str, Any]:
    """Without the figures that move between checkpoints, as they do when a cancelled call's bill comes."""
    return run.status.model_dump(exclude={"cost_usd", "unconfirmed_usd", "minutes"})
