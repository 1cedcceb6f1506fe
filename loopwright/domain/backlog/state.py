"""The state of a backlog. It holds only counts: each job is a row in the store, and a run of its own."""

from datetime import datetime

from loopwright.domain.core.job import BacklogJob
from loopwright.domain.core.state import RunState


class BacklogState(RunState):
    listed: int | None = None  # jobs; None until they are listed
    begun: int = 0
    schedule: str | None = None  # that started it, which a resumed workflow is not told
    until: datetime | None = None  # when it must make way for its next scheduled run
    holds_jobs: bool = False  # it may have paused or cancelled some, and must let them go on

    @property
    def terms(self) -> BacklogJob:
        assert isinstance(self.job, BacklogJob)
        return self.job

    @property
    def heading(self) -> str:
        return f"Backlog: {self.job.name or self.job.goal}"

    @property
    def needs_ending_notice(self) -> bool:
        """A night with nothing new to do is no news."""
        return bool(self.begun) or self.outcome != "accepted"
