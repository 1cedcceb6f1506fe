"""Before the work: which gates open, what they say that it will cost, and how a plan is revised."""

import re

import pytest

from loopwright.domain.core.job import MissionJob
from loopwright.domain.core.state import Budget, Rates
from loopwright.domain.gates import mission_wording
from loopwright.domain.mission import routing
from loopwright.domain.mission.estimates import Forecast, Tokens
from loopwright.domain.mission.plan import Plan, Sharpened
from loopwright.domain.mission.revising import PlanChanges
from loopwright.domain.mission.state import Draft, MissionState
from loopwright.store import past_usage
from loopwright.testing import call
from tests.support.missions import FIX, FOUND, mission, task
from tests.support.repos import FIXED, write
from tests.support.scripts import plans, requests, role, steps, writes

RATES = {"a:strong": Rates(input=5, output=25), "a:cheap": Rates(input=1, output=5)}
ROSTER = dict.fromkeys(("commander", "verifier", "deep", "advisor"), "a:strong")
ROSTER |= dict.fromkeys(("researcher", "craft", "routine"), "a:cheap")
THREE = Plan(summary="Three parts", tasks=[task(name) for name in "abc"], risks=["It may be slow"])


def planning(usd=50, past=None, rates=RATES):
    forecast, job = Forecast.learnt(past or {}, rates), MissionJob(goal="Work")
    return MissionState(
        key="k", id="i", kind="mission", job=job, roster=ROSTER, forecast=forecast, budget=Budget(usd=usd)
    )


def test_a_plan_without_questions_takes_one_gate_and_the_next_is_priced_from_its_ledger(
    stack, scripted, repo
):
    write(repo / ".venv", {"pyvenv.cfg": "", ".gitignore": "*", "bin/lintomat": ""})
    (repo / ".venv/bin/lintomat").chmod(0o755)
    scripted.commander, scripted.maker = plans([FIX]), writes({"calc.py": FIXED})
    run = stack.begin("Mission", mission(repo))

    run.gate("execute")
    left = run.state.budget.usd - run.status.cost_usd
    gate = run.approve("execute")
    assert gate.question == "The plan has 1 task. Carry it out?"
    assert gate.facts[-1].endswith(f"${left:.2f} of the budget is left.")
    assert re.fullmatch(r"Recommended. .*\(deep: \S+\). About \$\S+ to \$\S+", gate.meanings["tiered"])
    _, after_the_final_review = "\n".join(run.gate("deliver").facts).split("reviewed it against your goal.")
    assert after_the_final_review.startswith("\nIt gave evidence for these parts of the goal: All of it")
    run.accepted()
    assert [role(seen) for seen in stack.provider.requests] == ["commander", "maker", "verifier", "reviewer"]
    there, missing = stack.provider.requests[0].messages[0].split("These commands are not there")
    assert "lintomat" in there and " git," in there and "python3," not in missing

    (made,) = [line for line in stack.json("costs", run.id) if line["agent"].startswith("maker")]
    makers = stack.store.read_now(past_usage.by_kind)["maker"]
    assert made["output"] in [each.output for each in makers]
    later = stack.begin("Mission", mission(repo)).reject("execute")
    assert re.match(r"The costs are estimated from \d+ earlier task", later.facts[-1])


def test_after_research_the_commander_hands_in_only_what_changes(stack, scripted, repo):
    sharp = {"id": "sharp", "text": "double(5) is 10"}
    scripted.commander = steps(
        call("submit", summary="Two parts", tasks=[FIX, task("notes"), task("spare")], questions=["Why?"]),
        call("submit", tasks=[{"id": "new"}]),
        call(
            "submit",
            tasks=[{"id": "notes", "tier": "routine"}],
            drop_tasks=["spare"],
            take_criteria=["fix"],
            revisions=["No spare"],
        ),
    )
    said = {"answer": "Beware of floats.", "unknown": ["Who calls it"]}
    scripted.researcher = call("submit", **FOUND.calls[0].arguments | said)
    scripted.sharpener = call("submit", criteria={"fix": [sharp]})
    run = stack.begin("Mission", mission(repo))
    run.approve("research")
    assert "Revised: No spare" in run.reject("execute").facts

    assert "goal" in requests(stack.provider, "commander")[-1].results[-1]
    first, second = requests(stack.provider, "commander")[-1].messages
    assert "`take_criteria` are for revising it later" in first and "in its `background`" in second
    assert re.search(r"<view-\w+>\nBeware of floats.\n</view", second) and second.count("Who calls it") == 1
    assert "What a check can run" in requests(stack.provider, "sharpener")[0].messages[0]
    tasks = [FIX | {"criteria": [sharp]}, task("notes", tier="routine")]
    assert run.state.plan == Plan(summary="Two parts", tasks=tasks, revisions=["No spare"])


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"drop_tasks": ["z"]}, "does not have: z"),
        ({"take_criteria": ["b"]}, "no proposed criteria: b"),
        ({"drop_tasks": ["a", "b", "c"]}, "at least 1"),
        ({"drop_tasks": ["a"], "tasks": [{"id": "b", "depends_on": ["a"]}]}, "not a task"),
        ({"tasks": [{"id": "a"}, {"id": "a"}]}, "`a`"),
    ],
)
def test_a_revised_plan_is_held_to_the_rules_of_any_plan(changes, problem):
    with pytest.raises(ValueError, match=problem):
        PlanChanges(**changes).applied_to(THREE, Sharpened(criteria={"a": []}))


def test_a_revision_can_empty_a_field_and_never_repeats_the_last_ones_reasons():
    last = THREE.model_copy(update={"revisions": ["Split in three"]})
    revised = PlanChanges(risks=[], tasks=[{"id": "a", "writes": []}]).applied_to(last, None)
    assert (revised.risks, revised.revisions, revised.tasks[0].writes) == ([], [], [])
    assert revised.tasks[1:] == THREE.tasks[1:]
    assert PlanChanges(**last.model_dump()).applied_to(None, None) == THREE, "a first plan revises nothing"


def test_the_range_closes_in_on_what_this_installation_has_spent():
    def after(tasks):
        past = {"maker": [Tokens(20_000 + 1_000 * (n % 5), 3_000) for n in range(tasks)]}
        return routing.route_cost(planning(past=past), THREE, "direct")

    spent, ranges = 3 * (22_000 * 5 + 3_000 * 25) / 1e6, [after(tasks) for tasks in (0, 3, 30)]
    assert all(each.low < spent < each.high for each in ranges)
    first, second, third = (each.high / each.low for each in ranges)
    assert first > second > third and third < 1.2


def test_every_route_has_a_price_and_promises_only_the_checks_that_exist():
    gate = mission_wording.suitability(planning(usd=1), Draft(version=1, plan=THREE))
    assert re.fullmatch(r"A full loop would cost about \$\S+ to \$\S+, and \$1.00 is left.", gate.facts[0])
    assert gate.choices == ["advisor", "direct", "full"] and "a wide guess" in gate.facts[-1]
    assert "no check to run" in gate.meanings["direct"] and "Research" not in gate.meanings["full"]
    advised, direct, full = (routing.route_cost(planning(), THREE, route) for route in gate.choices)
    asking = THREE.model_copy(update={"questions": ["Why?"]})
    assert 0 < advised.low < direct.low < full.low < routing.route_cost(planning(), asking, "full").low
    assert routing.failed_tests(planning(usd=full.high * 0.8), THREE) == []

    unpriced = planning(rates={"a:cheap": RATES["a:cheap"]})
    assert (
        "not known" in mission_wording.suitability(unpriced, Draft(version=1, plan=THREE)).meanings["advisor"]
    )
