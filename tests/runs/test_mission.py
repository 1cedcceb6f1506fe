import re
import threading
from pathlib import Path

import pytest

from loopwright.testing import Fault, Say, call
from tests.support.missions import DOCUMENT, FIX, FOUND, by_task, mission
from tests.support.repos import CHECK, FIXED, git
from tests.support.scripts import DONE, WIRE_FORMATS, in_turn, plans, requests, role, steps, writes
from tests.support.stack import eventually


@pytest.mark.parametrize("model", WIRE_FORMATS)
def test_a_mission_goes_from_a_goal_to_a_branch(stack, scripted, repo, model):
    both_at_once = threading.Barrier(2, timeout=30)
    scripted.commander = plans([DOCUMENT, FIX], ["What does it do?", "Who calls it?"])
    scripted.researcher = lambda seen: both_at_once.wait() is None or FOUND
    scripted.maker = by_task(fix=writes({"calc.py": FIXED}), document=writes({"NOTES.md": "Doubles.\n"}))
    scripted.sharpener = call("submit", criteria={"fix": [{"id": "sharp", "text": "double(5) is 10"}]})
    models = dict.fromkeys(("commander", "researcher", "maker", "verifier"), model)
    billed = stack.provider.billed_usd
    run = stack.begin("Mission", mission(repo, models=models))

    run.gate("research")
    assert [role(seen) for seen in stack.provider.requests] == ["commander"]
    assert "Who calls it?" in run.read("PLAN.md")
    run.approve("research")
    assert f"Task fix is checked by `{CHECK}`, which fails today (exit code 1)" in run.gate("execute").facts
    assert requests(stack.provider, "maker") == []
    run.approve("execute")
    status = run.accepted()

    assert git(repo, "diff", "--name-only", "main", f"loopwright/{run.id}").split() == ["NOTES.md", "calc.py"]
    assert list(run.state.tasks) == ["fix", "document", "whole"]
    for researched in ("Doubles numbers", "double(5) is 10"):
        assert researched in requests(stack.provider, "commander")[1].messages[-1]
    assert not any("Plan number" in seen.text for seen in requests(stack.provider, "maker"))
    assert status.cost_usd == pytest.approx(stack.provider.billed_usd - billed)
    versions = [file.read_text() for file in sorted(Path(status.folder).glob("versions/PLAN.*"))]
    assert versions[0].startswith("# Plan v0") and versions[1].startswith("# Plan v1")
    assert versions[-1] == run.read("PLAN.md")
    assert ["## Rounds" in each for each in versions].count(True) == 2, "before its delivery, and after"
    assert "| fix | 1 | works: pass, goal: pass |" in versions[-1]
    assert re.search(r"1\. README.md .*\n.*“Doubles numbers”", run.read("RESEARCH.md"))
    assert (
        stack.json("show", run.id)["findings"][0].items()
        >= {
            "claim": "It doubles",
            "url": "README.md",
            "quote": "Doubles numbers",
            "verified": True,
        }.items()
    )


def test_each_failing_researcher_leaves_a_named_gap_and_the_others_survive(stack, scripted, repo):
    failures = {"Question 1?": Say("No.", stop="refused"), "Question 3?": Fault.status(400)}
    scripted.commander = plans([FIX], [f"Question {number}?" for number in range(5)])
    scripted.researcher = lambda seen: next(
        (failures[at] for at in failures if at in seen.messages[0]), FOUND
    )
    run = stack.begin("Mission", mission(repo))
    run.approve("research")
    risks = [fact for fact in run.gate("execute").facts if fact.startswith("Risk")]

    assert [topic.gathered.verified for topic in run.state.inquiry.topics] == [1, 0, 1, 0, 1]
    assert "<gap-" in requests(stack.provider, "commander")[-1].messages[-1]
    unknown = run.read("RESEARCH.md").partition("## Still unknown")[2]
    for question, risk in zip(failures, risks, strict=True):
        assert f"- **{question}** (no verified answer was found)" in unknown
        assert risk.startswith(f"Risk: Still unknown: {question}")


def test_a_branch_waiting_at_a_gate_reruns_none_of_its_siblings(stack, scripted, repo):
    def loses_its_model(seen):
        eventually(lambda: len(requests(stack.provider, "auditor")) == 2)
        stack.provider.missing.add(seen.model)
        return Fault.status(404)

    second = in_turn(loses_its_model, FOUND)

    def researcher(seen):
        return second(seen) if "Second?" in seen.messages[0] else FOUND

    scripted.commander, scripted.researcher = plans([FIX], ["First?", "Second?", "Third?"]), researcher
    run = stack.begin("Mission", mission(repo))
    run.approve("research")

    assert "claude-sonnet-5-6" in run.gate("blocked").question
    stack.provider.missing.clear()
    run.approve("blocked")
    run.gate("execute")
    asked = sorted(seen.messages[0].split()[-1] for seen in requests(stack.provider, "researcher"))
    assert asked == ["First?", "Second?", "Second?", "Third?"]


def test_a_plan_sent_back_is_redrafted_and_the_chosen_models_are_used(stack, scripted, repo):
    scripted.commander, scripted.researcher = plans([FIX], ["Why?"]), FOUND
    scripted.maker = writes({"calc.py": FIXED})
    run = stack.begin("Mission", mission(repo))

    first = run.reject("research", note="Smaller steps, please.")
    second = run.gate("research")
    assert second.id != first.id
    assert "Smaller steps, please." in requests(stack.provider, "commander")[1].messages[-1]
    run.approve("research", choice="openai:gpt-6-luna@max")
    assert run.approve("execute", choice="openai:gpt-6-luna@max").choices[0] == "tiered"
    run.accepted()

    used = {
        (seen.model, seen.effort) for who in ("researcher", "maker") for seen in requests(stack.provider, who)
    }
    assert used == {("gpt-6-luna", "max")}
    assert len(requests(stack.provider, "verifier")) == 1, "a single task is the whole, and is proved once"


def test_the_persons_criteria_hold_whatever_the_plan_says(stack, scripted, repo):
    scripted.commander, scripted.maker = plans([{"id": "idle", "goal": "Do nothing"}]), DONE
    criteria = [{"id": "mine", "text": "It doubles", "check": CHECK}]
    run = stack.begin("Mission", mission(repo, unattended=True, criteria=criteria))
    assert "No progress on mine" in run.gate("escalation").question


def test_an_invalid_plan_is_sent_back_with_the_reason_and_then_goes_to_a_person(stack, scripted, repo):
    circle = plans([FIX | {"depends_on": ["document"]}, DOCUMENT])
    scripted.commander = in_turn(circle, circle, circle, circle, steps(plans([FIX])))
    run = stack.begin("Mission", mission(repo))

    assert "in a circle" in run.approve("blocked").question
    run.gate("execute")
    assert "in a circle" in stack.provider.requests[1].results[0]
