import asyncio
import json
import random
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, text

from loopwright.domain.agents.models import Usage
from loopwright.domain.core.activity_types import Event
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import Job
from loopwright.domain.core.state import Budget, RunState
from loopwright.domain.core.state_parts import CutState
from loopwright.domain.core.state_types import parse_state
from loopwright.domain.mission.plan import loop_task
from loopwright.domain.proof.rounds import Progress
from loopwright.domain.proof.state import LoopState
from loopwright.settings import Settings
from loopwright.store import brief_memory, fences, journal, ledger, runs, texts
from loopwright.store.backends import lock_shared_rows
from loopwright.store.database import Store
from loopwright.store.fences import FencingToken, Superseded
from loopwright.store.tables import REVISION, metadata
from tests.support.stack import eventually

PEN = FencingToken("run", "conversation", 10)


@pytest.fixture
async def store(settings):
    store = Store(settings)
    state = RunState(key="run", id="run", kind="loop", job=Job(goal="g"), budget=Budget(usd=1, minutes=1))
    await store.write(runs.control, state)
    await store.write(fences.take, PEN)
    yield store
    store.close()


def lease(name, usd):
    return ledger.Lease(name, PEN.holder, "maker", "a:b", usd)


async def spent(store):
    return (await store.read(ledger.balance, "run")).usd_spent


async def test_the_migrations_build_the_schema_that_the_code_expects(store):
    assert await store.read(lambda db: compare_metadata(MigrationContext.configure(db), metadata)) == []
    assert await store.read(lambda db: MigrationContext.configure(db).get_current_revision()) == REVISION


async def test_a_store_from_a_newer_version_is_refused(store, settings):
    await store.write(lambda db: db.execute(text("UPDATE alembic_version SET version_num = 'future'")))
    with pytest.raises(BadInput, match="newer Loopwright"):
        Store(settings)


async def test_one_failing_write_spoils_none_of_those_committed_with_it(store):
    stale = store.write(journal.append, PEN._replace(epoch=9), 0, ["stale"])
    good = [store.write(texts.put, f"text\0{number}") for number in range(50)]
    results = await asyncio.gather(*good[:25], stale, *good[25:], return_exceptions=True)

    assert isinstance(results.pop(25), Superseded)
    assert [store.read_now(texts.get, ref) for ref in results] == [f"text\0{number}" for number in range(50)]


async def test_an_older_attempt_can_neither_write_spend_nor_take_over_again(store):
    await store.write(journal.append, PEN, 0, ["first"])
    await store.write(fences.take, PEN._replace(epoch=11))
    for operation, *details in [
        (journal.append, 1, ["late"]),
        (ledger.reserve, lease("a", 0.1)),
        (fences.take,),
    ]:
        with pytest.raises(Superseded):
            await store.write(operation, PEN, *details)
    assert await store.read(journal.entries, PEN.name) == ["first"]


async def test_concurrent_reservations_never_exceed_the_budget(store):
    rulings = await asyncio.gather(*(store.write(ledger.reserve, PEN, lease(str(n), 0.3)) for n in range(10)))
    assert rulings == ["granted"] * 3 + ["wait"] * 7

    await store.write(ledger.settle, "0", 0.25, Usage(), "b")
    await store.write(ledger.release, "1")
    await store.write(ledger.write_off, "2", 0.3)
    assert await spent(store) == pytest.approx(0.55)
    assert await store.write(ledger.reserve, PEN, lease("too much", 0.5)) == "usd"

    await store.write(ledger.settle, "2", 0.05, Usage(), "b")
    assert await spent(store) == pytest.approx(0.3), "a late bill replaces the worst case"


async def test_a_lease_that_nobody_renews_becomes_unconfirmed_spend(store):
    for name, usd in (("lost", 0.3), ("of an earlier release", 0.2), ("alive", 0.4)):
        await store.write(ledger.reserve, PEN, lease(name, usd))
    await store.write(ledger.renew, [("lost", 0.05)])
    await store.write(lambda db: db.execute(text("UPDATE ledger SET renewed_at = 0")))
    await store.write(ledger.renew, [("alive", 0.01), ("settled", 9)])
    assert [await store.read(ledger.in_flight, model) for model in ("a:b", "a:bb")] == [1, 0]

    assert await store.write(ledger.reserve, PEN, lease("next", 0.2)) == "wait"
    account = await store.read(ledger.balance, "run")
    assert account.usd_spent == account.usd_unconfirmed == 0.25, "as of its last renewal, or else in full"

    await store.write(ledger.write_off, "lost", 0.1)
    await store.write(ledger.release, "of an earlier release")
    assert await spent(store) == pytest.approx(0.1), "a worker that wakes knows better"


async def test_larger_caps_take_only_a_third_of_what_is_unspent(store):
    spared = []
    for name in "abc":
        spared.append((await store.read(ledger.Standing, PEN)).spare)
        usd = max(0.05, min(0.2, spared[-1]))
        assert await store.write(ledger.reserve, PEN, lease(name, usd)) == "granted"
    assert spared == pytest.approx([1 / 3, 1 / 3 - 0.2, 0])
    assert await store.write(ledger.reserve, PEN, lease("the rest", 0.62)) == "wait"


async def test_parallel_activities_share_one_clock(store):
    await asyncio.gather(*(store.write(ledger.tick, [("run", 20), ("run", 1)]) for _ in range(5)))
    assert 20 <= (await store.read(ledger.balance, "run")).seconds_used < 40


async def test_two_processes_cannot_both_spend_the_last_of_a_budget(store, settings):
    with closing(Store(settings)) as other:
        writers = [store.rows_of("run"), other.rows_of("run")] * 20 + [store, other.rows_of("run")] * 10
        asking = (each.write(ledger.reserve, PEN, lease(str(n), 0.03)) for n, each in enumerate(writers))
        assert (await asyncio.gather(*asking)).count("granted") == 33


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
async def test_a_write_waits_only_for_its_own_run_and_for_writes_to_any_row(store, settings):
    def is_kept_waiting_by_the_run(writer):
        begun = threading.Event()

        def hold(db):
            writer.write_soon(lambda _: begun.set())
            while not (begun.is_set() or db.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))):
                pass
            return not begun.is_set()

        return store.rows_of("run").write(hold)

    with closing(Store(settings)) as other:
        for keys, waits in (["another"], False), (["run"], True), (["its job", "run"], True), ([], True):
            writer = other.rows_of(*keys)
            assert await is_kept_waiting_by_the_run(writer) == waits
            await writer.write(lambda _: None)


async def test_runs_that_write_at_once_share_texts_and_lose_no_change_to_a_cooldown(store, settings):
    def count(db, number):
        for content in ("a", "b")[:: -1 if number % 2 else 1]:
            texts.put(db, f"{content}{number // 2}")
        lock_shared_rows(db)
        texts.remember(db, "count", str(int(texts.recall(db, "count") or 0) + 1))

    with closing(Store(settings)) as other:
        for pair in range(0, 6, 2):
            await asyncio.gather(
                store.rows_of("a").write(count, pair), other.rows_of("b").write(count, pair + 1)
            )
    assert await store.read(texts.recall, "count") == "6"


async def test_a_document_replaces_its_earlier_version(store):
    await store.write(runs.publish, LoopState(key="run", id="run", kind="loop", job=Job(goal="g")))
    for length in range(1, 20):
        await store.write(runs.put_documents, "run", {"log": "line\n" * length})
    assert await store.read(lambda db: texts.get(db, runs.documents(db, "run")["log"])) == "line\n" * 19
    assert await store.read(lambda db: db.scalar(text("SELECT count(*) FROM texts"))) == 1


async def test_only_the_parts_of_a_state_that_changed_are_sent_parsed_and_written(store):
    state = LoopState(key="run", id="run", kind="loop", job=Job(goal="g"))
    state.tasks = {name: Progress.start(loop_task(state.job), [], base=name) for name in "cab"}
    await store.write(runs.publish, state)
    before = await store.read(runs.cut_state, "run")
    parsed = parse_state(before.root, context=before)
    assert parsed == state

    state.tasks["a"].go_again(json.dumps({"$part": min(before.parts)}, separators=(",", ":")))
    now = CutState.of(state)
    sent = now.parts_beyond(before.parts)
    assert sum(map(bool, sent.values())) == 2, "the task, and its new round"
    assert CutState().followed_by(now.root, sent) is None
    received = before.followed_by(now.root, sent)
    again = parse_state(received.root, context=received)
    assert again == state and again.tasks["b"] is parsed.tasks["b"] and again.job is parsed.job

    statements = []

    def publish(db):
        def note(_db, _cursor, statement, parameters, _context, is_many):
            if "state_parts" in statement:
                statements.append((statement.split()[0], len(parameters) if is_many else 1))

        event.listen(db, "before_cursor_execute", note)
        runs.publish(db, again, received)
        event.remove(db, "before_cursor_execute", note)

    await store.write(publish)
    assert statements == [("SELECT", 1), ("DELETE", 1), ("INSERT", 2)]
    stored = await store.read(runs.cut_state, "run")
    assert stored.parts == now.parts and stored.whole() == state.model_dump_json()


def test_workers_that_start_together_migrate_once(settings):
    opening = "from loopwright.store.database import *; Store(Settings.model_validate_json(input()))"
    starting = [subprocess.Popen([sys.executable, "-c", opening], stdin=subprocess.PIPE) for _ in range(2)]
    for each in starting:
        with each.stdin:
            each.stdin.write(settings.model_dump_json(exclude_defaults=True).encode())
    assert [each.wait() for each in starting] == [0, 0]


async def test_any_text_and_any_address_can_be_kept(store):
    address = f"https://example.com/{random.Random(1).randbytes(3900).hex()}"
    await store.write(runs.log, "run", [Event(id="1", at=datetime.now(UTC), kind="step", text="a\0b")])
    await store.write(texts.remember, "half a character", "\udc80")
    await store.write(brief_memory.watch, "brief", {address: "first"})
    await store.write(brief_memory.rewrite, "brief", address, "second")

    assert [each.text for each in await store.read(runs.history, "run")] == ["a?b"]
    assert await store.read(brief_memory.records, "brief", address) == {address: "second"}


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
async def test_a_write_waits_out_a_database_restart(store, postgres, caplog):
    postgres.stop()
    try:
        writing = asyncio.ensure_future(store.write(journal.append, PEN, 0, ["paid for"]))
        await asyncio.to_thread(eventually, lambda: "writes wait" in caplog.text)
        assert not writing.done()
    finally:
        postgres.start()
    await writing
    assert await store.read(journal.entries, PEN.name) == ["paid for"]


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
async def test_a_worker_frozen_in_mid_write_holds_up_no_other_and_is_fenced_out(store, settings):
    frozen, woken = threading.Event(), threading.Event()

    def append_slowly(db):
        journal.append(db, PEN, 0, ["late"])
        frozen.set()
        woken.wait(60)

    writing = asyncio.ensure_future(store.rows_of("run").write(append_slowly))
    await asyncio.to_thread(frozen.wait)
    with closing(Store(settings)) as successor:
        await successor.rows_of("run").write(fences.take, PEN._replace(epoch=11))
    woken.set()
    with pytest.raises(Superseded):
        await writing
    assert await store.read(journal.entries, PEN.name) == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://localhost/a", "SQLite or PostgreSQL"),
        ("postgres://a:hunter22@h:x/d", "database_url"),
        ("?", "parse"),
    ],
)
def test_a_wrong_database_url_is_explained_without_its_password(tmp_path, url, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        Store(Settings.load(tmp_path).model_copy(update={"database_url": url}))
    assert "hunter22" not in str(refusal.value)
