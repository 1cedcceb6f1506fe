import csv
from pathlib import Path

import pytest

from loopwright.domain.core.job import Job, ResearchJob
from loopwright.domain.proof.state import LoopState
from loopwright.domain.research.state import ResearchState
from loopwright.store import runs
from loopwright.testing import call
from tests.support.repos import FIXED, job
from tests.support.scripts import plans, requests, steps, writes
from worker.supervisor import processes

NOTE = "It broke on negative numbers"
SOUND, UNSOUND = "Check arithmetic with negative input too.", "Never check anything."


def proposes(*texts, evidence=NOTE):
    return call("submit", lessons=[{"text": text, "evidence": evidence} for text in texts])


def costs_of(stack, run):
    return next(row for row in stack.json("costs") if row["id"] == run.id)


def publish(stack, *states):
    def write(db):
        for state in states:
            runs.control(db, state)
            runs.publish(db, state)

    stack.call(stack.store.write(write))


def ended(run_id, outcome="rejected", goal="Mend it", repo=None, **fields):
    order = Job(goal=goal, repo=repo)
    return LoopState(key=run_id, id=run_id, kind="loop", job=order, outcome=outcome, **fields)


def test_feedback_corrects_the_record_and_only_accepted_lessons_reach_planning(stack, scripted, repo):
    scripted.maker = steps(writes({"calc.py": FIXED}), writes({"NOTES.md": "Doubles.\n"}))
    scripted.reflector = steps(proposes("Invented.", evidence="Nobody said this"), proposes(SOUND, UNSOUND))
    billed = stack.provider.billed_usd
    run = stack.begin("Loop", job(repo))
    run.reject("deliver", note="Add notes")
    folder = Path(run.accepted().folder)
    delivered = run.read("PLAN.md")
    assert "- Result: approved after rework\n- Sent back at delivery: Add notes\n" in delivered

    given = stack.json("feedback", run.id, "--adopted", "70%", "--rework-minutes", 25, "--note", NOTE)
    numbers = {lesson["text"]: lesson["number"] for lesson in given["lessons"]}
    assert numbers.keys() == {SOUND, UNSOUND}
    assert "return number * 2" in requests(stack.provider, "reflector")[0].messages[0]
    assert run.read("PLAN.md").endswith(f"70% adopted, with 25 min of rework\n- Note: {NOTE}\n")
    assert delivered in [file.read_text() for file in folder.glob("versions/PLAN.*")]
    row = costs_of(stack, run)
    assert (row["result"], row["runs"], row["retries"], row["rework_minutes"]) == ("70% adopted", 1, 1, 25)
    assert row["usd_per_accepted"] == pytest.approx(stack.provider.billed_usd - billed)
    assert row["usd"] > run.status.cost_usd and row["tokens"] > 0
    assert stack.store.read_now(runs.recent)[0].status.id == run.id, "a reflection is not listed as a run"

    stack.cli("lessons", "accept", numbers[SOUND])
    scripted.commander = plans([{"id": "fix", "goal": "Fix it"}])
    stack.begin("Mission", {"goal": "Make double() right", "repo": str(repo)}).gate("execute")
    opening = requests(stack.provider, "commander")[0].messages[0]
    assert SOUND in opening and UNSOUND not in opening
    stack.cli("lessons", "drop", numbers[SOUND])
    assert [(each["text"], each["state"]) for each in stack.json("lessons")] == [(UNSOUND, "proposed")]


def test_feedback_is_kept_without_a_model_or_a_server(stack):
    publish(stack, ended("unaided", roster={"commander": "nowhere:model"}))
    said = stack.cli("feedback", "unaided", "--adopted", 100, "--rework-minutes", 5).stdout
    assert "no lessons could be drawn" in said and "nowhere" in said

    # The scripted provider's port is ours, and no Temporal server.
    serverless = stack.env | {"LOOPWRIGHT_TEMPORAL__ADDRESS": stack.provider.url.removeprefix("http://")}
    given = stack.json("feedback", "unaided", "--adopted", 40, env=serverless)
    assert (given["result"], given["feedback"]["rework_minutes"]) == ("40% adopted", 5)
    assert "Temporal" in given["trouble"]
    assert processes.running(stack.home, "worker"), "a wrong address does not stop the worker"


def test_costs_add_up_by_job_and_text_stays_text(own_stack):
    formula = "=1+1"
    unjudged = [ended(f"failed-{number}", "failed", formula) for number in range(5)]
    publish(own_stack, ended("a", goal=formula), ended("b", goal=formula), *unjudged)
    publish(own_stack, ended("elsewhere", goal=formula, repo="/other"))

    other, repeated = csv.DictReader(own_stack.cli("costs", "--csv").stdout.splitlines())
    assert (other["job"], other["result"], other["advice"]) == ("'=1+1", "not adopted", "")
    assert (repeated["runs"], repeated["result"], repeated["usd_per_accepted"]) == ("7", "failed", "")
    assert "2 of its last 2 results needed rework. Fix its criteria" in own_stack.cli("costs").stdout

    publish(
        own_stack,
        ResearchState(key="r", id="r", kind="research", job=ResearchJob(goal="Why?"), outcome="accepted"),
    )
    assert own_stack.json("costs")[0].items() >= {"id": "r", "result": "accepted", "accepted": 1}.items()


def test_bad_feedback_and_unknown_lessons_are_refused(own_stack):
    publish(own_stack, ended("open", None))
    assert "has not finished" in own_stack.cli("feedback", "open", "--adopted", 50, code=2).stderr
    assert "--adopted" in own_stack.cli("feedback", "open", "--adopted", 101, code=2).stderr
    assert "no lesson 9" in own_stack.cli("lessons", "accept", 9, code=2).stderr
