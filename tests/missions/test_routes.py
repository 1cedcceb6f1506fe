import re

from loopwright.testing import Call, Say, call
from tests.support.missions import FIX, mission
from tests.support.repos import CHECK, FIXED, branches
from tests.support.scripts import DONE, plans, requests, role, steps, writes

CRITERIA = [{"id": "mine", "text": "It doubles", "check": CHECK}]


def test_a_small_task_goes_direct_is_labelled_unverified_and_still_waits_at_deliver(stack, scripted, repo):
    scripted.commander = plans(
        [FIX], ["Why?"], suitability={"large_enough": False, "reason": "It is one character."}
    )
    scripted.maker = steps(DONE, writes({"calc.py": FIXED}))
    run = stack.begin("Mission", mission(repo, criteria=CRITERIA))

    gate = run.approve("suitability")
    assert gate.choices == ["direct", "advisor", "full"]
    assert gate.facts[:2] == ["It is too small to repay a full loop.", "It is one character."]
    assert all(re.search(r"About \$[\d.]+ to \$[\d.]+$", each) for each in gate.meanings.values())
    assert "It must pass 1 check of yours and 1 check from the plan, but no" in gate.meanings["direct"]
    assert "not independently verified" in run.gate("deliver").question
    assert branches(repo) == []
    run.approve("deliver")
    assert run.ended().outcome == "unverified"
    assert [role(seen) for seen in stack.provider.requests] == ["commander", "maker", "maker"]
    stack.cli("watch", run.id)


def test_an_advised_maker_must_consult_before_it_commits_on_a_repeated_error_and_at_the_end(
    stack, scripted, repo
):
    scripted.commander = plans([FIX], suitability={"checkable": False})
    write, fail = (
        Call("write_file", {"path": "calc.py", "content": FIXED}),
        Call("run", {"command": "exit 3"}),
    )
    consult = Call("consult", {"question": "Is this right?"})
    scripted.maker = steps(
        Say(calls=[write, consult, fail, fail, write, consult, write, *DONE.calls, consult]),
        Say(calls=[Call("run", {"command": "touch late.py"}), *DONE.calls, consult]),
        DONE,
    )
    scripted.advisor = call("submit", advice="Multiply.")
    run = stack.begin("Mission", mission(repo, unattended=True))
    run.approve("deliver")
    assert run.ended().outcome == "unverified"

    last = requests(stack.provider, "maker")[-1]
    expected = [
        "before you commit",
        "Multiply.",
        "3",
        "3",
        "come twice",
        "Multiply.",
        "Wrote",
        "before you had read the result of `consult`, `run`, `write_file`",
        "Multiply.",
        "Exit code 0",
        "finished work",
        "Multiply.",
    ]
    assert all(words in result for words, result in zip(expected, last.results, strict=True))
    final = requests(stack.provider, "advisor")[-1]
    assert (last.model, final.model) == ("gpt-6.1-terra", "claude-opus-5-6")
    assert "+    return number * 2" in final.messages[0]
