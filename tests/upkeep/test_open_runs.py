"""The first release leaves workflows of every type open, and today's code goes on with them.

They all share one stack, since starting it is what takes time. So each case is a generator in three parts: it
acts under the old worker, then while there is no worker, and then checks what the new workers make of it.
"""

import asyncio
import json
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from temporalio.client import ScheduleOverlapPolicy, WorkflowExecutionStatus

from loopwright.domain.core.activity_types import RESUME
from loopwright.domain.secrets.masking import NOTICE_URLS
from loopwright.domain.text.strings import digest
from loopwright.store.database import Store
from loopwright.testing import call
from tests.support import research
from tests.support.briefs import Weekly, feed, highlights, item, sorts, titles
from tests.support.missions import DOCUMENT, FIX, mission
from tests.support.release import LastingRun, Upgrading
from tests.support.replay import replay_failures
from tests.support.repos import BROKEN, FIXED, branches, git, job, repository
from tests.support.scripts import DONE, Hold, ScriptedRoles, plans, reports, requests, role, steps, writes
from tests.support.stack import BIN, continue_as_new, eventually
from worker.client import connect
from worker.supervisor import control
from worker.upgrading import Upgrader, first_task

FIXES = writes({"calc.py": FIXED})


class World(SimpleNamespace):
    def script(self, seen):
        """Each run has its name in its goal, and so in its requests. Briefs share a scripted."""
        name = next((name for name in self.scripted_by_run if f"<{name}>" in seen.text), "")
        return self.scripted_by_run[name](seen)

    def job(self, name, maker=FIXES, **fields):
        self.scripted_by_run[name] = ScriptedRoles(maker=maker)
        repo = repository(self.folder / name, {"calc.py": BROKEN, "README.md": "Doubles numbers.\n"})
        return job(repo, "grep -q '[*] 2' calc.py", goal=f"Double it <{name}>", **fields)

    def loop(self, name, maker=FIXES, **fields):
        return self.stack.begin("Loop", self.job(name, maker, **fields), run_id=name)

    def asked(self, name, who):
        return [seen for seen in requests(self.stack.provider, who) if f"<{name}>" in seen.text]

    def hold(self, reply):
        self.holds.append(Hold(reply))
        return self.holds[-1]

    def upgrade_and_crash(self, run, workers=1):
        """As workers do that die just after it, before they have taken any task."""

        async def upgrade(store):
            upgrader = Upgrader(self.stack._client, store, "loopwright", set())
            await asyncio.gather(*(upgrader.upgrade(run.id) for _ in range(workers)))

        with closing(Store(self.stack.settings)) as store:
            self.stack.call(upgrade(store))


def executions(run):
    async def count():
        return len([each async for each in run.stack._client.list_workflows(f"WorkflowId = '{run.id}'")])

    return run.stack.call(count())


def signals_count_once_whenever_they_came(world):
    run = world.loop("signalled")
    gate = run.gate("deliver")
    for signal in (("pause",), ("steer", "Be brief."), ("approve", "junk"), ("hurry",), ("resume",)):
        run.signal(*signal)
    eventually(lambda: len(run.saved["ignored"]) == 2 and not run.saved["paused"])
    key, spent = run.published.key, run.status.cost_usd
    yield
    run.signal("steer", "Be brief.")
    world.upgrade_and_crash(run, workers=3)
    run.signal("steer", "Be kind.")
    yield
    eventually(lambda: len(run.upgraded().state.steering) == 3)
    eventually(lambda: run.query("status")["gates"])  # a task that timed out loads the state anew
    status = run.query("status")
    assert [each["id"] for each in status["gates"]] == [gate.id] and len(status["ignored"]) == 2
    assert "* 2" in run.query("document", "diff")["text"]
    run.accepted()
    assert run.state.steering == ["Be brief.", "Be brief.", "Be kind."] and run.log().count("Paused.") == 1
    assert (run.published.key, run.status.cost_usd, executions(run)) == (key, spent, 2)
    assert len([each for each in world.hooks.at() if "signalled waits" in each["title"]]) == 1
    assert world.stack.call(replay_failures([run.history()])) == []


def a_worker_that_wakes_and_resets_again_loses_nothing(world):
    run = world.loop("twice")
    gate = run.gate("deliver")
    run.signal("steer", "First.")
    eventually(lambda: run.saved["steering"])
    point = world.stack.call(first_task(world.stack.handle(run.id)))
    yield
    run.signal("steer", "Second.")
    world.upgrade_and_crash(run)
    run.signal("steer", "Third.")
    yield
    eventually(lambda: len(run.state.steering) == 3)
    world.stack.call(Upgrader(world.stack._client, None, "loopwright", set()).reset(run.id, point))
    assert run.approve("deliver").id == gate.id and run.ended().outcome == "accepted"
    assert run.state.steering == ["First.", "Second.", "Third."]


def a_gate_answered_with_no_worker_after_continuing_as_new(world):
    run = world.loop("answered", steps(DONE, DONE, FIXES))
    gate = run.gate("escalation")
    continue_as_new(run)
    run.signal("steer", "Go on.")
    eventually(lambda: run.saved["steering"])
    yield
    run.approve("escalation", note="Multiply.")
    yield
    assert run.accepted().round == 3 and next(iter(run.saved["answers"])) == gate.id
    assert [seen.turn for seen in world.asked("answered", "maker")] == [0, 1, 2]
    assert run.state.steering == ["Go on."]


def an_approval_given_during_a_pause_is_delivered_once(world):
    run = world.loop("paused")
    run.gate("deliver")
    run.signal("pause")
    gate = run.approve("deliver")
    eventually(lambda: gate.id in run.saved["answers"])
    yield
    yield
    assert run.upgraded().status.state == "paused" and not branches(world.folder / "paused")
    run.signal("resume")
    assert run.ended().outcome == "accepted"
    assert branches(world.folder / "paused") == ["loopwright/paused"]


def gates_that_hold_a_run_still_take_effect(world):
    poor = world.loop("poor", limits={"usd": 0.001})
    blocked = world.loop("blocked", models={"maker": "local:unheard-of"})
    poor.gate("budget")
    gate = blocked.gate("blocked")
    yield
    poor.approve("budget", amount=5)
    yield
    assert poor.accepted().limit_usd == 5.001
    assert blocked.upgraded().approve("blocked", choice="anthropic:claude-sonnet-5-6@low").id == gate.id
    blocked.accepted()
    assert [seen.effort for seen in world.asked("blocked", "maker")] == ["low"]


def a_cancellation_is_kept_and_a_resumed_run_keeps_its_key(world):
    run = world.loop("cancelled")
    run.gate("deliver")
    key = run.published.key
    world.stack.call(world.stack.handle(run.id).cancel())
    eventually(lambda: run.described().close_time)
    world.stack.begin("Loop", RESUME, run_id=run.id)
    eventually(lambda: run.status.gates)
    yield
    world.stack.call(world.stack.handle(run.id).cancel())
    yield
    eventually(lambda: run.described().status == WorkflowExecutionStatus.CANCELED)
    assert run.status.outcome == "stopped"
    world.stack.cli("resume", run.id)
    run.accepted()
    assert (run.published.key, run.saved["resumed"], len(world.asked(run.id, "maker"))) == (key, 2, 1)


def a_scheduled_run_stays_its_schedules(world):
    file = world.folder / "yearly.json"
    file.write_text(json.dumps(world.job("yearly") | {"schedule": "0 9 1 7 *"}))
    world.stack.cli("schedule", "add", file)
    run = LastingRun(world.stack, world.stack.json("schedule", "trigger", "yearly")["id"])
    gate = run.gate("deliver")
    yield
    yield
    assert run.upgraded().gate("deliver").id == gate.id
    eventually(lambda: "next_scheduled_run" in str(run.history().events), what="asking when the gate lapses")
    assert run.id in world.stack.cli("schedule", "trigger", "yearly", code=2).stderr
    schedule = world.stack._client.get_schedule_handle("yearly")
    world.stack.call(schedule.trigger(overlap=ScheduleOverlapPolicy.CANCEL_OTHER))  # as its next time would
    assert eventually(lambda: run.status.outcome) == "stopped"
    eventually(lambda: world.stack.call(schedule.describe()).info.num_actions == 2)


def a_question_that_is_no_longer_asked_is_withdrawn(world):
    run = world.loop("reworded")
    gate = run.gate("deliver")
    yield
    saved = run.saved | {"asked": {digest("In other words?"): gate.id}}
    query = "UPDATE publications SET state = :state WHERE run = :key"
    world.stack.sql(query, state=json.dumps(saved), key=run.published.key)
    yield
    eventually(lambda: [each.id != gate.id for each in run.status.gates] == [True])
    run.accepted()


def an_old_worker_that_is_still_about_cannot_undo_the_upgrade(world):
    run = world.loop("straggler")
    gate, before = run.gate("deliver"), run.saved
    world.upgrade_and_crash(run)
    eventually(lambda: run.query("status")["gates"])  # the old worker has done the job all over again
    assert run.saved == before
    yield
    yield
    assert run.upgraded().approve("deliver").id == gate.id
    assert run.ended().outcome == "accepted"


def a_queued_run_starts_and_a_closed_one_is_still_shown(world):
    closed = world.loop("closed")
    closed.accepted()
    eventually(lambda: closed.described().close_time)
    yield
    queued = world.loop("queued")
    queued.signal("steer", "Be early.")
    yield
    queued.accepted()
    assert (queued.state.steering, executions(queued), executions(closed)) == (["Be early."], 1, 1)
    assert world.stack.json("show", "closed")["outcome"] == "accepted"
    assert "* 2" in world.stack.cli("diff", "closed").stdout
    assert world.stack.call(world.stack.handle("closed").result())["outcome"] == "accepted"


def a_brief_at_its_gate_and_a_notice_between_tries(world):
    world.site.pages["/two.xml"] = feed(item("Prices rise"), item("Prices drop"))
    world.scripted_by_run[""].highlighter = highlights(conflicts=[{"items": [1, 2], "text": "Up, or down?"}])
    world.hooks.answers["late"] = lambda: 503
    run = Weekly(world.stack, world.site, world.folder / "briefs").begin("/two.xml")
    gate, title = run.gate("question"), f"{run.id} waits"
    world.scripted_by_run[""].highlighter = highlights()
    world.hooks.titled(title, "late")
    yield
    world.hooks.answers.clear()
    tried = len(world.hooks.at("late"))
    yield
    sent = f"The gate notice for {gate.id} was sent to target"
    eventually(lambda: any(title in each["title"] for each in world.hooks.at("late")[tried:]))
    assert run.upgraded().approve("question").id == gate.id
    assert run.ended().outcome == "accepted" and run.log().count(f"{sent} 1 (json).") == 1
    assert len(list((world.folder / "briefs").rglob("*.md"))) == 1


def missions_at_a_gate_and_in_mid_task(world):
    fix = FIX | {"criteria": [FIX["criteria"][0] | {"check": "grep -q '[*] 2' calc.py"}]}
    runs, held = [], world.hold(writes({"NOTES.md": "Doubles.\n"}))

    def maker(seen):
        return held(seen) if "This one is `document`" in seen.text else FIXES

    for name in ("planned", "drafted", "underway"):
        order = mission(world.job(name)["repo"], goal=f"Double it <{name}>")
        tasks = [fix | {"goal": f"Fix it <{name}>"}, DOCUMENT | {"goal": f"Document it <{name}>"}]
        found = reports((f"The {name} one doubles", "README.md", "Doubles numbers"))
        world.scripted_by_run[name] = ScriptedRoles(
            commander=plans(tasks, [f"Why <{name}>?"] * (name != "planned")), researcher=found, maker=maker
        )
        runs.append(world.stack.begin("Mission", order, run_id=name))
    planned, drafted, underway = runs
    gate = planned.gate("research")  # with no question, so today's code would not have opened it
    drafted.approve("research")
    worded_otherwise = drafted.gate("execute")
    underway.approve("research")
    underway.approve("execute")
    held.wait()
    yield
    drafted.reject("execute", note="Shorter.")
    yield
    assert drafted.upgraded().gate("execute") and worded_otherwise.id in drafted.state.answers
    assert drafted.state.drafts[1].sent_back == "Shorter."
    assert planned.upgraded().approve("research").id == gate.id
    planned.gate("execute")
    place = underway.accepted().delivery.place
    assert git(world.folder / "underway", "diff", "--name-only", "main", place).split() == [
        "NOTES.md",
        "calc.py",
    ]
    assert [len(world.asked(run.id, "commander")) for run in runs] == [2, 3, 2]


def every_other_type_in_mid_round(world):
    stack, site = world.stack, world.site
    site.pages |= {
        "/alpha": research.article("Alpha costs $120 a month."),
        "/one.xml": feed(item("Prices fall")),
    }
    making = world.hold(DONE)
    loop = world.loop("midround", steps(call("write_file", path="calc.py", content=FIXED), making))
    found = world.hold(
        reports(("Alpha costs $120 a month.", f"{site.url}/alpha", "Alpha costs $120 a month."))
    )
    world.scripted_by_run["asking"] = ScriptedRoles(researcher=found)
    inquiry = stack.begin("Research", research.job(site, "Alpha <asking>?"))
    sorting = world.scripted_by_run[""].sorter = world.hold(sorts)
    brief = Weekly(stack, site, world.folder / "other-briefs").begin("/one.xml")
    lesson = {"text": "Name the operation.", "evidence": "Too slow."}
    reflecting = world.scripted_by_run["closed"].reflector = world.hold(call("submit", lessons=[lesson]))
    with subprocess.Popen(
        [*stack.program, "feedback", "closed", "--adopted", "80", "--note", "Too slow."], env=stack.env
    ) as asking:
        for held in (reflecting, making, found, sorting):
            held.wait()
        asking.kill()
    yield
    yield
    loop.accepted()
    assert [seen.turn for seen in world.asked("midround", "maker")] == [0, 1, 1]
    assert inquiry.ended().outcome == "accepted"
    assert titles(Path(brief.ended().delivery.place).read_text()) == ["Prices fall"]
    ((reflection,),) = stack.sql("SELECT id FROM runs WHERE about IS NOT NULL")
    assert stack.call(stack.handle(reflection).result()) == ""
    assert [each["text"] for each in stack.json("lessons")] == [lesson["text"]]


# Those that hold a request come late, so that it is still in flight when the old worker is killed.
CASES = (
    signals_count_once_whenever_they_came,
    a_worker_that_wakes_and_resets_again_loses_nothing,
    a_gate_answered_with_no_worker_after_continuing_as_new,
    an_approval_given_during_a_pause_is_delivered_once,
    gates_that_hold_a_run_still_take_effect,
    a_cancellation_is_kept_and_a_resumed_run_keeps_its_key,
    a_scheduled_run_stays_its_schedules,
    a_question_that_is_no_longer_asked_is_withdrawn,
    a_queued_run_starts_and_a_closed_one_is_still_shown,
    a_brief_at_its_gate_and_a_notice_between_tries,
    missions_at_a_gate_and_in_mid_task,
    every_other_type_in_mid_round,
    # It migrates the store, which the release's commands then refuse to open.
    an_old_worker_that_is_still_about_cannot_undo_the_upgrade,
)


@pytest.mark.timeout(900)
def test_what_the_first_release_left_open_goes_on(tmp_path, site, hooks, request):
    with Upgrading(tmp_path / "home") as stack:
        scripted_by_run = {"": ScriptedRoles(sorter=sorts)}
        world = World(
            stack=stack, folder=tmp_path, site=site, hooks=hooks, scripted_by_run=scripted_by_run, holds=[]
        )
        stack.provider.script = world.script
        stack.env |= {
            NOTICE_URLS: f"{hooks.url()} {hooks.url('late')}",
            "LOOPWRIGHT_TEMPORAL__LONGEST_HISTORY": "150",
        }
        cases = [case(world) for case in CASES]

        stack.start_the_release(tmp_path / "release")
        for case in cases:
            next(case)
        stack.kill_the_old("worker")
        first_new = len(stack.provider.requests)
        for held in world.holds:
            held.release()
        for case in cases:
            next(case)

        stack.install_todays_code()
        control.ensure_server(stack.settings)
        stack._client = stack.call(connect(stack.settings))
        for _ in range(2):
            worker = subprocess.Popen([BIN / "loopwright", "worker"], env=stack.env, cwd=stack.home)
            request.addfinalizer(worker.wait)
            request.addfinalizer(worker.kill)
        for case in cases:
            next(case, None)

        old, new = stack.provider.requests[:first_new], stack.provider.requests[first_new:]
        in_flight = Counter(maker=2, researcher=1, sorter=1, reflector=1)
        bought = {seen.digest for seen in old}
        again = Counter(role(seen) for seen in new if seen.digest in bought and "<yearly>" not in seen.text)
        assert again <= in_flight, "only a reply that never came may be asked for again"
        assert stack.provider.violations == []
