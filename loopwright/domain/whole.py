"""A mission ends by proving its work as a whole, since a later task can break an earlier one's."""

from loopwright.domain.plan import WHOLE, Plan, whole_task
from loopwright.domain.rounds import Progress, Work
from loopwright.domain.state import RunState


def whole_of(run: RunState, plan: Plan, diffstat: str) -> Progress:
    base = run.origin.snapshot
    if len(plan.tasks) == 1:  # the one task is the whole, and is proved once
        (only,) = plan.tasks
        task = only.model_copy(update={"id": WHOLE, "background": f"{only.goal}\n{only.background}".strip()})
        return Progress.start(task, [*run.job.criteria, *only.criteria], base)
    waived = {
        each.id for task in run.tasks.values() if task.outcome == "overridden" for each in task.unproven()
    }
    criteria = [each for each in plan.criteria if each.id not in waived]
    whole = Progress.start(whole_task(plan.tasks), [*run.job.criteria, *criteria], base)
    # Its first round measures what the tasks made. A maker is called only if that fails.
    whole.latest.work = Work(
        snapshot=run.head, diffstat=diffstat, summary="The tasks are done. Checking them as a whole."
    )
    return whole
