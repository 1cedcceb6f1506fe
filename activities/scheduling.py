"""What a scheduled run needs to know of its schedule."""

from temporalio import activity
from temporalio.service import RPCError, RPCStatusCode

from activities.registry import implements
from activities.site import Resources
from loopwright.domain.contracts import NEXT_RUN, Named, NextRun


@implements(NEXT_RUN)
async def next_run(resources: Resources, schedule: Named) -> NextRun:
    try:
        description = await activity.client().get_schedule_handle(schedule.id).describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return NextRun(at=None)
    return NextRun(at=next(iter(description.info.next_action_times), None))
