"""What a measure is given, and what it hands back."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

OURS = "loopwright"
PROGRAMS = ("claude-code", "codex")  # which compete only in `loop_dollars`
CONTENDERS = (OURS, "langgraph", "pydantic-ai", "sdk", *PROGRAMS)
COMPARISONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Options:
    only: Sequence[str] = CONTENDERS
    repeats: int = 3
    waiting: int = 1000
    patience: float = 180
    jobs: int = 50
    repo: Path | None = None


@dataclass(frozen=True)
class Target:
    """A bound on Loopwright's figure or, `against` a peer, on the ratio of the two."""

    comparison: str
    bound: float
    against: str = ""

    def __str__(self) -> str:
        return f"{self.comparison} {self.bound:g}" + (f"× {self.against}" if self.against else "")


@dataclass(frozen=True)
class Row:
    measure: str
    samples: dict[str, list[float]]  # by contender
    targets: Sequence[Target] = ()
    notes: dict[str, str] = field(default_factory=dict)  # by contender
    failed: bool = False

    @property
    def medians(self) -> dict[str, float]:
        return {name: median(samples) for name, samples in self.samples.items() if samples}

    def ratio(self, target: Target) -> float | None:
        ours, theirs = self.medians.get(OURS), self.medians.get(target.against)
        return ours / theirs if ours is not None and theirs else None

    def meets(self, target: Target) -> bool | None:
        """None if a contender that it needs has no figure."""
        figure = self.ratio(target) if target.against else self.medians.get(OURS)
        return None if figure is None else COMPARISONS[target.comparison](figure, target.bound)


def ours(measure: str, samples: Sequence[float], *targets: Target) -> Row:
    return Row(measure, {OURS: list(samples)}, targets)
