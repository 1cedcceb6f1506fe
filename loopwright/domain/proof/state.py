"""The state of a run that makes and proves work: a loop, and the loops within a mission."""

from pydantic import Field

from loopwright.domain.core.job import JobCriterion
from loopwright.domain.core.standings import ProgressSummary, Standing
from loopwright.domain.core.state import RunState
from loopwright.domain.core.state_parts import Part
from loopwright.domain.mission.plan import WHOLE, mention
from loopwright.domain.project.branches import BranchOffer
from loopwright.domain.proof.hunks import Hunk
from loopwright.domain.proof.rounds import Progress, Snapshot
from loopwright.domain.text.strings import Ref, shorten


class LoopState(RunState):
    tasks: dict[str, Part[Progress]] = Field(default_factory=dict)
    active: str = ""  # the task that moved last
    offer: BranchOffer | None = None  # as the latest `deliver` gate showed it

    @property
    def current(self) -> Progress | None:
        return self.tasks.get(WHOLE) or self.tasks.get(self.active)

    @property
    def head(self) -> Snapshot:
        return self.tasks[WHOLE].head if WHOLE in self.tasks else super().head

    @property
    def overridden(self) -> list[Progress]:
        return [progress for progress in self.tasks.values() if progress.outcome == "overridden"]

    @property
    def has_commander(self) -> bool:
        """Whether a commander may reassign a failed task, and makes a final review."""
        return False

    @property
    def has_advisor(self) -> bool:
        return False

    @property
    def web_dossiers(self) -> list[Ref] | None:
        """What research found on the web, if there was any research."""
        return None

    @property
    def progress_summary(self) -> ProgressSummary:
        tasks = {name: each.outcome or f"round {each.latest.number}" for name, each in self.tasks.items()}
        if not (progress := self.current):
            return super().progress_summary.model_copy(update={"tasks": tasks})
        shown = progress.owed if progress.latest.breaches else progress.measured
        return ProgressSummary(
            task=progress.task.id,
            tasks=tasks,
            round=progress.latest.number,
            criteria=[_standing(criterion, progress) for criterion in shown],
            diffstat=progress.work.diffstat if progress.work else "",
        )

    @property
    def finished_steps(self) -> list[str]:
        done = [f"{mention(name)} ({each.outcome})" for name, each in self.tasks.items() if each.outcome]
        return [*super().finished_steps, *done]

    @property
    def repeated_rounds(self) -> int:
        return super().repeated_rounds + sum(len(each.rounds) - 1 for each in self.tasks.values())

    @property
    def to_fix(self) -> list[str]:
        unproven = [f"{each.id}: {each.text}" for task in self.overridden for each in task.unproven()]
        return [*super().to_fix, *unproven]

    @property
    def rests_on_baseline(self) -> bool:
        return super().rests_on_baseline or any(each.work for each in self.tasks.values())

    def forget_baseline(self) -> None:
        super().forget_baseline()
        self.tasks = {}


def tasks_of(state: RunState) -> dict[str, Progress]:
    """For code that shows or cleans up a run of any kind."""
    return state.tasks if isinstance(state, LoopState) else {}


def hunks_of(state: RunState, snapshot: Snapshot) -> list[Hunk]:
    """The marks for a diff that ends at this snapshot. The latest task to try it spans the most work."""
    rounds = [each for task in tasks_of(state).values() for each in task.rounds]
    marked = (each.hunks for each in reversed(rounds) if each.work and each.work.snapshot == snapshot)
    return next(filter(None, marked), [])


def _standing(criterion: JobCriterion, progress: Progress) -> Standing:
    """The latest measurement. A round still in the making has none, so the one before it shows."""
    measured = [each.results for each in progress.rounds if each.checks is not None]
    result = (measured[-1] if measured else progress.baseline or {}).get(criterion.id)
    text = shorten(criterion.text, 300)
    if result is None:
        return Standing(id=criterion.id, text=text, result="not measured", summary="")
    if result.passed and result.judge == "check":
        return Standing(id=criterion.id, text=text, result="check passed", summary=result.summary)
    return Standing(
        id=criterion.id, text=text, result="pass" if result.passed else "fail", summary=result.summary
    )
