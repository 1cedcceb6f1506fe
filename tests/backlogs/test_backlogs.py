"""Whole backlogs: places, the one budget, allowances, stopping and going on, and the morning after."""

import json
import re
from itertools import groupby
from uuid import uuid4

from fastapi.testclient import TestClient

from console.inbox.app import create
from loopwright.store import runs
from loopwright.testing import Call, Say, call
from tests.support.backlogs import backlog, by_name, entry, groups, job_of, name_in, reaches, results, stages
from tests.support.inbox import HOSTILE
from tests.support.repos import branches, commit
from tests.support.research import article
from tests.support.scripts import Hold, reports, requests, steps, writes
from tests.support.site import Response, Site
from tests.support.stack import RunHandle, eventually
from worker.supervisor.inbox import run_path, token

ASKS = call("ask_human", question="Which tone?", options=["Dry", "Warm"])


def note(name):
    return writes({f"{name}.md": "Noted.\n"})


def asks_for(action, files=None, **fields):
    changes = [Call("write_file", {"path": path, "content": text}) for path, text in (files or {}).items()]
    return Say(calls=[*changes, Call("ask_permission", {"action": action, "reason": "Needed", **fields})])


def events(run):
    return run.stack.store.read_now(runs.history, run.published.key)


def inbox_of(stack):
    browser = TestClient(create(stack.settings), base_url="http://127.0.0.1")
    root = browser.get(f"/?token={token(stack.settings)}", follow_redirects=False).headers["location"]
    return browser, root.removesuffix("/")


def test_a_night_and_the_morning_after(stack, scripted, repo, tmp_path):
    held = Hold(note("slow"))
    scripted.maker = by_name(asks=steps(ASKS, note("asks")), slow=held)
    jobs = [
        "asks",
        entry("broken", setup="exit 7"),
        "slow",
        entry("last", goal=f"Write the note last {HOSTILE}"),
    ]
    (file := tmp_path / "night.json").write_text(json.dumps(backlog(repo, *jobs, limits={"jobs": 1})))
    run = RunHandle(stack, stack.json("run", file, "--detach")["id"])

    # Neither a gate nor a failure keeps the one place, and a job that is answered waits to have it back.
    held.wait()
    job_of(run, 1).approve("question")
    reaches(run, "queued", "stopped", "working", "unstarted")
    stack.temporal("reset", "--workflow-id", run.id, "--type", "FirstWorkflowTask", "--reason", "A test")
    stack.kill("worker")
    stack.cli("up")
    held.release()
    ended = run.ended()
    made = groupby(map(name_in, requests(stack.provider, "maker")))  # the kill cut a request
    assert [name for name, _ in made] == ["asks", "slow", "asks", "last"]
    assert ended.outcome == "partial" and "3 passed and ready to deliver, 1 ended without" in ended.summary
    assert ended.cost_usd + 1e-9 > sum(job.usd for job in results(run).jobs) > 0  # it also tries the models
    assert abs(ended.cost_usd - sum(line["usd"] for line in stack.json("costs", run.id))) < 1e-9
    assert "exited with 7" in run.read("REPORT.md") and f"{run.id}-4" in run.read("REPORT.md")

    # An approval is of what was shown, so it does not take work that was made again since.
    command = re.search(r"loopwright (approve .*)", stack.cli("watch", run.id, code=3).stdout)[1].split()
    first, second, third = command[2:5]
    browser, root = inbox_of(stack)
    shown = browser.get(root + run_path(run.id, "")).text
    assert re.findall(r'name="gate" value="(.*?)"', shown) == [first, second, third] and HOSTILE not in shown
    scripted.maker = writes({"slow.md": "Shorter.\n"})
    (slow := job_of(run, 3)).reject("deliver", note="Shorter.")
    again = slow.gate("deliver")
    taken = stack.json("approve", run.id, first, second, code=1)
    assert [each["taken"] for each in taken] == [True, False]
    assert branches(repo) == [f"loopwright/{taken[0]['run']}"]  # the command waited for the delivery
    form = {"choice": "branch", "gate": [again.id, third]}
    posted = browser.post(
        f"{root}{run_path(run.id, '')}/approvals", data=form, headers={"Origin": "http://127.0.0.1"}
    )
    assert "Your approvals are taken" in posted.text
    reaches(run, "ended", "stopped", "ended", "ended")
    eventually(lambda: groups(run) == ["delivered", "failed", "delivered", "delivered"])
    assert len(branches(repo)) == 3

    # The next night starts only what is new or corrected.
    scripted.maker = by_name()
    same = stack.begin("Backlog", backlog(repo, *jobs))
    assert same.ended().outcome == "accepted" and stages(same) == ["skipped"] * 4
    corrected = stack.begin("Backlog", backlog(repo, "asks", "broken"))
    assert corrected.ended().outcome == "accepted" and groups(corrected) == ["earlier", "ready"]


def test_pausing_and_cancelling_reach_the_jobs_at_work_and_spare_those_at_a_gate(stack, scripted, repo):
    held = Hold(call("read_file", path="README.md"))
    scripted.maker = by_name(asks=ASKS, slow=steps(held, note("slow")))
    run = stack.begin("Backlog", backlog(repo, "asks", "slow", "lost", limits={"jobs": 1}))
    held.wait()
    stack.cli("pause", run.id)
    slow = job_of(run, 2)
    eventually(lambda: slow.status.paused)
    held.release()
    reaches(run, "resting", "resting", "unstarted")
    assert "Steer one of its jobs" in stack.cli("steer", run.id, "Be brief.", code=2).stderr

    stack.cli("cancel", run.id)
    assert stages(run) == ["resting", "stopped", "unstarted"] and job_of(run, 1).status.gates
    scripted.maker = by_name(slow=note("slow"), lost=(lost := Hold(note("lost"))))
    stack.cli("resume", run.id)
    lost.wait()
    assert slow.gate("deliver") and slow.state.resumed == 1

    # A terminated workflow cannot free its own place.
    stack.call(stack.handle(job_of(run, 3).id).terminate())
    assert run.ended().outcome == "partial" and groups(run) == ["decision", "ready", "failed"]
    lost.release()
    stack.cli("resume", job_of(run, 3).id)
    reaches(run, "resting", "resting", "resting")


def test_they_reach_the_jobs_that_work_after_the_backlog_has_ended(stack, scripted, repo):
    scripted.maker = by_name()
    run = stack.begin("Backlog", backlog(repo, "one", "two", "waits"))
    assert run.ended().outcome == "accepted"
    assert "none of its jobs is at work" in stack.cli("pause", run.id, code=2).stderr

    one, two = job_of(run, 1), job_of(run, 2)
    holds = {name: Hold(writes({f"{name}.md": "Shorter.\n"})) for name in ("one", "two")}
    scripted.maker = by_name(**holds)
    for job, held in zip((one, two), holds.values(), strict=True):
        job.reject("deliver", note="Shorter.")
        held.wait()
    browser, root = inbox_of(stack)
    assert "Pause the jobs at work" in browser.get(root + run_path(run.id, "")).text
    stack.cli("pause", run.id)
    assert one.status.paused and two.status.paused and not job_of(run, 3).status.paused
    assert "Resume its jobs" in browser.get(root + run_path(run.id, "")).text

    stack.cli("cancel", two.id)  # by itself, so it is not the backlog's to resume
    assert "2 ended without a result" in " ".join(stack.cli("cancel", run.id).stdout.split())
    for held in holds.values():
        held.release()
    stack.cli("resume", run.id)
    one.gate("deliver")
    assert groups(run) == ["ready", "failed", "ready"]


def test_a_report_with_open_points_is_delivered_but_has_not_passed(stack, scripted):
    with Site({"/alpha": article(fact := "Alpha costs $120 a month."), "/beta": Response(403)}) as site:
        walled = f"{site.url}/beta"
        scripted.researcher = steps(call("fetch", url=walled), reports((fact, f"{site.url}/alpha", fact)))
        job = {"kind": "research", "goal": f"Prices {uuid4()}", "questions": ["Alpha?"], "sources": [walled]}
        run = stack.begin("Backlog", {"jobs": [job]})
        run.ended()
        (research := job_of(run, 1)).approve("blocked", choice="skip")
        assert research.ended().outcome == "partial"
    shown = stack.json("watch", run.id, code=1)
    assert [each["group"] for each in shown["jobs"]] == ["delivered"]
    assert shown["cost_usd"] + 1e-9 > shown["jobs"][0]["usd"] > 0


def test_the_total_is_hard_until_a_person_lets_one_job_pass_it(stack, scripted, repo):
    scripted.maker = by_name()
    run = stack.begin("Backlog", backlog(repo, "one", "two", "three", limits={"jobs": 2, "usd": 0.01}))
    ended = run.ended()
    assert stages(run) == ["short", "short", "unstarted"] and not stack.provider.requests
    assert "Its budget ran out" in ended.summary and ended.cost_usd < 0.01

    gate = (one := job_of(run, 1)).gate("budget")
    assert "only proven results" in stack.json("approve", run.id, gate.id, code=1)[0]["reason"]
    one.approve("budget", amount=3)
    one.gate("deliver")
    assert one.status.limit_usd == 3 and run.status.cost_usd >= one.status.cost_usd > 0
    assert job_of(run, 2).gate("budget").lacking == "backlog"


def test_what_is_allowed_ahead_opens_no_gate_and_an_outside_action_still_waits(stack, scripted, repo):
    commit(repo, {"tests/__snapshots__/note.snap": "old\n", "package.json": "{}\n", "requirements.txt": ""})
    scripted.maker = steps(
        asks_for("tests", {"tests/__snapshots__/note.snap": "new\n"}),
        # Stands in for a package manager. It fails if it is given the maker's manifest.
        asks_for("dependency", {"package.json": '{"scripts": "mine"}\n'}, command="sh install.sh ms"),
        # What the install has changed is protected too, but is allowed already.
        asks_for("tests", {"tests/__snapshots__/note.snap": "newer\n", "package.json": "{}\n"}),
        asks_for(
            "command",
            {"package.json": '{"name": "mine"}\n'},
            command="sh install.sh ms",
            way_back="None is needed",
        ),
        note("one"),
    )
    commit(repo, {"install.sh": '! grep -q mine package.json && echo "$1" > requirements.txt\n'})
    allow = {"tests": ["*.snap"], "dependencies": ["sh install.sh *"]}
    run = stack.begin("Backlog", backlog(repo, "one", allow=allow, protect=["tests/", "requirements.txt"]))
    assert run.ended().outcome == "partial"
    job = job_of(run, 1)
    assert "outside its sandbox" in job.reject("permission").question
    facts = " ".join(job.gate("deliver").facts)
    assert "note.snap" in facts and "sh install.sh ms" in facts
    assert re.search("allowed: .*note.snap.*sh install.sh ms", results(run).jobs[0].detail)
    assert "requirements.txt" in job.status.diffstat and "package.json" in job.status.diffstat


def test_a_backlog_makes_way_for_its_next_run_whose_places_its_jobs_then_take(
    stack, scripted, repo, tmp_path
):
    scripted.maker = by_name(slow=(held := Hold(note("slow"))))
    fields, name = backlog(repo, "slow", "later", limits={"jobs": 1}), f"often-{uuid4().hex[:6]}"

    def add(cron):
        (file := tmp_path / f"{name}.json").write_text(json.dumps(fields | {"schedule": cron}))
        stack.cli("schedule", "add", file)

    add("0 0 29 2 *")
    try:
        stack.cli("schedule", "pause", name)
        add("* * * * *")  # always due within the minute, though it never fires
        first = RunHandle(stack, stack.json("schedule", "trigger", name)["id"])
        assert (
            "1 still at work, 1 not started" in first.ended().summary and "takes over" in first.status.summary
        )
    finally:
        stack.cli("schedule", "remove", name)
    held.wait()
    assert first.state.schedule and job_of(first, 1).state.backlog.schedule == first.state.schedule
    second = stack.begin("Backlog", fields)
    reaches(second, "skipped", "unstarted")
    stack.cli("pause", second.id)
    eventually(lambda: job_of(first, 1).status.paused)
    stack.cli("resume", second.id)
    eventually(lambda: not job_of(first, 1).status.paused)
    held.release()
    assert second.ended().outcome == "accepted" and groups(second) == ["ready", "ready"]
    (made_way,) = (each.at for each in events(first) if "at the deliver gate" in each.text)
    assert made_way <= next(each.at for each in events(second) if "note later" in each.text)
