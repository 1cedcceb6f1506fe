"""Finding Loopwright's schedules, and correcting those that an older version stored."""

import logging
from dataclasses import replace

from temporalio.client import (
    Client,
    ScheduleActionStartWorkflow,
    ScheduleCalendarSpec,
    ScheduleListDescription,
    ScheduleUpdate,
    ScheduleUpdateInput,
)
from temporalio.service import RPCError

from loopwright.domain.core.cron import temporal_lines

MARK = "loopwright"  # in the memo of our schedules, since a namespace may hold other people's

log = logging.getLogger(__name__)


async def our_schedules(client: Client) -> list[ScheduleListDescription]:
    return [each async for each in await client.list_schedules() if MARK in await each.memo()]


async def schedule_names(client: Client) -> list[str]:
    return sorted(each.id for each in await our_schedules(client))


async def correct_schedules(client: Client) -> None:
    try:
        for name in await schedule_names(client):
            await client.get_schedule_handle(name).update(_with_day_or_weekday)
    except RPCError as error:  # a worker need not have the right to manage schedules
        log.warning("The schedules could not be checked against cron's rules: %s", error.message)


async def _with_day_or_weekday(old: ScheduleUpdateInput) -> ScheduleUpdate | None:
    """Version 0.1 stored such a line as one calendar, which fires only when both match."""
    schedule = old.description.schedule
    if not (isinstance(schedule.action, ScheduleActionStartWorkflow) and len(schedule.spec.calendars) == 1):
        return None
    (calendar,), always = schedule.spec.calendars, ScheduleCalendarSpec()
    either = [
        replace(calendar, day_of_week=always.day_of_week),
        replace(calendar, day_of_month=always.day_of_month),
    ]
    match await old.description.data_converter.decode(schedule.action.args):
        case [{"schedule": str(line)}] if len(temporal_lines(line)) > 1:
            log.info("The schedule %s now fires on its day or its weekday.", old.description.id)
            return ScheduleUpdate(replace(schedule, spec=replace(schedule.spec, calendars=either)))
    return None
