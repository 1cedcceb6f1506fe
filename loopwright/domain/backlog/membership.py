"""What a job knows of the backlog that started it."""

from typing import Literal

from pydantic import BaseModel

from loopwright.domain.core.job import Allowances

MEMO = "loopwright_backlog"  # of the job's workflow, so that no job file can claim to belong

Place = Literal["held", "freed", "wanted"]


class Membership(BaseModel, frozen=True):
    key: str
    id: str
    places: int  # how many of its jobs may work at once
    allow: Allowances
    schedule: str | None = None  # all the backlogs that it starts share those places
