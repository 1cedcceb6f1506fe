import time

from tests.missions.test_tasks import by_task, named, task
from tests.runs.test_mission import FIX, FOUND, mission
from tests.support.scripts import DONE, Cast, plans, requests
from tests.support.stack import eventually


def test_a_run_continues_as_new_without_losing_a_gate_a_counter_or_a_reply(own_stack, repo):
    own_stack.env["LOOPWRIGHT_TEMPORAL__LONGEST_HISTORY"] = "50"
    stack = own_stack.up()
    stack.provider.script = Cast(
        commander=plans(
            [FIX | {"writes": ["calc.py"]}, task("a"), task("b", depends_on=["a"])], ["Why?", "How?"]
        ),
        researcher=FOUND,
        maker=by_task(fix=DONE),
    )
    run = stack.begin("Mission", mission(repo))

    def execution():
        return stack.call(stack.handle(run.id).describe()).run_id

    def outlast(kind):
        gate, before = run.gate(kind), execution()
        eventually(lambda: run.signal("steer") or time.sleep(0.1) or execution() != before)
        assert run.gate(kind).id == gate.id

    outlast("research")
    run.approve("research")
    run.approve("execute")
    outlast("escalation")
    assert "No progress on works in 2 rounds" in run.approve("escalation", choice="override").question
    outlast("deliver")
    run.approve("deliver")

    assert run.ended().outcome == "overridden"
    assert sorted(map(named, requests(stack.provider, "maker"))) == ["a", "b", "fix", "fix"]
    assert len(requests(stack.provider, "researcher")) == 2
    assert run.read("LOG.md").count("continues as new") >= 3
