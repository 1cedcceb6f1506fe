"""The schedule whose backlog started a job, so that all the backlogs of one schedule share their places."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("backlog_jobs", sa.Column("schedule", sa.String(), nullable=True))
    op.create_index("ix_backlog_jobs_schedule", "backlog_jobs", ["schedule", "stage"])
