"""What a backlog's jobs share: the ledger's total, and the machine."""

import asyncio
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from temporalio.testing import ActivityEnvironment

from activities.backlogs.places import RECONCILE_ATTEMPTS, take_place
from activities.runtime.failures import Expected
from activities.sandbox import machine_queue
from loopwright.domain.agents.models import Usage
from loopwright.domain.backlog.activity_types import TakePlaceInput
from loopwright.domain.backlog.listing import listed_jobs
from loopwright.domain.backlog.membership import Membership
from loopwright.domain.core.job import Allowances, BacklogJob, Job
from loopwright.domain.core.state import Budget, RunState
from loopwright.settings import Settings
from loopwright.store import backlogs, fences, ledger, runs
from loopwright.store.database import Store
from tests.support.backlogs import backlog, by_name, job_of, reaches
from tests.support.stack import eventually


def test_calls_in_flight_and_lost_calls_of_every_job_count_against_the_total(settings):
    def play(db):
        night = Membership(key="night", id="night", places=2, allow=Allowances())
        for key, usd, member in (("night", 5, None), ("a", 10, night), ("b", 10, night)):
            state = RunState(key=key, id=key, kind="loop", job=Job(goal="…"), backlog=member)
            state.budget = Budget(usd=usd, minutes=1)
            runs.control(db, state)
            if member:
                backlogs.follow(db, state)
                fences.take(db, fences.FencingToken(key, key, 1))

        def standing():
            return ledger.Standing(db, fences.FencingToken("a", "a", 1))

        def reserve(key, lease, usd):
            return ledger.reserve(
                db, fences.FencingToken(key, key, 1), ledger.Lease(lease, "", "maker", "m", usd)
            )

        assert [reserve("a", "1", 3), reserve("b", "2", 3), reserve("b", "2", 6)] == [
            "granted",
            "wait",
            "backlog",
        ]
        assert standing().spare < 0
        ledger.settle(db, "1", 1, Usage(), "m")
        assert reserve("b", "2", 3) == "granted"
        ledger.write_off_run(db, "b")
        total = ledger.balance(db, "night")
        assert (total.usd_spent, total.usd_unconfirmed, standing().unspent) == (4, 3, 1)
        assert [reserve("a", "3", 2), reserve("a", "3", 10)] == ["backlog", "usd"]

    with closing(Store(settings)) as store:
        asyncio.run(store.write(play))


def opened(db, key, schedule, places=1):
    runs.control(
        db, RunState(key=key, id=key, kind="loop", job=Job(goal="…"), budget=Budget(usd=1, minutes=1))
    )
    backlogs.add(db, key, listed_jobs(BacklogJob(jobs=[{"goal": f"{key} {n}"} for n in (1, 2, 3)])))
    return Membership(key=key, id=key, places=places, allow=Allowances(), schedule=schedule)


def moves(db, member, number=1, **state):
    run_id = f"{member.id}-{number}"
    backlogs.follow(
        db, RunState(key=run_id, id=run_id, kind="loop", job=Job(goal="…"), backlog=member, **state)
    )


def test_the_backlogs_of_one_schedule_share_their_places(settings):
    def play(db):
        monday, tuesday = opened(db, "mon", "nightly"), opened(db, "tue", "nightly")
        other = opened(db, "other", None)
        assert [backlogs.give_out_places(db, each, 0) for each in (monday, tuesday, other)] == [1, 0, 1]
        moves(db, monday, place="freed", paused=True)
        assert backlogs.give_out_places(db, tuesday, 0) == 1
        moves(db, monday, place="wanted")
        assert not backlogs.take_place(db, monday, "mon-1")
        moves(db, tuesday, outcome="accepted")
        assert backlogs.give_out_places(db, tuesday, 1) == 1, "Monday's job goes before one that is new"
        assert backlogs.take_place(db, monday, "mon-1")

    with closing(Store(settings)) as store:
        asyncio.run(store.write(play))


def test_no_place_is_kept_by_a_job_that_has_no_workflow(stack, settings):
    def play(db):
        """The first never started, since its backlog was terminated. The second was lost in the queue."""
        monday = opened(db, "mon", "nightly", places=3)
        assert backlogs.give_out_places(db, monday, 0) == 3
        for number in (2, 3):
            moves(db, monday, number, place="wanted")
        return TakePlaceInput(id="mon-3", backlog=monday.model_copy(update={"places": 1}))

    with closing(Store(settings)) as store:
        request, environment = stack.call(store.write(play)), ActivityEnvironment(stack._client)
        environment.info = replace(environment.info, attempt=RECONCILE_ATTEMPTS)
        with pytest.raises(Expected, match="1 jobs of the backlog go before"):
            stack.call(environment.run(take_place.body, SimpleNamespace(store=store), request))
        assert stack.call(store.write(backlogs.take_place, request.backlog, "mon-3"))
        groups = [job.group for job in store.read_now(backlogs.results, "mon").jobs]
    assert groups == ["unstarted", "failed", "working"]


async def test_commands_take_turns_in_order_and_go_alone_while_memory_is_short(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("[sandbox]\ncommands_at_once = 2\n")
    settings, memory = Settings.load(tmp_path), SimpleNamespace(available=0)
    monkeypatch.setattr(machine_queue, "psutil", SimpleNamespace(virtual_memory=lambda: memory))

    async def have_turns():
        await asyncio.wait(waiting, timeout=0.1)
        return [each.done() for each in waiting]

    waiting = [asyncio.create_task(machine_queue.wait_for_a_turn(settings)) for _ in range(4)]
    assert await have_turns() == [True, False, False, False]
    memory.available = 1 << 40
    await waiting[1]
    assert await have_turns() == [True, True, False, False]
    waiting[0].result().release()
    await waiting[2]
    assert await have_turns() == [True, True, True, False]
    waiting[3].cancel()


def test_a_job_whose_command_queues_uses_none_of_its_minutes(stack, scripted, repo):
    scripted.maker = by_name()
    turns = [stack.call(machine_queue.wait_for_a_turn(stack.settings))]
    for number in range(machine_queue.turns(stack.settings)):
        if (name := turns[0].lock_file.rpartition("-")[0] + f"-{number}") != turns[0].lock_file:
            turns.append(machine_queue.FileLock(name).acquire().lock)
    try:
        run = stack.begin("Backlog", backlog(repo, "one"))
        job = job_of(run, 1)
        eventually(lambda: job.status.phase == "baseline")

        def has_stood_still(seen={}):  # noqa: B006
            """For two seconds of the backlog's own clock, which goes on."""
            return (now := run.status.minutes) - seen.setdefault(job.status.minutes, now) > 2 / 60

        eventually(has_stood_still)
        assert not stack.provider.requests
    finally:
        for turn in turns:
            turn.release()
    reaches(run, "resting")
