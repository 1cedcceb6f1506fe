"""A plan that is handed in as its changes to the one before. The descriptions here are read by the model."""

from typing import Self

from pydantic import Field, model_validator

from loopwright.domain.core.job import Name, require_distinct
from loopwright.domain.mission.plan import Plan, Sharpened, Task
from loopwright.domain.text.strings import listing


class TaskChanges(Task):
    goal: str = Field("", description=Task.model_fields["goal"].description)


class PlanChanges(Plan):
    """The first plan is a change to nothing, so it must give all that a plan needs."""

    summary: str = Field("", description=Plan.model_fields["summary"].description)
    tasks: list[TaskChanges] = Field(default_factory=list, max_length=50)  # type: ignore[assignment]
    drop_tasks: list[Name] = Field(default_factory=list)
    take_criteria: list[Name] = Field(default_factory=list, description="Task ids.")

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        """The other rules hold for the plan that results."""
        require_distinct("task", [task.id for task in self.tasks])
        return self

    def applied_to(self, last: Plan | None, proposed: Sharpened | None) -> Plan:
        before = last.model_dump(exclude={"revisions"}) if last else {}
        tasks = {task["id"]: task for task in before.get("tasks", ())}
        offered = proposed.model_dump()["criteria"] if proposed else {}
        if strays := set(self.drop_tasks) - tasks.keys():
            raise ValueError(f"`drop_tasks` names what the last plan does not have: {listing(strays)}.")
        if strays := set(self.take_criteria) - (offered.keys() & tasks.keys()):
            raise ValueError(f"`take_criteria` names tasks with no proposed criteria: {listing(strays)}.")
        for name in self.take_criteria:
            tasks[name]["criteria"] = offered[name]
        tasks = {name: task for name, task in tasks.items() if name not in self.drop_tasks}
        for task in self.tasks:
            tasks[task.id] = tasks.get(task.id, {}) | task.model_dump(exclude_unset=True)
        changes = self.model_dump(exclude_unset=True, include=set(Plan.model_fields))
        changes |= {} if last else {"revisions": []}  # or the person would be told of a revision
        return Plan.model_validate(before | changes | {"tasks": list(tasks.values())})
