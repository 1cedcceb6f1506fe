"""The record of one week's brief: which sources are checked, and how far their news has come."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from loopwright.domain.core.state_parts import Part
from loopwright.domain.text.strings import Ref

BATCH = 25

Health = Literal["ok", "failing", "unreachable", "needs a person", "left over"]


class Collected(BaseModel, frozen=True):
    health: Health
    error: str = ""  # in English
    cause: str = "error"  # the error's kind, for a brief to put in its reader's language
    http_status: int | None = None
    harvest: Ref | None = None
    has_worked: bool = False  # in an earlier run


class PendingStories(BaseModel, frozen=True):
    """A reference to the stored stories. Stories are only appended, so each keeps its number."""

    stories: Ref | None = None
    count: int = 0
    # Each batch, by the index of its first story. A sorter loads only its own.
    batches: dict[int, Ref] = Field(default_factory=dict)


class Sorted(BaseModel, frozen=True):
    labels: Ref | None = None  # None if the sorter gave no result
    relevant: int = 0


class Reviewed(BaseModel, frozen=True):
    review: Ref | None = None
    contradictions: list[str] = Field(default_factory=list)


class Edition(BaseModel):
    day: date
    due: list[str]  # sources still to check for this version, in order
    collected: Part[dict[str, Collected]] = Field(default_factory=dict)
    pile: Part[PendingStories] = PendingStories()
    batches: dict[int, Sorted | None] = Field(default_factory=dict)  # by first story; None until sorted
    reviewed: Reviewed | None = None
    file: str = ""  # of this version, once it is written
    settled: list[str] = Field(default_factory=list)  # sources and contradictions that a person has accepted

    def add(self, pile: PendingStories) -> None:
        if pile != self.pile:
            self.batches = dict.fromkeys(pile.batches) | self.batches
            self.pile, self.reviewed = pile, None

    def stories_of(self, first: int) -> range:
        return range(first, min((start for start in self.batches if start > first), default=self.pile.count))

    def having(self, *healths: Health) -> list[str]:
        return [url for url, collected in self.collected.items() if collected.health in healths]

    @property
    def seems_offline(self) -> bool:
        """Whether every source was unreachable.

        A lone source that has never worked is more likely mistyped.
        """
        everything = len(self.having("unreachable")) == len(self.collected)
        return everything and (len(self.collected) > 1 or any(c.has_worked for c in self.collected.values()))

    @property
    def needs_review(self) -> bool:
        """A review picks highlights among relevant items, and merges stories that span several batches."""
        done = [batch for batch in self.batches.values() if batch and batch.labels]
        return len(done) > 1 or any(batch.relevant for batch in done)

    @property
    def is_judged(self) -> bool:
        is_sorted = all(batch and batch.labels for batch in self.batches.values())
        return is_sorted and (not self.needs_review or bool(self.reviewed and self.reviewed.review))

    @property
    def is_whole(self) -> bool:
        return self.is_judged and len(self.having("ok")) == len(self.collected)

    def again(self, note: str) -> None:
        """A new version: from the sources that failed, then a conditional request to each of the rest."""
        working = self.having("ok")
        self.due = [*(url for url in self.collected if url not in working), *working]
        self.file = ""
        if note:
            self.reviewed = None
