"""Jobs that Temporal Schedules start."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple, cast
from uuid import uuid4

from pydantic import BaseModel
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionExecutionStartWorkflow,
    ScheduleActionStartWorkflow,
    ScheduleDescription,
    ScheduleHandle,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleState,
    ScheduleUpdate,
)
from temporalio.service import RPCError, RPCStatusCode

from activities.secrets.known import summary_of
from console.client import jobs, starting
from console.client.engine import TIMEOUT, Engine
from loopwright.domain.core.cron import in_words, temporal_lines
from loopwright.domain.core.errors import BadInput, suggest
from loopwright.domain.core.job import Job, Kind, parse_job
from loopwright.domain.core.status import Status
from loopwright.domain.text.markdown import plain
from loopwright.time_zones import zone
from worker.schedules import MARK, our_schedules, schedule_names
from worker.supervisor.processes import wait_until

# When the machine wakes, all missed times fire at once, and the last run may still be open. SKIP would then
# drop them all, and BUFFER_ONE would start two runs if it had closed. CANCEL_OTHER starts only the latest, so
# the catch-up window can be as long as any absence.
POLICY = SchedulePolicy(overlap=ScheduleOverlapPolicy.CANCEL_OTHER, catchup_window=timedelta(days=366))
AT_ONCE = 8  # requests to Temporal, which may be far away


class Summary(BaseModel):
    name: str
    kind: Kind
    schedule: str
    timezone: str
    paused: bool
    next_run: datetime | None
    last_run: str | None

    @property
    def in_words(self) -> str:
        return f"{in_words(self.schedule)}, {self.timezone} time"

    @property
    def next_in_words(self) -> str:
        if self.next_run:
            return f"{self.next_run:%a %Y-%m-%d %H:%M} {self.timezone}"
        return "none while it is paused" if self.paused else "none"


class Scheduled(NamedTuple):
    summary: Summary
    job: Job
    coming: list[datetime]  # in its own time zone, as if it were not paused

    @property
    def overlap_warning(self) -> str | None:
        minutes = self.job.limits.minutes
        if self.summary.kind == "backlog":  # it makes way by itself, and stops no job
            return None
        if any(later - sooner < timedelta(minutes=minutes) for sooner, later in pairwise(self.coming)):
            return f"A run may take {minutes:g} minutes, but is stopped when the next one is due."
        return None


class Added(NamedTuple):
    scheduled: Scheduled
    is_new: bool


class NameTaken(BadInput):
    """By a schedule with another job."""


class NoSuchSchedule(BadInput):
    pass


def add(engine: Engine, request: jobs.JobRequest, default_name: str, *, replaces: bool = True) -> Added:
    kind, job = request
    name, timezone = job.name or default_name, zone(job.timezone).key
    resolved = {"name": name, "schedule": job.schedule, "timezone": timezone}
    job = parse_job(kind, [job.model_dump(mode="json", exclude_unset=True) | resolved])
    admitted = starting.admit(engine, jobs.JobRequest(kind, job))
    if not replaces and (old := engine.call(_find(engine.client, name))):
        if _stored(engine, old) != (kind, admitted):
            raise NameTaken(f"There is already a schedule `{name}`, with another job or other times.")
        return Added(_scheduled(engine, old), is_new=False)
    action = ScheduleActionStartWorkflow(
        kind.title(),
        admitted,
        id=name,  # Temporal appends the time
        task_queue=engine.settings.temporal.task_queue,
        static_summary=plain(summary_of(engine.settings, job)),
    )
    schedule = Schedule(
        action, ScheduleSpec(cron_expressions=temporal_lines(job.schedule), time_zone_name=timezone), POLICY
    )
    engine.call(_rehearse(engine.client, schedule, job.schedule))
    is_new = engine.call(_save(engine.client, name, schedule))
    wait_until(lambda: name in engine.call(schedule_names(engine.client)), 5)  # the list lags
    return Added(describe(engine, name), is_new)


def describe(engine: Engine, name: str) -> Scheduled:
    return _scheduled(engine, _require(engine, name))


def list_all(engine: Engine) -> list[Summary]:
    return _summaries(engine, engine.call(schedule_names(engine.client)))


def due_next(engine: Engine, most: int) -> list[Summary]:
    """Temporal's list has their times, so only the chosen ones are asked about."""
    due = sorted(
        (each.info.next_action_times[0], each.id)
        for each in engine.call(our_schedules(engine.client))
        if each.info and each.info.next_action_times and each.schedule and not each.schedule.state.paused
    )
    return [each for each in _summaries(engine, [name for _, name in due[:most]]) if each.next_run]


def _summaries(engine: Engine, names: list[str]) -> list[Summary]:
    client = engine.client
    with ThreadPoolExecutor(AT_ONCE) as threads:
        found = threads.map(lambda name: engine.call(_find(client, name)), names)
        return [_summary(engine, each) for each in found if each]


def pause(engine: Engine, name: str) -> None:
    engine.call(_handle(engine, name).pause())


def resume(engine: Engine, name: str) -> Summary:
    engine.call(_handle(engine, name).unpause())
    return _summary(engine, _require(engine, name))


def remove(engine: Engine, name: str) -> None:
    engine.call(_handle(engine, name).delete())


def trigger(engine: Engine, name: str) -> Status:
    handle = _handle(engine, name)
    before = engine.call(handle.describe())
    if before.info.running_actions:
        raise BadInput(f"Run `{_last_run(before)}` is still open. Let it end, or cancel it.")
    engine.call(handle.trigger(overlap=ScheduleOverlapPolicy.SKIP))  # nobody asked to stop a run
    wait_until(
        lambda: engine.call(handle.describe()).info.num_actions > before.info.num_actions,
        TIMEOUT.total_seconds(),
    )
    run_id = _last_run(engine.call(handle.describe()))
    if not run_id or run_id == _last_run(before):
        raise BadInput(f"Temporal has started no run of `{name}`. Try `loopwright doctor`.")
    starting.await_beginning(engine, run_id)
    return engine.published(run_id).status


async def _rehearse(client: Client, schedule: Schedule, line: str) -> None:
    """Refuses a line that is not valid, or never fires.

    Only Temporal can say how it reads a cron line, so a paused copy of the schedule is created, described and
    deleted.
    """
    advice = "Give `schedule` a minute, hour, day, month and weekday, such as `0 9 * * MON`."
    try:
        copy = await client.create_schedule(
            f"{MARK}-rehearsal-{uuid4()}", replace(schedule, state=ScheduleState(paused=True))
        )
    except RPCError as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT:
            raise
        raise BadInput(f"The cron line `{line}` is not valid ({error.message}). {advice}") from None
    try:
        if not (await copy.describe()).info.next_action_times:
            raise BadInput(f"The cron line `{line}` names no time that will ever come. {advice}")
    finally:
        await copy.delete()


async def _save(client: Client, name: str, schedule: Schedule) -> bool:
    """Whether it is new. One that is updated stays paused if it was."""
    if not await _find(client, name):
        await client.create_schedule(name, schedule, memo={MARK: True})
        return True
    await client.get_schedule_handle(name).update(
        lambda old: ScheduleUpdate(replace(schedule, state=old.description.schedule.state))
    )
    return False


async def _find(client: Client, name: str) -> ScheduleDescription | None:
    try:
        found = await client.get_schedule_handle(name).describe()
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise
    if MARK not in await found.memo():
        raise BadInput(f"The schedule `{name}` is not Loopwright's, so it is left alone. Use another `name`.")
    return found


def _require(engine: Engine, name: str) -> ScheduleDescription:
    if found := engine.call(_find(engine.client, name)):
        return found
    names = engine.call(schedule_names(engine.client))
    hint = suggest(name, names) if names else "`loopwright schedule add JOB` makes one"
    raise NoSuchSchedule(f"There is no schedule `{name}` ({hint})")


def _handle(engine: Engine, name: str) -> ScheduleHandle:
    engine.wake()
    return engine.client.get_schedule_handle(_require(engine, name).id)


def _stored(engine: Engine, found: ScheduleDescription) -> tuple[Kind, jobs.Fields]:
    action = found.schedule.action
    assert isinstance(action, ScheduleActionStartWorkflow)
    (job,) = engine.call(found.data_converter.decode(action.args))
    return cast(Kind, action.workflow.lower()), job


def _scheduled(engine: Engine, found: ScheduleDescription) -> Scheduled:
    kind, fields = _stored(engine, found)
    job = parse_job(kind, [fields])
    coming = [time.astimezone(zone(job.timezone)) for time in found.info.next_action_times]
    return Scheduled(_summary(engine, found), job, coming)


def _summary(engine: Engine, found: ScheduleDescription) -> Summary:
    kind, job = _stored(engine, found)  # Temporal keeps no cron line as written
    paused = found.schedule.state.paused
    coming = (time.astimezone(zone(job["timezone"])) for time in found.info.next_action_times)
    return Summary(
        name=found.id,
        kind=kind,
        schedule=job["schedule"],
        timezone=job["timezone"],
        paused=paused,
        next_run=None if paused else next(coming, None),
        last_run=_last_run(found),
    )


def _last_run(found: ScheduleDescription) -> str | None:
    match found.info.recent_actions:
        case [*_, last] if isinstance(last.action, ScheduleActionExecutionStartWorkflow):
            return last.action.workflow_id
    return None
