"""A verifier's FAIL with a command: confirmed, run before later verifiers, and open to dispute."""

import re

from loopwright.testing import Call, Say, call
from tests.support.missions import by_task, mission, task
from tests.support.repos import FIXED, job
from tests.support.scripts import DONE, approves, finally_, finds, in_turn, plans, requests, steps, writes

POSITIVE_ONLY = "def double(number):\n    return abs(number) * 2\n"
SCRIPT = "from calc import double\nassert double(-3) == -6, f'got {double(-3)}'\n"
NEGATIVE = {"reason": "Negative numbers lose their sign.", "evidence": "AssertionError: got 6"}


def after(command, script):
    return lambda seen: Say(calls=[Call("run", {"command": command}), *script(seen).calls])


def test_a_confirmed_command_stands_in_for_the_verifier_until_it_passes(stack, scripted, repo):
    write_it = f"mkdir $TMPDIR/try; cat > $TMPDIR/try/it.py <<'END'\n{SCRIPT}END"
    finding = NEGATIVE | {"command": "PYTHONPATH=. python3 -S $TMPDIR/try/it.py"}
    with_file = finding | {"files": ["$TMPDIR/try/it.py"]}
    scripted.verifier = in_turn(
        after(write_it, finds(finding, NEGATIVE | {"command": "true"})),
        finds(with_file | {"reason": "One command shows this too."}, with_file),
        approves,
    )
    scripted.maker = steps(
        writes({"calc.py": POSITIVE_ONLY}), writes({"a.md": "No fix"}), writes({"calc.py": FIXED})
    )
    run = stack.begin("Loop", job(repo, limits={"stall": 3}))
    facts = run.gate("deliver").facts

    _, corrected, last = requests(stack.provider, "verifier")
    assert (
        "name it in `files`" in corrected.results[-1] and "exits 0 on a clean copy" in corrected.results[-1]
    )
    assert "In round 1, `goal` failed" in last.messages[0] and "passes now" in last.messages[0]
    _, second, third = (seen.messages[-1] for seen in requests(stack.provider, "maker"))
    assert second.count(SCRIPT) == third.count(SCRIPT) == 1
    assert "says the engine" in third and "got 6" in third
    assert [each.verifier is not None for each in run.state.tasks["whole"].rounds] == [True, False, True]
    assert [each.count(NEGATIVE["reason"]) for each in (second, third)] == [1, 1]
    assert f"# {NEGATIVE['reason']}" not in last.messages[0], "the findings above give it"
    assert "Commands that showed a fault in an earlier round, and pass now: 1" in facts
    assert run.read("REPORT.md").count(SCRIPT) == 1


def test_a_command_that_cannot_be_confirmed_is_dropped_and_the_finding_stays(stack, scripted, repo):
    finding = {"reason": "It is wrong.", "evidence": "return abs(number) * 2"}
    scripted.verifier = steps(
        finds(finding | {"command": "python3 calc.py; false", "files": ["./calc.py"]}),
        finds(finding | {"command": "python3 gone.py", "files": ["gone.py"]}),
        finds(finding | {"command": "python3 gone.py", "evidence": "[Exit code 2.]"}),
        finds(finding | {"command": "python3 gone.py"}),
    )
    scripted.maker = writes({"calc.py": POSITIVE_ONLY})
    run = stack.begin("Loop", job(repo, limits={"rounds": 1}))
    assert "It is wrong." in run.gate("escalation").comparisons[0].evidence["Round 1"]

    first, second, third = requests(stack.provider, "verifier")[-1].results
    assert "belongs to the work" in first and "cannot be read" in second and "not in the diff" in third
    assert run.state.tasks["whole"].latest.reproductions == []


def test_a_flaky_command_is_neither_confirmed_nor_left_to_block_the_work(stack, scripted, repo, site):
    # Each of two tries to confirm it runs it twice, and so does the next round.
    answers = iter(["bad", "good", "bad", "bad", "bad", "good"])
    site.pages["/"] = lambda: next(answers)
    ask = f"import urllib.request as web; it = web.urlopen('{site.url}').read(); assert it == b'good', it"
    finding = finds(
        {"reason": "It is bad.", "command": f'python3 -S -c "{ask}"', "evidence": "AssertionError: b'bad'"}
    )
    scripted.maker, scripted.verifier = writes({"calc.py": FIXED}), in_turn(finding, finding, approves)
    run = stack.begin("Loop", job(repo, services=[site.address], limits={"hunk_seconds": 60}))
    assert "Not tried, since the checks use a shared service: calc.py:2" in run.gate("deliver").facts

    _, second, last = requests(stack.provider, "verifier")
    assert requests(stack.provider, "maker")[-1].messages[-1].count(ask) == 1
    assert "is flaky" in second.results[0] and "failed once and passed once" in last.messages[0]


def test_a_disputed_command_goes_to_the_person_who_upholds_or_dismisses_it(stack, scripted, repo):
    def disputes(seen):
        name = re.search(r"The command `(\w+)`", seen.messages[-1])[1]
        return call(
            "submit", summary="Unchanged.", disputes=[{"id": name, "reason": "Nobody asked for that."}]
        )

    stray = call("submit", summary="No.", disputes=[{"id": "tests", "reason": "Unfair."}])
    unasked = {"reason": "It has no triple().", "command": "grep -q triple calc.py"}
    scripted.maker = steps(writes({"calc.py": FIXED}), stray, disputes)
    scripted.verifier = in_turn(finds(unasked), finds(unasked), approves)
    run = stack.begin("Loop", job(repo))

    gate = run.approve("escalation", choice="retry")
    assert "The maker disputes" in gate.question and "dismiss" in gate.choices
    assert "grep -q triple calc.py" in gate.facts[-2] and "Nobody asked for that." in gate.facts[-1]
    run.approve("escalation", choice="dismiss")
    assert "You dismissed a command that was to show: It has no triple()." in run.gate("deliver").facts

    making, verifying = requests(stack.provider, "maker")[-1], requests(stack.provider, "verifier")[-1]
    assert (
        "No verifier's command has the id tests" in making.text
        and "commands above stand" in making.messages[-1]
    )
    assert "The person dismissed" in verifying.messages[0] and "has been dismissed" in verifying.results[0]
    assert "Nobody asked" not in verifying.text and run.status.round == 3


def test_a_missions_whole_owes_the_commands_of_its_tasks_and_of_the_final_review(stack, scripted, repo):
    def lacks(word, path):
        return {"reason": f"{path} lacks {word}.", "command": f"grep -c {word} {path}", "evidence": "0"}

    scripted.commander = plans([task("a"), task("b", depends_on=["a"], writes=["a.txt", "b.txt"])])
    scripted.maker = by_task(
        a=steps(writes({"a.txt": "done"}), writes({"a.txt": "done well"})),
        b=writes({"a.txt": "done", "b.txt": "done"}),
        whole=steps(writes({"a.txt": "done well"}), DONE, writes({"b.txt": "done twice"})),
    )
    scripted.verifier = in_turn(finds(lacks("well", "a.txt")), approves)
    scripted.reviewer = in_turn(finally_(finds(lacks("twice", "b.txt"))), scripted.reviewer)
    run = stack.begin(
        "Mission", mission(repo, criteria=[], unattended=True, limits={"rounds": 4, "stall": 4})
    )
    run.gate("deliver")

    rounds = run.state.tasks["whole"].rounds
    outcomes = [[rerun.outcome for rerun in each.reruns] for each in rounds]
    assert outcomes == [["fails"], ["passes"], ["passes", "fails"], ["passes", "passes"]]
    assert [each.verifier is not None for each in rounds] == [False, True, False, True]
