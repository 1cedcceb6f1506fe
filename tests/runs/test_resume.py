"""`resume`, resets and reused ids."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
from sqlalchemy import text

from loopwright.testing import Call, Say, call
from tests.support.missions import DOCUMENT, FIX, FOUND, by_task, mission
from tests.support.repos import CHECK, FIXED, branches, git, job, write
from tests.support.scripts import DONE, Hold, plans, requests, role, steps, writes
from tests.support.stack import RunHandle, eventually


def test_a_cancelled_mission_goes_on_from_its_first_unfinished_step(stack, scripted, repo):
    nap = "touch begun; sleep 98.7"
    documenting = steps(call("run", command=nap), writes({"NOTES.md": "Doubles.\n"}))
    scripted.commander, scripted.researcher = plans([FIX, DOCUMENT], ["Why?"]), FOUND
    scripted.maker = by_task(fix=writes({"calc.py": FIXED}), document=documenting)
    run = stack.begin("Mission", mission(repo, unattended=True))

    def nappers():
        return [
            each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "98.7"]
        ]

    eventually(nappers)
    stack.cli("cancel", run.id)
    assert run.status.outcome == "stopped"
    eventually(lambda: not nappers())
    spent, before = run.status.cost_usd, len(stack.provider.requests)

    stack.cli("resume", run.id)
    assert run.accepted().cost_usd > spent
    after = [(role(seen), seen.turn) for seen in stack.provider.requests[before:]]
    assert after == [("maker", 1), ("verifier", 0), ("verifier", 0), ("reviewer", 0)]
    assert "Only a failed or stopped run" in stack.cli("resume", run.id, code=2).stderr


def test_a_run_that_failed_goes_on_once_the_cause_is_mended(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    run = stack.begin("Loop", job(repo, setup="test -f ready"))
    assert run.ended().outcome == "failed"
    assert "`test -f ready` exited with 1" in run.status.summary

    write(repo, {"ready": ""})
    stack.cli("resume", run.id)
    run.accepted()


def test_resume_waits_for_the_old_workflow_to_close_and_for_the_new_one_to_begin(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    run = stack.begin("Loop", job(repo))
    run.gate("deliver")
    stack.cli("cancel", run.id)
    still_closing = stack.begin("Unserved", run_id=run.id)
    stack.kill("worker", signal.SIGSTOP)

    def resume():
        stack.cli("resume", run.id)
        return run.status.outcome

    def late_bill(db):
        db.execute(text("UPDATE runs SET usd_spent = usd_spent + 0.01 WHERE id = :id"), {"id": run.id})

    with ThreadPoolExecutor() as threads:
        try:
            resumed, closing = threads.submit(resume), still_closing.execution
            assert not wait([resumed], timeout=1).done
            stack.call(stack.handle(run.id).terminate())
            eventually(lambda: run.execution != closing)
            stack.call(stack.store.write(late_bill))
            assert not wait([resumed], timeout=0.3).done
        finally:
            stack.kill("worker", signal.SIGCONT)
    assert resumed.result() is None


def test_resuming_measures_again_and_trusts_no_lapsed_pass_or_lost_snapshot(stack, scripted, repo, tmp_path):
    settings = write(tmp_path, {"test.env": "MODE=on\n"}) / "test.env"
    scripted.maker = writes({"calc.py": FIXED})
    run = stack.begin(
        "Loop", job(repo, f"{CHECK} && test $MODE = on", env_file=str(settings), limits={"rounds": 1})
    )
    run.gate("deliver")
    stack.temporal("terminate", "-w", run.id)
    assert stack.json("show", run.id)["outcome"] == "stopped"
    assert run.id not in [gate["run"] for gate in stack.json("gates")]

    stack.cli("resume", run.id)
    run.gate("deliver")
    assert len(stack.provider.requests) == 2, "what still holds is not bought again"
    stack.cli("cancel", run.id)
    settings.write_text("MODE=off\n")
    stack.cli("resume", run.id)
    run.gate("escalation")
    assert "These checks no longer pass: tests" in run.read("LOG.md")

    stack.cli("cancel", run.id)
    shutil.rmtree(stack.home / "workspaces" / run.published.key)
    stack.cli("resume", run.id)
    assert "snapshots are gone" in run.ended().summary


def cut_journal(run, hold, kept):
    """Stops the run and keeps only the first entries of its maker. Returns how many of those are replies."""
    stack, key = run.stack, run.published.key
    values = {"id": run.state.assignments["maker of whole"].conversation, "kept": kept}
    stack.cli("cancel", run.id)
    hold.release()
    eventually(lambda: not stack.sql("SELECT 1 FROM ledger WHERE run = :run AND state = 'reserved'", run=key))
    for statement in (
        "UPDATE fences SET epoch = epoch + 1 WHERE name = :id",
        "DELETE FROM journal WHERE conversation = :id AND position >= :kept",
    ):
        stack.call(stack.store.write(lambda db, sql: db.execute(text(sql), values), statement))
    replies = 'SELECT 1 FROM journal WHERE conversation = :id AND entry LIKE \'{"kind":"reply%\''
    return len(stack.sql(replies, id=values["id"]))


def test_a_journal_cut_at_any_entry_leaves_each_call_exactly_one_result(stack, scripted, repo):
    """The provider refuses a transcript with a call that has no result, or two."""
    first = Say(
        calls=[Call("write_file", {"path": "calc.py", "content": FIXED}), Call("run", {"command": "true"})]
    )
    opening = first, call("run", command="ls"), call("list_files"), Say("Hm.")
    scripted.maker = steps(*opening, hold := Hold(DONE))
    run = stack.begin("Loop", job(repo))
    hold.wait()

    for kept in range(10, 1, -1):  # from the end, so that what is kept is always of the first attempt
        recorded = cut_journal(run, hold, kept)
        stack.provider.requests.clear()
        scripted.maker = steps(*opening, hold := Hold(DONE))
        stack.begin("Loop", {"resume": True}, run_id=run.id)
        hold.wait()
        asked = requests(stack.provider, "maker")
        assert (asked[0].turn, len(asked[-1].results)) == (recorded, 4), kept
    hold.release()
    run.gate("deliver")


def test_a_reset_rewinds_neither_spending_nor_delivery(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    run = stack.begin("Loop", job(repo))
    first = run.accepted()
    events = run.history().events
    turns = next(
        e for e in events if e.activity_task_scheduled_event_attributes.activity_type.name == "agent_turns"
    )
    point = next(
        e.event_id for e in events[turns.event_id :] if e.HasField("workflow_task_completed_event_attributes")
    )
    stack.temporal("reset", "-w", run.id, "--event-id", str(point), "--reason", "test")

    again = stack.call(stack.handle(run.id).result())
    assert (again["outcome"], again["delivery"]) == ("accepted", first.delivery.model_dump())
    assert again["cost_usd"] > first.cost_usd, "the verifier was asked again, and both calls count"
    assert len(requests(stack.provider, "maker")) == 1
    assert branches(repo) == [f"loopwright/{run.id}"]


def test_a_reset_saves_again_the_parts_that_the_store_has_since_dropped(stack, scripted, repo):
    scripted.maker = steps(writes({"calc.py": FIXED}), writes({"NOTES.md": "Doubles.\n"}))
    run = stack.begin("Loop", job(repo))
    run.gate("deliver")
    run.signal("steer", "Be brief")  # which leaves the task as it is
    eventually(lambda: run.state.words and run.query("status"))
    run.reject("deliver", note="Add notes")
    run.gate("deliver")
    events = run.history().events
    steered = next(e.event_id for e in events if e.HasField("workflow_execution_signaled_event_attributes"))
    point = next(e for e in events[steered:] if e.HasField("workflow_task_completed_event_attributes"))
    assert len(run.state.tasks["whole"].rounds) == 2
    reset = "reset", "-w", run.id, "--event-id", str(point.event_id), "--reason", "test"
    stack.temporal(*reset, "--reapply-exclude", "All")

    eventually(lambda: len(run.state.tasks["whole"].rounds) == 1)
    assert run.state.tasks["whole"].outcome == "passed" and run.state.steering == ["Be brief"]


def test_a_reused_id_is_a_new_run_and_overwrites_no_branch(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED})
    first = stack.begin("Loop", job(repo))
    key = first.accepted() and first.published.key
    stack.call(stack.handle(first.id).result())
    scripted.maker = writes({"calc.py": f"# Second\n{FIXED}"})
    stack.begin("Loop", job(repo), run_id=first.id)
    second = RunHandle(stack, first.id)
    eventually(lambda: second.published.key != key)

    assert second.accepted().delivery.place == f"loopwright/{first.id}-2"
    assert git(repo, "show", f"loopwright/{first.id}:calc.py") == FIXED
