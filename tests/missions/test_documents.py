"""REPORT.md, PLAN.md and LOG.md, read as the person reads them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from loopwright.domain.text import markdown
from loopwright.testing import call
from tests.support.missions import FIX, by_task, mission, task
from tests.support.repos import CHECK, FIXED
from tests.support.scripts import (
    approves,
    criteria_in,
    finds,
    in_turn,
    plans,
    requests,
    steps,
    submitting,
    writes,
)

FIRST_SCREEN = 24  # lines
STALE = "The tests may be missing"


def test_a_three_task_missions_documents_are_short_in_order_and_hide_nothing(stack, scripted, repo):
    rules = ["Do not rename `double()`.", "touch the README"]
    listed = {"id": "listed", "text": "It names `a|b`", "check": "cat notes.txt | grep  done"}
    script = {"id": "two-lines", "text": "It is done", "check": "cat usage.txt\ntrue"}
    tasks = [
        FIX | {"writes": ["calc.py", "pkg/__init__.py"], "prohibitions": rules},
        task("usage", depends_on=["fix"], criteria=[script]),
        task("notes", depends_on=["usage"], criteria=[listed]),
    ]
    scripted.commander = steps(call("submit", summary="No tasks"), plans(tasks, risks=[STALE]))
    scripted.maker = by_task(fix=writes({"calc.py": FIXED}))
    twice = finds("It overflows.", "It is slow.")
    scripted.verifier = in_turn(twice, finds("It overflows."), approves)
    scripted.reviewer = submitting(scripted.reviewer, risks=["Floats are untested"])
    run = stack.begin("Mission", mission(repo))
    run.approve("execute")
    run.accepted()

    report = run.read("REPORT.md")
    top = "\n".join(report.splitlines()[:FIRST_SCREEN])
    for fact in (
        "passed every criterion, in 3 tasks and then as a whole",
        "Changes: 3 files changed",
        "3 of 3 checks passed",
        "Risk: Floats are untested",
        "Read for yourself: calc.py",
        "task fix in round 1, task fix in round 2",
        "Cost: $",
    ):
        assert fact in top
    assert re.findall(r"(?m)^### (.*): passed", report) == [
        "Task fix",
        "Task usage",
        "Task notes",
        "The whole",
    ]
    assert re.findall(r"\*\*Round (\d)\*\*.*?: (\w+) \(", report)[:3] == [
        ("1", "failed"),
        ("2", "failed"),
        ("3", "passed"),
    ]
    assert report.count("**PASS goal**") == report.count("| works: ") == 1 and "It is slow." in report
    assert STALE not in report and STALE in requests(stack.provider, "reviewer")[0].messages[0]

    plan = run.read("PLAN.md")
    assert "- Do not rename `double()`.\n- Prohibited: touch the README\n" in plan and "\\`" not in plan
    assert all(f"`{each}`" in plan for each in ("pkg/__init__.py", listed["check"], CHECK))
    assert "Checked by this script:\n\n    ```\n    cat usage.txt\n    true\n    ```" in plan
    assert "- Result: approved\n" in plan and "adopted" not in plan

    sections = dict(re.findall(r"## (.*)\n\n((?:.+\n)+)", run.read("LOG.md")))
    story = re.findall(r"\*\*(\w+):\*\* (.*)", sections["Steps"])
    assert [kind for kind, _ in story] == ["Retry", "Failure", "Retry", "Failure", "Retry"]
    assert "commander must hand in its result again" in story[0][1]
    assert story[1][1] == "Task fix: The verifier fails `goal`: It overflows. It is slow."
    assert sections["Steps"].count("Check works, the baseline: FAIL") == 1
    assert "The baseline is as in planning for `works`" in sections["Steps"]
    assert "Task fix failed round 2" in sections["Retries"]
    assert ": calc.py\n" in sections["Files added"]

    # The last task's files are the whole's, so its verdict stands, and the review owes only the goal.
    judges = [*requests(stack.provider, "verifier")[-2:], *requests(stack.provider, "reviewer")]
    assert list(map(criteria_in, judges)) == [["listed", "goal"], ["works", "two-lines", "goal"], ["goal"]]
    assert {each.result for each in run.status.criteria} == {"pass"}


def parsed(text):
    return [
        (token.type, token.content)
        for block in MarkdownIt().enable("table").parse(text)
        for token in block.children or ()
        if token.content or token.type != "text"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run `a | b_` *now*", [("text", "Run "), ("code_inline", "a | b_"), ("text", " *now*")]),
        ("One ` alone, <b>", [("text", "One ` alone, <b>")]),
        ("http://a.test/`<b>`", [("text", "http://a.test/`<b>`")]),
    ],
)
def test_prose_keeps_its_code_and_no_other_markup(text, expected):
    assert parsed(markdown.prose(text)) == expected
    assert parsed(f"| {markdown.prose(text, in_a_table=True)} |\n| - |") == expected


@given(st.lists(st.sampled_from([*"`\\|*_ a", "``", "<b>", "[a](b)", "://"]), max_size=12).map("".join))
def test_no_mixture_of_backticks_lets_markup_through(text):
    for written in (markdown.prose(text), f"| {markdown.prose(text, in_a_table=True)} |\n| - |"):
        assert {kind for kind, _ in parsed(written)} <= {"text", "code_inline"}
    if text.strip() == text != "":
        assert parsed(f"Run {markdown.code(text)}")[1:] == [("code_inline", text)]
