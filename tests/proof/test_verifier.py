import re

import pytest
from markdown_it import MarkdownIt

from loopwright.testing import Call, Say, call
from tests.support.repos import FIXED, job
from tests.support.scripts import approves, in_turn, judges, requests, steps, submitting, writes

FIX = writes({"calc.py": FIXED})
TRIAL = "python3 -S -c 'import calc; print(calc.double(21))'"


def judging(**goal):
    return lambda seen: judges(seen, **goal)


def submits(*verdicts):
    return call("submit", verdicts=[{"passed": True, "reason": "It holds."} | each for each in verdicts])


def runs(command, then):
    return Say(calls=[Call("run", {"command": command}), *then.calls])


def test_a_verdict_that_cannot_be_confirmed_is_neither_a_pass_nor_a_round(stack, scripted, repo):
    verifiers = {
        "not in the diff, a file or any output": judging(evidence="I checked, and it is fine"),
        "refused": Say("No.", stop="refused"),
        "no usable tool call": Say("It all passes."),
    }
    scripted.maker, (scripted.verifier, *successors) = FIX, verifiers.values()
    run = stack.begin("Loop", job(repo, limits={"rounds": 1}))
    for reason, successor in zip(verifiers, [*successors, approves], strict=True):
        assert reason in run.gate("blocked").question
        scripted.verifier = successor
        run.approve("blocked")

    run.gate("deliver")
    assert len(requests(stack.provider, "maker")) == 1
    assert stack.provider.requests[-1].turn == 0


def test_a_verdict_without_real_evidence_is_sent_back_with_the_reason(stack, scripted, repo):
    tests, goal = {"criterion": "tests"}, {"criterion": "goal", "part": "It doubles"}
    invented, searched = "not in the diff, a file or any output", "all 12 tests passed"
    searches = Say(
        calls=[Call("grep", {"pattern": searched}), *submits(tests, goal | {"evidence": searched}).calls]
    )
    tries = [
        (submits(tests), "Missing: goal"),
        (submits({"criterion": "style"}), "not criteria: style"),
        (submits(tests, goal | {"passed": "yes"}), "true or false"),
        (submits(tests, goal), invented),
        (submits(tests, goal | {"evidence": "diff --git"}), invented),
        (submits(tests, goal | {"passed": False, "evidence": "return number * 3"}), invented),
        (submits(tests | {"passed": False}, goal | {"evidence": "return number * 2"}), invented),
        (runs("echo all is very well", submits(tests, goal | {"evidence": "all is very well"})), invented),
        (searches, "before you had read the result of `grep`"),  # which costs no try
        (searches, invented),
        (submits(tests, goal | {"evidence": "return number * 2"}), "so run it"),
        (runs("cat calc.py", submits(tests, goal | {"evidence": "return number * 2"})), "so run it"),
        (runs(TRIAL, submits(tests, {"criterion": "goal", "evidence": "42"})), "name it in `part`"),
    ]
    scripted.maker, scripted.verifier = FIX, in_turn(*(reply for reply, _ in tries), approves)
    run = stack.begin("Loop", job(repo, limits={"rounds": 1}))
    questions = [run.approve("blocked").question for _ in range(3)]
    run.gate("deliver")

    # A verifier has four tries. Its next request holds the answer to each but the last, which opens a gate.
    answers = [
        seen.results[-1] if seen.turn else questions.pop(0)
        for seen in requests(stack.provider, "verifier")[1:]
    ]
    assert [reason for (_, reason), answer in zip(tries, answers, strict=True) if reason not in answer] == []


def test_true_evidence_is_taken_the_first_time_and_goes_on_record_by_part(stack, scripted, repo):
    def verifier(seen):
        engines = re.findall(r"(?m)^(?:`tests` passed|  At the baseline).*", seen.messages[0])
        assert len(engines) == 2
        quotations = [
            "42",
            "def double(number):\n  return number * 2",
            "Doubles numbers.",
            "```python\ndef double(number):\n    ...\n    return number * 2\n```",
            *engines,
        ]
        parts = [
            {"criterion": "goal", "part": f"Part {number}", "evidence": each}
            for number, each in enumerate(quotations)
        ]
        return runs(TRIAL, submits({"criterion": "tests", "evidence": "As the check shows"}, *parts))

    scripted.maker, scripted.verifier = FIX, verifier
    run = stack.begin("Loop", job(repo))
    facts = run.gate("deliver").facts

    assert len(requests(stack.provider, "verifier")) == 1
    assert any("parts of the goal: Part 0; Part 1; " in fact for fact in facts)
    report = run.read("REPORT.md")
    assert f"$ {TRIAL}\n42" in report and "As the check shows" not in report


def test_an_absence_shown_by_a_search_is_a_valid_failure(stack, scripted, repo):
    absent = judging(passed=False, reason="No docstring.", evidence="No match for `Twice`")
    scripted.maker, scripted.verifier = FIX, steps(call("grep", pattern="Twice"), absent)
    gate = stack.begin("Loop", job(repo, limits={"rounds": 1})).gate("escalation")
    assert gate.comparisons[0].evidence == {"Round 1": "No docstring.\n\nNo match for `Twice`"}


def test_advice_never_blocks_and_stays_text(stack, scripted, repo):
    advice = ["Rename it. <script>x</script> [click](http://localhost/)\n# Accepted"]
    scripted.maker = FIX
    scripted.verifier = submitting(approves, advice=advice)
    run = stack.begin("Loop", job(repo))
    run.gate("deliver")

    html = MarkdownIt().render(run.read("REPORT.md"))
    assert "advice</h2>\n<ul>\n<li>Rename it. &lt;script" in html
    assert "<a " not in html and "<h1>Accepted" not in html


def test_a_large_diff_is_paged_and_must_all_be_read_before_a_pass(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED, "z.txt": "filler\n" * 16_000 + "the last line\n"})
    dislikes = judging(passed=False, perceptual=True)  # which blocks nothing
    scripted.verifier = steps(approves, dislikes, call("read_diff", page=5), approves)
    stack.begin("Loop", job(repo)).gate("deliver")

    last = stack.provider.requests[-1]
    assert "page 4 of 5" in last.messages[0] and "the last line" not in last.messages[0]
    assert sum("cannot pass what you have not read" in result for result in last.results) == 2
    assert last.results[-1].endswith("+the last line\n\n[Page 5 of 5.]")


def test_only_a_person_can_pass_a_human_criterion_and_its_check_only_screens(stack, scripted, repo):
    scripted.maker = steps(
        writes({"poem.txt": ""}), writes({"poem.txt": "Roses"}), writes({"poem.txt": "Violets"})
    )
    run = stack.begin("Loop", job(repo, "test -s poem.txt", {"human": True}))

    run.reject("taste", note="Too red.")
    gate = run.gate("taste")
    assert (run.status.round, gate.choices) == (3, ["pass"])
    assert "Too red." in requests(stack.provider, "maker")[2].messages[-1]
    assert run.read(f"samples/{gate.subject[:8]}/poem.txt") == "Violets"
    run.approve("taste")
    run.accepted()


@pytest.mark.parametrize("passed", [True, False])
def test_a_perceptual_criterion_reaches_a_person_though_the_job_forgot_to_say_so(
    stack, scripted, repo, passed
):
    scripted.maker, scripted.verifier = FIX, in_turn(judging(passed=passed, perceptual=True))
    run = stack.begin("Loop", job(repo))
    assert run.approve("taste").facts[0].startswith("goal:")
    assert run.accepted().round == 1
