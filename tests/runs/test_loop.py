import pytest

from loopwright.testing import Call, Say, call
from tests.support.repos import BROKEN, FIXED, branches, git, job
from tests.support.scripts import DONE, WIRE_FORMATS, approves, finds, in_turn, requests, steps, writes


def wrong(number):
    return writes({"calc.py": f"def double(number):\n    return {number}\n"})


@pytest.mark.smoke
@pytest.mark.parametrize("model", WIRE_FORMATS)
def test_a_failed_round_is_repaired_verified_and_delivered(stack, scripted, repo, model):
    scripted.maker = steps(
        call("read_file", path="calc.py"),
        DONE,
        call("edit_file", path="calc.py", old="+ 2", new="* 2"),
        DONE,
    )
    billed = stack.provider.billed_usd
    run = stack.begin("Loop", job(repo, models={"maker": model, "verifier": model}))

    gate = run.gate("deliver")
    assert branches(repo) == []
    assert any("same model as the maker" in fact for fact in gate.facts)
    status = run.accepted()

    assert git(repo, "show", f"loopwright/{run.id}:calc.py") == FIXED
    assert (repo / "calc.py").read_text() == BROKEN
    assert status.round == 2
    assert "AssertionError: 7" in requests(stack.provider, "maker")[2].messages[-1]
    assert len(requests(stack.provider, "verifier")) == 1, "a round that fails its checks buys no verifier"
    assert status.cost_usd == pytest.approx(stack.provider.billed_usd - billed)
    assert stack.call(stack.handle(run.id).result())["outcome"] == "accepted"


def test_the_verifier_starts_afresh_sees_nothing_of_the_maker_and_changes_nothing(stack, scripted, repo):
    first = Say("maker-only-thought", writes({"calc.py": FIXED}, summary="maker-only-claim").calls)
    scripted.maker = steps(first, writes({"NOTES.md": "Now documented.\n"}))
    vandalise = call("run", command="echo ruined > calc.py; touch planted; cat calc.py")
    scripted.verifier = in_turn(
        vandalise, finds("It is not documented."), call("run", command="ls"), approves
    )
    run = stack.begin("Loop", job(repo))
    run.accepted()

    seen = requests(stack.provider, "verifier")
    assert [each.turn for each in seen] == [0, 1, 0, 1]
    assert "ruined" in seen[1].results[0]
    assert "planted" not in seen[3].results[0]
    assert not any("maker-only" in each.text for each in seen)
    assert (
        "In round 1, `goal` failed" in seen[2].messages[0] and "It is not documented." in seen[2].messages[0]
    )
    for expected in ("double() must double", "The check passes", "+    return number * 2", "exit code 0"):
        assert expected in seen[0].messages[0]
    assert not {"write_file", "edit_file", "consult"} & set(seen[0].tools)
    assert git(repo, "diff", "--name-only", "main", f"loopwright/{run.id}").split() == ["NOTES.md", "calc.py"]
    assert git(repo, "show", f"loopwright/{run.id}:calc.py") == FIXED


def test_two_rounds_without_progress_escalate_with_the_evidence_side_by_side(stack, scripted, repo):
    scripted.maker = DONE
    run = stack.begin("Loop", job(repo))
    gate = run.gate("escalation")

    assert "No progress on tests in 2 rounds" in gate.question
    assert gate.choices == ["retry", "stronger", "override", "correct"]
    (comparison,) = gate.comparisons
    assert list(comparison.evidence) == ["Round 1", "Round 2"]
    assert all("AssertionError: 7" in evidence for evidence in comparison.evidence.values())
    assert len(stack.provider.requests) == 2

    run.reject("escalation")
    assert run.ended().outcome == "rejected"
    assert len(stack.provider.requests) == 2
    assert branches(repo) == []


def test_failing_the_last_round_goes_to_a_person_and_passing_in_the_last_is_a_pass(stack, scripted, repo):
    scripted.maker = steps(wrong(1), wrong(2), wrong(3), wrong(4), wrong(5), writes({"calc.py": FIXED}))
    run = stack.begin("Loop", job(repo))

    assert "Still failing after 3 rounds" in run.approve("escalation", note="Try multiplying.").question
    assert run.accepted().round == 6
    assert "Try multiplying." in requests(stack.provider, "maker")[3].messages[-1]


def test_fewer_findings_are_progress_and_as_many_are_a_stall(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    scripted.verifier = in_turn(finds("a", "b", "c"), finds("a", "b"), finds("a", "d"), finds("e", "f"))
    run = stack.begin("Loop", job(repo, limits={"rounds": 9}))

    assert "No progress on goal" in run.gate("escalation").question
    assert run.status.round == 4


def test_a_stronger_maker_takes_over_the_same_work(stack, scripted, repo):
    def maker(seen):
        return writes({"calc.py": FIXED} if seen.model == "claude-fable-5-2" else {"kept.txt": "kept"})

    scripted.maker = maker
    run = stack.begin("Loop", job(repo))
    run.approve("escalation", choice="stronger")
    run.accepted()
    assert git(repo, "show", f"loopwright/{run.id}:kept.txt") == "kept"


def test_overridden_work_still_waits_at_deliver_and_is_never_called_accepted(stack, scripted, repo):
    scripted.maker = wrong(1)
    run = stack.begin("Loop", job(repo))
    run.approve("escalation", choice="override")

    gate = run.gate("deliver")
    assert "failures on record" in gate.question
    assert "Overridden: The work did not pass tests, goal." in gate.facts
    assert branches(repo) == []
    run.approve("deliver")
    assert run.ended().outcome == "overridden"


def test_a_maker_that_declares_the_task_impossible_escalates_at_once(stack, scripted, repo):
    scripted.maker = call("submit", status="impossible", summary="The criteria contradict each other.")
    run = stack.begin("Loop", job(repo))
    assert "The criteria contradict each other." in run.gate("escalation").question
    assert len(stack.provider.requests) == 1


def test_a_maker_that_repeats_itself_is_warned_and_then_stopped(stack, scripted, repo):
    scripted.maker = call("run", command="echo still failing after 0.$RANDOM s")
    run = stack.begin("Loop", job(repo))

    assert "learned nothing new" in run.gate("escalation").question
    assert len(stack.provider.requests) == 9
    assert "repeated earlier ones" in stack.provider.requests[-1].messages[-1]


def test_an_agent_can_ask_and_the_verifier_hears_the_answer(stack, scripted, repo):
    asking = Call("ask_human", {"question": "Floats too?", "options": ["Yes", "No"]})
    scripted.maker = steps(Say(calls=[asking, *writes({"calc.py": FIXED}).calls]), writes({}))
    run = stack.begin("Loop", job(repo))

    assert run.approve("question", choice="No", note="Integers only.").choices == ["Yes", "No"]
    run.accepted()
    assert "No\nIntegers only." in requests(stack.provider, "verifier")[0].messages[0]
    _, after_reading = requests(stack.provider, "maker")
    assert "before you had read the result of `ask_human` above" in after_reading.results[-1]
