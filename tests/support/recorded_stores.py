"""Opening the store that a release recorded."""

import sqlite3
from contextlib import closing
from importlib.resources import files

import alembic.config
from alembic import command
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, make_url, select

from activities.agent.transcript import ENTRY, Transcript
from activities.briefs.records import Watched
from activities.documents.run_folder import plan_and_report
from loopwright.domain.core.state_types import STATE_TYPES
from loopwright.domain.research.state import inquiry_of
from loopwright.store import brief_memory, job_costs, journal, ledger, lessons, runs, tables, texts
from loopwright.store.backends import engine_for
from loopwright.store.dossiers import read_dossiers
from tests.support import recordings

VERSIONS = recordings.versions()


def migrations(*more):
    plan = alembic.config.Config()
    plan.set_main_option("script_location", "loopwright.store:migrations")
    plan.set_main_option("path_separator", "newline")
    plan.set_main_option(
        "version_locations", "\n".join(map(str, (files("loopwright.store") / "migrations/versions", *more)))
    )
    return plan


def restore(version, settings):
    """The dump is SQLite's. PostgreSQL gets the schema of the same revision, and the same rows."""
    with closing(sqlite3.connect(file := settings.home / "store.db")) as db:
        db.executescript(recordings.read(version, recordings.STORE))
    if not settings.database_url:
        return
    source, target = create_engine(f"sqlite:///{file}"), engine_for(make_url(settings.database_url))
    with source.connect() as old, target.begin() as new:
        (plan := migrations()).attributes["connection"] = new
        command.upgrade(plan, MigrationContext.configure(old).get_current_revision())
        (schema := MetaData()).reflect(old, only=lambda name, _: name != "alembic_version")
        for table in schema.tables.values():
            if (
                rows := old.execute(select(*(each for each in table.c if each.name != "number")))
                .mappings()
                .all()
            ):
                new.execute(table.insert(), rows)
    source.dispose()
    target.dispose()


def read_whole(db):
    standings = {}
    for run in runs.recent(db):
        state = runs.state(db, run.key)
        standings[state.kind if state.kind == "brief" else state.id] = (
            run.status.outcome or run.status.gates[0].kind
        )
        assert sum(line.usd for line in ledger.statement(db, run.key)) >= run.status.cost_usd - 1e-9
        assert runs.history(db, run.key) and plan_and_report(db, state) and job_costs.adoption(db, state)
        assert [texts.get(db, ref) for ref in runs.documents(db, run.key).values()]
        assert type(state) is STATE_TYPES[state.kind]
        if inquiry := inquiry_of(state):
            assert any(each.findings for each in read_dossiers(db, inquiry).values())
    conversations = db.scalars(select(tables.journal.c.conversation).distinct()).all()
    for conversation in conversations:
        transcript = Transcript()
        for entry in journal.entries(db, conversation):
            transcript.add(ENTRY.validate_json(entry))
    watched = [Watched.model_validate_json(each) for each in brief_memory.records(db, "weekly").values()]
    assert ["Alpha costs" in texts.get(db, each.page) for each in watched if each.page] == [True]
    assert brief_memory.seen_by(db, "weekly", db.scalars(select(tables.seen.c.identity)).all())
    assert (
        conversations
        and lessons.newest(db, "proposed")
        and sum(each.usd for each in job_costs.by_job(db)) > 0
    )
    for key, result in db.execute(select(tables.accounts.c.run, tables.accounts.c.result)).all():
        assert job_costs.adoption(db, runs.state(db, key)).result in (result, None)
    accepted = dict.fromkeys(("escalated", "mission", "research", "brief"), "accepted")
    assert standings.items() >= (accepted | {"waiting": "deliver", "failed": "failed"}).items()
