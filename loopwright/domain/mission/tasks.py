"""The loops that a mission runs: one for each part, repairs, and one that proves the whole."""

from loopwright.domain.core.job import GOAL, Criterion, JobCriterion
from loopwright.domain.core.state import RunState
from loopwright.domain.mission.plan import REPAIR, WHOLE, Plan, Task, whole_task
from loopwright.domain.mission.routing import is_always_verified, light_maker
from loopwright.domain.mission.scopes import can_reach
from loopwright.domain.mission.state import MissionState
from loopwright.domain.proof.rounds import Progress, Results, Snapshot, Work
from loopwright.domain.proof.state import LoopState, tasks_of
from loopwright.domain.text.strings import listing

MOST_GUARDED_TASKS = 3


def whole_of(run: MissionState, plan: Plan, diffstat: str) -> Progress:
    base = run.origin.snapshot
    if len(plan.tasks) == 1:  # the one task is the whole, and is proved once
        (only,) = plan.tasks
        task = only.model_copy(update={"id": WHOLE})
        return Progress.start(task, [*run.job.criteria, *only.criteria], base)
    waived = {each.id for task in run.overridden for each in task.unproven()}
    # A read-only task's criteria are about its report and the work as it was then; neither is here.
    owed = [each for task in plan.tasks if not task.read_only for each in task.criteria]
    criteria = [each for each in owed if each.id not in waived]
    whole = Progress.start(whole_task(plan.tasks), [*run.job.criteria, *criteria], base)
    whole.inherited = [
        each
        for part in run.tasks.values()
        if part.outcome == "passed" and not (part.task.read_only or part.repaired_by)
        for each in part.reproductions
    ]
    # Its first round measures what the tasks made. A maker is called only if that fails.
    whole.latest.work = Work(
        snapshot=run.head, diffstat=diffstat, summary="The tasks are done. Checking them as a whole."
    )
    return whole


def light_whole_of(run: MissionState) -> Progress:
    """The single task of a light route.

    It takes the plan's checks and background, but none of its permissions, since nobody approved the plan.
    """
    assert run.plan and run.route
    outline = [f"{task.goal} {task.background}".strip() for task in run.plan.tasks]
    tools = whole_task(run.plan.tasks).model_dump(include={"browser", "desktop", "applications"})
    task = whole_task().model_copy(update={"background": "\n".join(outline), **tools})
    whole = Progress.start(task, [*run.job.criteria, *light_criteria(run.plan)], run.origin.snapshot)
    whole.is_verified, whole.role = is_always_verified(run.plan), light_maker(run.plan, run.route)
    return whole


def light_criteria(plan: Plan) -> list[Criterion]:
    """Those of the plan that something on a light route can decide."""
    planned = [each for part in plan.tasks if not part.read_only for each in part.criteria]
    return [each for each in planned if each.check or each.human or is_always_verified(plan)]


def part_of(run: MissionState, task: Task) -> Progress:
    """Starts one task of the plan. Besides meeting its criteria, it must keep its guards passing."""
    reports = [
        f"The verified report of task {name}:\n{done.work.summary}"
        for name in task.depends_on
        if (done := run.tasks[name]).task.read_only and done.work and done.outcome == "passed"
    ]
    task = task.model_copy(update={"background": "\n\n".join([task.background, *reports]).strip()})
    progress = Progress.start(task, task.criteria, run.head)
    progress.guards = [] if task.read_only else _guards(run, task)
    return progress


def _guards(run: MissionState, task: Task) -> list[JobCriterion]:
    """The person's checks that pass, and those of the latest few merged tasks that this one can reach.

    They only find a regression early. Every check runs again on the whole, and running them all for every
    task would cost the square of the number of tasks.
    """
    reached = [run.tasks[name] for name in run.merged if can_reach(task, run.tasks[name].task)]
    guarded = [done for done in reached if any(each.check for each in done.criteria)][-MOST_GUARDED_TASKS:]
    measured = [(run.job.criteria, run.first_results or {})]
    measured += [(done.criteria, done.latest.results) for done in guarded]
    passing = {
        each.check: each.model_copy(update={"human": False})
        for criteria, results in measured
        for each in criteria
        if each.check and each.id in results and results[each.id].passed
    }
    own = {each.check for each in task.criteria}
    return [each for check, each in passing.items() if check not in own]


def repair_of(run: MissionState, progress: Progress, merged: Snapshot, conflicts: list[str]) -> Progress:
    goal = (
        f"This task's work passed, but conflicts with other work in: {listing(conflicts, 50)}. "
        "Text files hold both sides between git's conflict markers. A file that one side deleted or moved "
        "holds the side that changed it. Other files hold only the other work's side. "
        "Resolve the conflicts so that both sides keep their intent, and this task's goal is still met."
    )
    task = progress.task.model_copy(
        update={
            "id": f"{progress.task.id[:45]}{REPAIR}{len(run.tasks)}",
            "background": f"{goal}\n\n{progress.task.background}",
        }
    )
    repair = part_of(run, task.model_copy(update={"depends_on": []}))
    repair.seed, repair.role = merged, progress.role
    repair.inherited = progress.reproductions if progress.outcome == "passed" else []
    return repair


def already_judged(run: LoopState, progress: Progress) -> Results:
    """The verdicts that the whole can take over: those of a task that passed on the very same snapshot."""
    if progress.task.id != WHOLE or progress.latest.number > 1:
        return {}
    owed = {each.id for each in progress.criteria} - {GOAL}
    return {
        criterion: verdict
        for part in run.tasks.values()
        if part.outcome == "passed" and part.head == progress.head and part.latest.review
        for criterion, verdict in part.latest.review.verdicts.items()
        if criterion in owed
    }


def proved_on(run: RunState, progress: Progress) -> dict[Snapshot, list[str]]:
    """For the whole: each task's work, with the checks that passed on it and that no next task took up.

    The whole's baseline lacks the tests that tasks added, so this is what keeps later work from undoing them.
    """
    if progress.task.id != WHOLE:
        return {}
    parts = [
        part
        for name, part in tasks_of(run).items()
        if name != WHOLE and part.outcome == "passed" and not (part.task.read_only or part.repaired_by)
    ]
    taken_up = {(part.base, each.check) for part in parts for each in part.measured if part.head != part.base}
    proved: dict[Snapshot, list[str]] = {}
    for part in parts:
        for each in part.measured:
            if each.check and (part.head, each.check) not in taken_up:
                proved.setdefault(part.head, []).append(each.id)
    return proved


def first_base(run: RunState) -> Snapshot | None:
    """What the tasks built on. `update` moves only the whole to a newer base."""
    return next((part.base for name, part in tasks_of(run).items() if name != WHOLE), None)


def parts_in(run: LoopState, progress: Progress) -> list[tuple[Snapshot, Snapshot]]:
    """The base and the work of each audited task that this one takes over: all, or the one it repairs."""
    return [
        (part.base, part.head)
        for name, part in run.tasks.items()
        if name != WHOLE and progress.task.id in (WHOLE, part.repaired_by)
        if part.outcome and part.latest.breaches is not None and not part.task.read_only
    ]
