"""Patient jobs at the providers' cheaper tiers, and a maker whose waits outlast the short cache."""

import json
from contextlib import aclosing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from sqlalchemy import select, update
from temporalio.testing import ActivityEnvironment

from activities.agent.refreshing import refresh_cache
from activities.models.catalog import Catalog
from activities.runtime.context import Resources
from activities.runtime.failures import Expected
from loopwright.domain.core.activity_types import REFRESH_CACHE, RefreshCacheInput
from loopwright.store.tables import runs
from loopwright.testing import Fault, call
from tests.support.repos import CHECK, FIXED, job
from tests.support.scripts import DONE, Hold, ScriptedRoles, approves, finds, in_turn, requests, steps, writes
from tests.support.stack import RunHandle, eventually

FIX = call("edit_file", path="calc.py", old="+ 2", new="* 2")
LONGEST_HISTORY = 120
OPUS, TERRA = "anthropic:claude-opus-5-6@high", "openai:gpt-6.1-terra@high"
SONNET, WITHOUT_FLEX = "anthropic:claude-sonnet-5-6@high", "openai:gpt-6.2-sol@high"


@pytest.fixture
def provider(stack):
    stack.provider.open_new_account()
    yield stack.provider
    stack.provider.open_new_account()


def patient(repo, maker, verifier, **limits):
    return job(repo, patient=True, models={"maker": maker, "verifier": verifier}, limits=limits)


def backlog_of_one(repo, **fields):
    return {"repo": str(repo), "check": CHECK, "jobs": [{"goal": "Fix"}]} | fields


def services(provider, who):
    return [seen.service for seen in requests(provider, who)]


@contextmanager
def changed(run, column, value):
    def put(value):
        change = update(runs).where(runs.c.key == key).values({column: value})
        run.stack.call(run.stack.store.write(lambda db: db.execute(change)))

    key = run.state.key
    before = run.stack.store.read_now(lambda db: db.scalar(select(column).where(runs.c.key == key)))
    put(value)
    yield
    put(before)


def assert_the_ledger_is_true(status, provider):
    assert (status.cost_usd, status.unconfirmed_usd) == (pytest.approx(provider.billed_usd), 0)


def test_batches_survive_a_kill_and_a_lost_receipt_and_none_is_bought_twice(stack, provider, scripted, repo):
    scripted.maker, batches = steps(call("list_files"), FIX, DONE), provider.batches
    batches.are_stalled = True
    batches.on_making = lambda _: Fault.status(500) if len(batches.made) == 2 else None
    run = stack.begin("Loop", patient(repo, OPUS, TERRA))
    eventually(lambda: run.state.waits_for == {"maker of whole": "batch"} and run.status.unconfirmed_usd)
    run.signal("steer", "Keep it short.")
    eventually(lambda: run.state.words)
    stack.kill("worker")
    batches.are_stalled = False
    stack.up()
    status = run.accepted()

    makers = requests(provider, "maker")
    assert [(seen.turn, seen.service) for seen in makers] == [(0, "batch"), (1, "batch"), (2, "batch")]
    assert len(batches.made) == 3
    assert ["Keep it short." in seen.text for seen in makers] == [False, True, True]
    assert {(seen.model, seen.effort) for seen in makers} == {("claude-opus-5-6", "high")}
    assert services(provider, "verifier") == ["flex"]
    assert_the_ledger_is_true(status, provider)
    logged = (stack.home / "worker.log").read_text().splitlines()
    calls = [json.loads(line) for line in logged if run.id in line and "A model call ended." in line]
    assert sum(each["usd"] or 0 for each in calls) == pytest.approx(status.cost_usd)


def test_a_failed_batch_and_the_deadline_each_bring_the_normal_tier(stack, provider, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    provider.batches.are_stalled = True
    stalled = stack.begin("Loop", patient(repo, OPUS, TERRA, patient_hours=1 / 1000))
    assert_the_ledger_is_true(stalled.accepted(), provider)
    assert (services(provider, "maker"), services(provider, "verifier")) == (["normal"], ["normal"])
    assert all(each.results[0]["result"] == {"type": "canceled"} for each in provider.batches.made.values())

    provider.open_new_account()
    faults = {"batch": [Fault.status(500)], "flex": [Fault.no_capacity()], "normal": []}
    provider.trouble = lambda seen: faults[seen.service] and faults[seen.service].pop()
    refused = stack.begin("Loop", patient(repo, OPUS, TERRA))
    assert_the_ledger_is_true(refused.accepted(), provider)
    assert not any(faults.values())
    assert (services(provider, "maker"), services(provider, "verifier")) == (["normal"], ["flex"])


def test_a_backlog_and_a_schedule_are_offered_patience_at_its_price_and_a_backlog_hands_it_on(
    stack, provider, scripted, repo, tmp_path
):
    scripted.maker, file = writes({"calc.py": FIXED}), tmp_path / "backlog.json"
    models = {"maker": TERRA, "verifier": WITHOUT_FLEX}
    (leap := tmp_path / f"leap-{uuid4().hex[:6]}.json").write_text(
        json.dumps(job(repo, models=models, schedule="0 0 29 2 *"))
    )
    added = stack.cli("schedule", "add", leap)
    stack.cli("schedule", "remove", leap.stem)
    offer = " ".join((added.stdout + added.stderr).split())
    assert "gpt-6.1-terra: $0.5 and $2.5 at the flex tier, instead of $1 and $5" in offer
    assert "gpt-6.2-sol: $1 and $5 in a batch, instead of $2 and $10" in offer

    file.write_text(json.dumps(backlog_of_one(repo, models=models)))
    provider.batches.on_making = lambda _: Fault.status(500)  # its receipt is lost
    backlog = RunHandle(stack, stack.cli("run", file, "--patient", "--detach").stdout.strip())
    assert backlog.ended().outcome == "accepted"
    assert (services(provider, "maker"), services(provider, "verifier")) == (["flex"], ["batch"])
    assert (len(provider.batches.made), provider.openai_batches.files) == (1, {})


def test_halfway_through_its_minutes_a_backlog_cancels_its_batches(stack, provider, scripted, repo):
    scripted.maker, provider.batches.are_stalled = writes({"calc.py": FIXED}), True
    models = {"maker": WITHOUT_FLEX, "verifier": OPUS}
    provider.batches.on_making = lambda _: Fault.status(500)  # even one whose receipt is lost
    backlog = stack.begin("Backlog", backlog_of_one(repo, models=models, patient=True))
    eventually(lambda: provider.batches.made)
    halfway = (
        update(runs).where(runs.c.key == backlog.state.key).values(seconds_used=runs.c.seconds_limit / 2)
    )
    stack.call(stack.store.write(lambda db: db.execute(halfway)))

    assert backlog.ended().outcome == "accepted"
    assert (services(provider, "maker"), services(provider, "verifier")) == (["normal"], ["normal"])
    assert [each.results[0]["result"] for each in provider.batches.made.values()] == [{"type": "canceled"}]


def test_slow_checks_buy_the_long_cache_and_a_slow_verifier_brings_a_refresh(own_stack, repo):
    own_stack.env["LOOPWRIGHT_PROVIDERS__ANTHROPIC__CACHE_SECONDS"] = "0.5"
    own_stack.env["LOOPWRIGHT_TEMPORAL__LONGEST_HISTORY"] = str(LONGEST_HISTORY)
    provider = own_stack.up().provider
    provider.script = ScriptedRoles(maker=writes({"calc.py": FIXED}), verifier=(slow := Hold(approves)))
    models = {"maker": OPUS, "verifier": "anthropic:claude-fable-5-2"}
    run = own_stack.begin("Loop", job(repo, f"sleep 0.5; {CHECK}", models=models))
    slow.wait()
    first = run.execution
    assert run.state.caches
    while len(run.history().events) <= LONGEST_HISTORY:
        run.signal("steer")
    run.signal("steer", "Go on.")
    eventually(lambda: run.state.words)  # so that no save is left to put the new history off
    slow.release()
    status = run.accepted()
    assert run.execution != first, "it continued as new just as the wait for a refresh ended"
    assert {bill.model for bill in provider.bills if bill.usage.cache_write_long} == {"claude-opus-5-6"}
    assert_the_ledger_is_true(status, provider)

    provider.script.verifier = slow = Hold(approves)
    unchecked = [{"id": "doubles", "text": "It doubles"}]
    run = own_stack.begin("Loop", job(repo, models=models) | {"criteria": unchecked})
    eventually(lambda: REFRESH_CACHE.name in run.history().to_json())
    slow.release()
    run.accepted()
    assert not run.state.caches


def test_a_refresh_carries_a_maker_to_its_next_round_and_is_never_sent_late(
    stack, provider, scripted, repo, monkeypatch
):
    async def refresh(cache, started=None):
        attempt = ActivityEnvironment()
        attempt.info = replace(attempt.info, started_time=started or datetime.now(UTC))
        async with aclosing(Catalog(stack.settings)) as catalog:
            resources = Resources(stack.settings, stack.store, catalog, None, None, searchable=False)
            request = RefreshCacheInput(run=run.state.key, cache=cache)
            return (await attempt.run(refresh_cache.bind(resources), request)).cache

    for name, value in provider.environment().items():
        monkeypatch.setenv(name, value)
    scripted.maker = steps(writes({"calc.py": FIXED}), writes({"notes.txt": "Mended."}))
    scripted.verifier = in_turn(slow := Hold(finds("A case is missing.")), approves)
    provider.clock = lambda seen: 240 if not seen.body["max_tokens"] else 480 * (len(seen.messages) - 1)
    run = stack.begin("Loop", job(repo, models={"maker": OPUS, "verifier": SONNET}))
    slow.wait()
    cache = eventually(lambda: run.state.caches.get("maker of whole"))
    nearly_expired = cache.model_copy(update={"used_at": cache.used_at - cache.lifetime * 0.95})
    assert stack.call(refresh(nearly_expired)) is None
    for obstacle in ((runs.c.held, True), (runs.c.usd_limit, 0), (runs.c.seconds_limit, 0)):
        with changed(run, *obstacle):
            assert stack.call(refresh(cache)) is None
    provider.trouble = lambda _: Fault.status(400)
    assert stack.call(refresh(cache)) is None
    provider.trouble, overtaken = None, datetime.now(UTC)
    assert provider.refreshes == []
    assert stack.call(refresh(cache)).refreshes_left == cache.refreshes_left - 1
    slow.release()

    run.gate("deliver")
    with pytest.raises(Expected, match="a later attempt has taken over"):
        stack.call(refresh(cache, overtaken))
    assert_the_ledger_is_true(run.accepted(), provider)
    first, refreshed, second = (bill.usage for bill in provider.bills if bill.model == "claude-opus-5-6")
    assert (refreshed.cache_read, refreshed.cache_write, refreshed.output) == (first.input, 0, 0)
    assert second.cache_read == first.input, "eight minutes later"
