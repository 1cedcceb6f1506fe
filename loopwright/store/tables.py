"""The schema. A change here needs a migration, and a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Date,
    Dialect,
    Double,
    Index,
    Insert,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)
from sqlalchemy.dialects import sqlite

REVISION = "0007"

metadata = MetaData()


class Words(TypeDecorator[str]):
    """Text from outside, which may hold what no database takes: NUL, or half of a character."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "?").encode(errors="replace").decode()


runs = Table(
    "runs",
    metadata,
    Column("key", String, primary_key=True),
    Column("id", String, nullable=False, index=True),
    Column("about", String, index=True),  # the run that this one reflects on, and is billed to
    Column("finished", Boolean, nullable=False, index=True),
    Column("pruned", Boolean, nullable=False, default=False),
    Column("held", Boolean, nullable=False),
    Column("usd_limit", Double, nullable=False),
    Column("usd_spent", Double, nullable=False, default=0),
    Column("seconds_limit", Double, nullable=False),
    Column("seconds_used", Double, nullable=False, default=0),
    Column("ticked_at", Double, nullable=False, default=0),
    Column("started_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("steering", Text, nullable=False),
    Column("backlog", String),  # the key of the one that started it
    Column("is_beyond_backlog", Boolean, nullable=False, server_default=false()),
    Column(
        "usd_of_jobs", Double, nullable=False, server_default="0"
    ),  # a backlog's, which their rows have too
)

# A run's saved state, kept out of `runs` because every model call rewrites that row. The column `charter`
# holds its `RunSpec`.
publications = Table(
    "publications",
    metadata,
    Column("run", String, primary_key=True),
    Column("status", Text, nullable=False),
    Column("documents", Text, nullable=False),
    Column("charter", Text, nullable=False),
    Column("state", Text, nullable=False),
)

# What `publications.state` names, as a `CutState`.
state_parts = Table(
    "state_parts",
    metadata,
    Column("run", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("content", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("run", String, primary_key=True),
    Column("identity", String, nullable=False),
    Column("job", Words, nullable=False),
    Column("input_bytes", Integer, nullable=False),
    Column("retries", Integer, nullable=False),
    Column("result", String, nullable=False),
    Column("adopted", Integer),
    Column("needed_rework", Boolean, nullable=False),
    Column("rework_minutes", Integer, nullable=False),
    Column("feedback", Text),
)

lessons = Table(
    "lessons",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("run", String, nullable=False),
    Column("day", Date, nullable=False),
    Column("state", String, nullable=False),
    Column("text", Words, nullable=False),
    Column("evidence", Words, nullable=False),
    UniqueConstraint("run", "text"),
)

events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("run", String, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("kind", String, nullable=False),
    Column("text", Words, nullable=False),
)

texts = Table(
    "texts",
    metadata,
    Column("digest", String, primary_key=True),
    Column("first_at", Double, nullable=False),
    Column("last_at", Double, nullable=False),  # when it was last stored, by any run
    Column("content", LargeBinary, nullable=False),
)

memos = Table(
    "memos",
    metadata,
    Column("key", String, primary_key=True),
    Column("run", String, index=True),  # None if all runs share it
    Column("value", Words, nullable=False),
    Column("at", Double, nullable=False),
)

fences = Table(
    "fences",
    metadata,
    Column("name", String, primary_key=True),
    Column("run", String, nullable=False, index=True),
    Column("epoch", BigInteger, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("conversation", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("entry", Text, nullable=False),
    Column("at", Double),
    Column("round", Integer),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", String, primary_key=True),
    Column("run", String, nullable=False),
    Column("conversation", String, nullable=False),
    Column("holder", String, nullable=False),
    Column("agent", Words, nullable=False),
    Column("model", String, nullable=False),
    Column("served_by", Words),
    Column("state", String, nullable=False),
    Column("usd", Double, nullable=False),
    Column("accrued_usd", Double),  # what a reserved call counts as if its worker is never heard from again
    Column("input", Integer, nullable=False, default=0),
    Column("cache_read", Integer, nullable=False, default=0),
    Column("cache_write", Integer, nullable=False, default=0),
    Column("output", Integer, nullable=False, default=0),
    Column("searches", Integer, nullable=False, default=0),
    Column("renewed_at", Double, nullable=False),
    Column("backlog", String),
    Index("ix_ledger_run_state", "run", "state"),
    Index("ix_ledger_backlog_state", "backlog", "state"),
)

backlog_jobs = Table(
    "backlog_jobs",
    metadata,
    Column("backlog", String, primary_key=True),
    Column("identity", String, primary_key=True, index=True),
    Column("version", String, nullable=False),
    Column("number", Integer, nullable=False),
    Column("title", Words, nullable=False),
    Column("kind", String, nullable=False),
    Column("job", Text),  # until its run has it
    Column("run_id", String),
    Column("stage", String, nullable=False),
    Column("since", Double),  # when its run last changed the stage
    Column("is_held", Boolean, nullable=False, default=False),  # paused or cancelled by the backlog
    Column("trouble", Words, nullable=False, default=""),  # if its run could not record its end
    Column("schedule", String),  # of the backlog that started it
    Index("ix_backlog_jobs_schedule", "schedule", "stage"),
    Index("ix_backlog_jobs_run_id", "run_id", "backlog"),
    Index("ix_backlog_jobs_stage", "backlog", "stage", "number"),
)

sources = Table(
    "sources",
    metadata,
    Column("run", String, primary_key=True),
    Column("location", String, primary_key=True),  # a digest, since an address can be too long for an index
    Column("record", Text, nullable=False),
)

watched = Table(
    "watched",
    metadata,
    Column("brief", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("source", Text, nullable=False),
    Column("record", Text, nullable=False),
)

seen = Table(
    "seen",
    metadata,
    Column("brief", String, primary_key=True),
    Column("identity", String, primary_key=True),
    Column("run", String, nullable=False),
)

claims = Table(
    "claims",
    metadata,
    Column("run", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("result", Words),
)


def insert_new(db: Connection, table: Table) -> Insert:
    """An insert that leaves an existing row alone."""
    if db.dialect.name == "postgresql":
        from sqlalchemy.dialects import postgresql  # slow to import

        return postgresql.insert(table).on_conflict_do_nothing()
    return sqlite.insert(table).on_conflict_do_nothing()
