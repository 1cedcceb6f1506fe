"""What the commander submits. The descriptions here are read by the model."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, model_validator

from loopwright.domain.job import Criterion, Line, Name, Strict, require_distinct, require_distinct_criteria
from loopwright.domain.models import Tier

# The task that answers for the person's goal as a whole. A loop job has no other.
WHOLE = "whole"


class Task(Strict):
    """The contract that one maker works from, and that the verifier holds it to."""

    id: Name
    goal: Line = Field(description="The one thing to achieve, complete enough for someone new to the job.")
    background: str = Field("", description="Facts the maker needs: files, causes, decisions already made.")
    tier: Tier = Field("deep", description="Which maker does it.")
    depends_on: list[Name] = Field(default_factory=list, description="Ids of tasks that must pass first.")
    writes: list[Line] = Field(
        default_factory=list, description="Gitignore-style patterns it may change, tests too. Empty: any."
    )
    deletes: list[Line] = Field(default_factory=list, description="Patterns of files that it may delete.")
    changes_tests: list[Line] = Field(
        default_factory=list,
        description="Patterns of existing tests or runner configuration that it must rewrite or move. "
        "Adding tests needs no entry.",
    )
    prohibitions: list[Line] = Field(default_factory=list, description="What it must not do.")
    browser: bool = Field(False, description="Its maker and verifier get a web browser.")
    records: list[Line] = Field(
        default_factory=list, description="The records on outside sites, and their fields, that may change."
    )
    criteria: list[Criterion] = Field(default_factory=list, max_length=20)


class Plan(Strict):
    summary: Line = Field(description="The approach and the expected result, for the person who approves.")
    facts: list[Line] = Field(default_factory=list, description="What you observed, each with its file.")
    tasks: list[Task] = Field(min_length=1, max_length=50)
    questions: list[Line] = Field(
        default_factory=list, max_length=20, description="Plan v0: open questions for the repository."
    )
    web_questions: list[Line] = Field(
        default_factory=list, max_length=20, description="Plan v0: for the open web. Nothing confidential."
    )
    revisions: list[Line] = Field(default_factory=list, description="What changed since the last plan; why.")
    risks: list[Line] = Field(default_factory=list, description="What may go wrong or is still unknown.")

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        ids = [task.id for task in self.tasks]
        if WHOLE in ids:
            raise ValueError(f"the task id `{WHOLE}` is reserved; choose another")
        require_distinct("task", ids)
        require_distinct_criteria(self.criteria)
        if unknown := sorted({name for task in self.tasks for name in task.depends_on} - set(ids)):
            raise ValueError(f"`depends_on` names `{unknown[0]}`, which is not a task")
        in_order(self.tasks)
        return self

    def without_permissions(self) -> Self:
        """A plan that no person approved cannot let its makers rewrite tests."""
        tasks = [task.model_copy(update={"changes_tests": []}) for task in self.tasks]
        return self.model_copy(update={"tasks": tasks})

    @property
    def criteria(self) -> list[Criterion]:
        return [criterion for task in self.tasks for criterion in task.criteria]


class Sharpened(Strict):
    """Acceptance criteria, rewritten so that a machine can decide them."""

    criteria: dict[Name, list[Criterion]] = Field(max_length=50, description="By task id.")


def in_order(tasks: Sequence[Task]) -> list[Task]:
    by_id = {task.id: task for task in tasks}
    try:
        order = TopologicalSorter({task.id: task.depends_on for task in tasks}).static_order()
        return [by_id[name] for name in order]
    except CycleError as error:
        raise ValueError(f"tasks depend on each other in a circle: {' → '.join(error.args[1])}") from None


def whole_task(parts: Sequence[Task] = ()) -> Task:
    """The person's goal as one task, allowed whatever its parts were allowed."""
    all_scoped = all(part.writes for part in parts)
    return Task(
        id=WHOLE,
        goal="Achieve the person's goal in full.",
        background="\n".join(f"Part of the plan: {part.goal}" for part in parts),
        writes=[pattern for part in parts for pattern in part.writes] if all_scoped else [],
        deletes=[pattern for part in parts for pattern in part.deletes],
        changes_tests=[pattern for part in parts for pattern in part.changes_tests],
        browser=any(part.browser for part in parts),
        records=[record for part in parts for record in part.records],
    )
