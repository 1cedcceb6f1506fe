"""What the commander submits. The descriptions here are read by the model."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, model_validator

from loopwright.domain.agents.models import Role, Tier
from loopwright.domain.core.job import (
    CONTRACT_FIELDS,
    Criterion,
    Job,
    Line,
    Name,
    Program,
    Strict,
    require_distinct,
    require_distinct_criteria,
)

# The task that answers for the person's goal as a whole. A loop job has no other.
WHOLE = "whole"
# In the id of a task that the engine adds to resolve a conflict.
REPAIR = ".repair"

_NEGATIVE = re.compile(r"(?i)(do not|don['’]t|(it )?must not|never|no|avoid)\b")


class Writing(Strict):
    reader: Line
    tone: Line
    facts_to_keep: list[Line] = Field(default_factory=list)


class Task(Strict):
    """The contract that one maker works from, and that the verifier holds it to."""

    id: Name
    goal: Line = Field(description="Complete enough for someone new to the job.")
    background: str = Field("", description="What you learned, so that the maker need not find it again.")
    tier: Tier = "deep"
    why_this_tier: str = ""
    why_xhigh: str = Field("", description="Only if a craft task needs extra-high effort.")
    read_only: bool = Field(False, description="It only hands a report to its dependants.")
    reads: list[Line] = Field(default_factory=list, description="Files to start from.")
    depends_on: list[Name] = Field(default_factory=list)
    writes: list[Line] = Field(
        default_factory=list, description="Gitignore-style patterns, tests too. Enforced. Empty: any."
    )
    deletes: list[Line] = Field(default_factory=list, description="Patterns.")
    changes_tests: list[Line] = Field(default_factory=list, description="Patterns.")
    prohibitions: list[Line] = Field(default_factory=list)
    browser: bool = Field(False, description="To use the project's web app, or a site in the sources.")
    desktop: bool = Field(False, description="To use the windows of `applications`.")
    applications: list[Program] = Field(default_factory=list, description="Programs, such as soffice.")
    records: list[Line] = Field(
        default_factory=list, description="Each record and field that may change, on a site or in a document."
    )
    criteria: list[Criterion] = Field(default_factory=list, max_length=20)
    how_to_verify: str = Field("", description="Beyond the checks.")
    permissions: list[Line] = Field(default_factory=list, description="That you expect it to ask for.")
    on_failure: str = Field("", description="What to do if its approach fails.")
    writing: Writing | None = Field(None, description="Give it if the product is text.")

    @property
    def role(self) -> Role:
        return "craft_xhigh" if self.tier == "craft" and self.why_xhigh else self.tier

    @property
    def rules(self) -> list[str]:
        """The prohibitions. Models word them both ways, and a label on "Do not …" would negate it twice."""
        return [each if _NEGATIVE.match(each) else f"Prohibited: {each}" for each in self.prohibitions]


class Suitability(Strict):
    large_enough: bool = Field(True, description="False if one maker could do it at once, with little risk.")
    checkable: bool = Field(True, description="False if neither commands nor reading could show it done.")
    reason: str = ""


class Plan(Strict):
    suitability: Suitability = Field(Suitability(), description="If false, a lighter route is offered.")
    problem: str = Field("", description="In your words.")
    expected_result: str = ""
    summary: Line = Field(description="The approach.")
    facts: list[Line] = Field(default_factory=list, description="Each with its file.")
    tasks: list[Task] = Field(min_length=1, max_length=50)
    questions: list[Line] = Field(default_factory=list, max_length=20, description="For the repository.")
    web_questions: list[Line] = Field(
        default_factory=list, max_length=20, description="For the open web. Nothing confidential."
    )
    revisions: list[Line] = Field(default_factory=list)
    risks: list[Line] = Field(default_factory=list)

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        ids = [task.id for task in self.tasks]
        if reserved := [name for name in ids if name == WHOLE or REPAIR in name]:
            raise ValueError(f"the task id `{reserved[0]}` is reserved; choose another")
        require_distinct("task", ids)
        require_distinct_criteria(self.criteria)
        if unknown := sorted({name for task in self.tasks for name in task.depends_on} - set(ids)):
            raise ValueError(f"`depends_on` names `{unknown[0]}`, which is not a task")
        if all(task.read_only for task in self.tasks):
            raise ValueError("a task must write the result down, so they cannot all be `read_only`")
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


def title(task: str) -> str:
    """People know a loop's one task, or a mission's parts together, simply as the work."""
    return "The work" if task == WHOLE else f"Task {task}"


def prefix(task: str) -> str:
    """For a line of the log, in which parallel tasks take turns."""
    return "" if task == WHOLE else f"Task {task}: "


def mention(task: str) -> str:
    """Its title, for the middle of a sentence."""
    return title(task).replace("T", "t", 1)


def whole_task(parts: Sequence[Task] = ()) -> Task:
    """The person's goal as one task, allowed whatever its parts were allowed."""
    all_scoped = all(part.writes or part.read_only for part in parts)
    return Task(
        id=WHOLE,
        goal="Achieve the person's goal in full.",
        background="\n".join(f"Part of the plan: {part.goal}" for part in parts),
        writes=[pattern for part in parts for pattern in part.writes] if all_scoped else [],
        deletes=[pattern for part in parts for pattern in part.deletes],
        changes_tests=[pattern for part in parts for pattern in part.changes_tests],
        browser=any(part.browser for part in parts),
        desktop=any(part.desktop for part in parts),
        applications=sorted({name for part in parts for name in part.applications}),
        records=[record for part in parts for record in part.records],
    )


def loop_task(job: Job) -> Task:
    return whole_task().model_copy(update={name: getattr(job, name) for name in CONTRACT_FIELDS})
