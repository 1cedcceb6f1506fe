"""Which other tasks' checks a task must keep passing, and what the whole proves in place of the rest."""

import pytest

from loopwright.domain.core.job import MissionJob
from loopwright.domain.core.state import Baseline
from loopwright.domain.mission.plan import Plan
from loopwright.domain.mission.state import MissionState
from loopwright.domain.mission.tasks import part_of, proved_on, whole_of
from loopwright.domain.proof.rounds import Result, Work
from loopwright.testing import call
from tests.support.missions import by_task, mission, named, task
from tests.support.repos import commit
from tests.support.scripts import criteria_in, plans, requests, steps, writes

PASS = Result(passed=True, judge="check", summary="")


def checked(name, **fields):
    return task(
        name, criteria=[{"id": f"has-{name}", "text": "It holds", "check": f"check {name}"}], **fields
    )


def after_merging(*tasks):
    job = MissionJob(goal="Work", criteria=[{"id": "mine", "text": "It builds", "check": "build"}])
    state = MissionState(key="k", id="i", kind="mission", job=job, baseline=Baseline(snapshot="base"))
    state.first_results, plan = {"mine": PASS}, Plan(summary="Parts", tasks=tasks)
    for each in plan.tasks:
        part = state.tasks[each.id] = part_of(state, each)
        part.latest.checks = {criterion.id: PASS for criterion in part.measured}
        part.latest.work, part.outcome = Work(snapshot=each.id, diffstat="", summary=""), "passed"
        state.merged.append(each.id)
        state.integrated = part.head
    return state, whole_of(state, plan, "")


def guards_after_merging(*tasks):
    state, whole = after_merging(*tasks)
    assert {f"has-{name}" for name in state.tasks} < {each.id for each in whole.criteria}
    return [[guard.id for guard in part.guards] for part in state.tasks.values()]


@pytest.mark.parametrize(
    ("later", "is_guarded"),
    [
        ({}, False),
        ({"depends_on": ["a"]}, True),
        ({"writes": ["*.txt"]}, True),
        ({"writes": []}, True),
        ({"writes": ["lib/"]}, True),
        ({"deletes": ["a.txt"]}, True),
    ],
)
def test_a_task_keeps_the_persons_checks_and_those_that_it_can_reach(later, is_guarded):
    _, guards = guards_after_merging(checked("a", reads=["lib/core.py"]), checked("b", **later))
    assert guards == ["mine", *["has-a"] * is_guarded]


def test_no_task_has_more_guards_for_coming_late():
    guards = guards_after_merging(*(checked(f"t{number}", writes=[]) for number in range(50)))
    assert guards[-1] == ["mine", "has-t46", "has-t47", "has-t48"] and max(map(len, guards)) == 4


def test_the_whole_keeps_each_check_to_the_tests_of_the_last_task_that_ran_it():
    state, whole = after_merging(*(checked(f"t{number}", writes=[]) for number in range(6)))
    assert {work: sorted(names) for work, names in proved_on(state, whole).items()} == {
        "t3": ["has-t0"],
        "t4": ["has-t1"],
        "t5": ["has-t2", "has-t3", "has-t4", "has-t5", "mine"],
    }


def test_what_a_merge_breaks_is_not_mended_by_gutting_the_test_that_a_task_added(stack, scripted, repo):
    test = "tests/test_a.py"
    real = "import glob\nassert all(open(name).read() == 'done' for name in glob.glob('?.txt'))\n"
    criteria = [
        {"id": "tested", "text": "All are done", "check": f"python3 -S {test}"},
        {"id": "read", "text": "No file says otherwise"},
    ]
    scripted.commander = plans(
        [task("a", writes=["a.txt", test], criteria=criteria), task("b", writes=["b.txt", "c.txt"])]
    )

    def guts_and_then_mends(name):
        asks = call("ask_permission", action="tests", reason="Why not")
        return steps(writes({test: "pass\n"}), asks, writes({name: "done", test: f"{real}# Still holds.\n"}))

    def is_held_to_the_test():
        assert test in str(run.gate("permission"))
        run.reject("permission", note="Keep the test.")
        run.gate("deliver")
        *_, mending = (seen for seen in requests(stack.provider, "maker") if named(seen) == "whole")
        assert f"with {test} as an earlier task left it, exit code 1" in mending.messages[-1]

    scripted.maker = by_task(
        a=writes({"a.txt": "done", test: real}),
        b=writes({"b.txt": "broken"}),
        whole=guts_and_then_mends("b.txt"),
    )
    # One at a time, so that `b` has the test among its files. It cannot reach `a`, so it has no guard.
    run = stack.begin("Mission", mission(repo, unattended=True, limits={"makers": 1}))
    is_held_to_the_test()
    assert criteria_in(requests(stack.provider, "verifier")[-1]) == ["tested", "read", "goal"]

    # Nor what a newer base breaks.
    commit(repo, {"c.txt": "broken"})
    scripted.maker = by_task(whole=guts_and_then_mends("c.txt"))
    run.approve("deliver", choice="apply")
    run.approve("deliver", choice="update")
    is_held_to_the_test()
    run.accepted()
