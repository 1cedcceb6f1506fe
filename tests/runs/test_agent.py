"""How the one agent loop meets whatever a model or a provider does."""

import json
import time
from dataclasses import replace

import pytest

from loopwright.store import journal
from loopwright.testing import Call, Fault, Say, Search, call
from tests.support import research
from tests.support.repos import FIXED, git, job, write
from tests.support.scripts import (
    DONE,
    WIRE_FORMATS,
    Hold,
    approves,
    in_turn,
    reports,
    requests,
    steps,
    writes,
)
from tests.support.stack import eventually

FIX = writes({"calc.py": FIXED})
ASKS = call("ask_human", question="Seen?")  # stops a run of which only the maker's turns matter


def test_provider_errors_are_waited_out_and_use_up_no_round(stack, scripted, repo):
    """tests/models/test_failures.py shows that each wire format reports these faults alike."""
    moments, billed = [], stack.provider.billed_usd

    def noting(reply):
        return lambda seen: moments.append(time.monotonic()) or reply

    scripted.maker = in_turn(
        Fault.cut(),
        call("list_files"),
        Fault.mid_stream(),
        noting(Fault.status(429, retry_after=2.5)),
        noting(Fault.status(529, retry_after=0.1)),
        FIX,
    )
    run = stack.begin("Loop", job(repo, models={"maker": WIRE_FORMATS[0]}, limits={"rounds": 1}))

    assert run.accepted().round == 1
    assert moments[1] - moments[0] >= 2.5
    steps_taken = run.read("LOG.md").partition("## Steps\n")[2]
    assert steps_taken.count("request failed") == 2, "the refusals were free, and share one line"
    lost = stack.sql("SELECT 1 FROM ledger WHERE run = :run AND state = 'unconfirmed'", run=run.published.key)
    assert len(lost) == 2, "only the two streams that had begun may have been billed"
    assert run.status.cost_usd >= stack.provider.billed_usd - billed


def test_a_request_that_keeps_failing_while_the_model_is_up_is_a_matter_for_a_person(stack, scripted, repo):
    scripted.maker = Fault.status(500)
    run = stack.begin("Loop", job(repo))

    assert "It keeps failing" in run.gate("blocked").question
    assert len(stack.provider.requests) == 8
    scripted.maker = FIX
    run.approve("blocked")
    assert run.accepted().round == 1


def caps(provider):
    return [seen.body["max_tokens"] for seen in requests(provider, "maker")]


def test_the_output_cap_follows_the_effort_and_rises_after_a_truncation(stack, scripted, repo):
    scripted.maker = replace(FIX, thinking_tokens=100_000)
    stack.begin("Loop", job(repo, models={"maker": "anthropic:claude-haiku-5-5@high"})).accepted()
    assert caps(stack.provider) == [48_000, 96_000, 128_000]

    stack.provider.requests.clear()
    scripted.maker = replace(FIX, thinking_tokens=200_000)
    run = stack.begin("Loop", job(repo, models={"maker": "anthropic:claude-haiku-5-5@max"}))
    assert "output limit, at last of 128,000" in run.gate("escalation").question
    assert caps(stack.provider) == [64_000, 128_000, 128_000]


def test_a_tight_budget_leaves_room_for_as_much_thought_as_lately(stack, scripted, repo):
    thinks = (replace(each, thinking_tokens=35_000) for each in (call("list_files"), FIX))
    scripted.maker = steps(*thinks)
    models = {"maker": "anthropic:claude-sonnet-5-6@high", "verifier": "openai:gpt-6-luna"}
    stack.begin("Loop", job(repo, models=models, limits={"usd": 1.6})).gate("deliver")
    assert caps(stack.provider) == [48_000, 48_000]


def test_a_rejected_transcript_is_left_for_a_handoff_and_never_sent_again(stack, scripted, repo):
    rejection = Fault("status", 400, "messages.1.content.0: Invalid signature in thinking block")
    lives = [(call("write_file", path="log.txt", content=str(life)), rejection) for life in range(3)]
    scripted.maker = in_turn(*(reply for life in lives for reply in life), FIX)
    run = stack.begin("Loop", job(repo))

    assert "Invalid signature" in run.approve("blocked").question, "the third in a row is for a person"
    assert run.accepted().round == 1
    sent = requests(stack.provider, "maker")
    assert [seen.turn for seen in sent] == [0, 1, 0, 1, 0, 1, 0]
    assert "Invalid signature" in sent[2].messages[0] and "write_file" in sent[2].messages[0]


def test_a_rejected_transcript_is_left_even_if_it_uses_up_the_rate_limit(stack, scripted, repo):
    scripted.maker = in_turn(call("list_files"), Fault("status", 400, "Invalid signature"), FIX)
    stack.provider.trouble = lambda seen: (
        Fault.status(429, retry_after=0.5) if stack.provider.requests and not seen.tools else None
    )
    stack.begin("Loop", job(repo, models={"maker": "anthropic:claude-sonnet-5-6"})).gate("deliver")
    assert [seen.turn for seen in requests(stack.provider, "maker")] == [0, 1, 0]


def test_a_transcript_is_kept_when_the_provider_rejects_every_request(stack, scripted, repo):
    def then_rejects_all(seen):
        stack.provider.trouble = lambda seen: Fault("status", 400, "This organization has been disabled.")
        return call("list_files")

    scripted.maker = steps(then_rejects_all, FIX)
    run = stack.begin("Loop", job(repo))
    try:
        assert "disabled" in run.gate("blocked").question
    finally:
        stack.provider.trouble = None
    run.approve("blocked")
    run.accepted()
    assert [seen.turn for seen in requests(stack.provider, "maker")] == [0, 1]


def test_words_wait_until_a_search_that_is_pending_has_run(stack, scripted, site):
    searching = Say(searches=[Search("alpha", deferred=True)], calls=call("fetch", url=site.url).calls)
    scripted.researcher = steps(hold := Hold(searching), call("fetch", url=site.url), reports())
    run = stack.begin("Research", research.job(site))
    hold.wait()
    run.signal("steer", "Prices in euros.")
    eventually(lambda: stack.store.read_now(journal.mailbox, run.published.key))
    hold.release()

    eventually(lambda: len(stack.provider.requests) >= 3)
    assert ["euros" in seen.text for seen in stack.provider.requests[:3]] == [False, False, True]


def test_calls_in_a_discarded_or_truncated_reply_are_not_run_and_a_paused_one_goes_on(stack, scripted, repo):
    discarded = Say(calls=writes({"unwanted.py": ""}).calls, stop="schema_enforcement_failed")
    cut_short = Say(calls=[Call("write_file", {"path": "unwanted.py", "content": "def"})], stop="truncated")
    scripted.maker = in_turn(discarded, Say("Searching.", stop="pause_turn"), cut_short, FIX)
    run = stack.begin("Loop", job(repo, models={"maker": WIRE_FORMATS[0]}))
    run.accepted()

    first, again, continued, last = requests(stack.provider, "maker")
    assert again.digest == first.digest
    assert (continued.turn, continued.messages) == (1, first.messages)
    assert "output limit" in last.text
    assert "unwanted.py" not in git(repo, "ls-tree", "-r", f"loopwright/{run.id}")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Say("I will not.", stop="refused"), "the model refused"),
        (Say("Just chatting."), "held no usable tool call"),
        (call("submit", wrong="field"), "sent back 4 times"),
    ],
)
def test_a_maker_that_gives_no_result_goes_to_a_person(stack, scripted, repo, reply, reason):
    scripted.maker = reply
    assert reason in stack.begin("Loop", job(repo)).gate("escalation").question
    assert len(stack.provider.requests) <= 4


def test_mistaken_calls_get_errors_that_say_how_to_go_on(stack, scripted, repo, tmp_path):
    (tmp_path / "outside.txt").write_text("outside-words")
    mistakes = {
        "did you mean `read_file`": Call("readfile", {"path": "calc.py"}),
        "Invalid JSON": Call("read_file", '{"path": '),
        "did you mean `path`": Call("read_file", {"pth": "calc.py"}),
        "not there": Call("read_file", {"path": "missing.py"}),
        "outside the workspace": Call("write_file", {"path": "../escape", "content": ""}),
        "Exit code 0": Call("run", {"command": f"ln -s {tmp_path} link; mkfifo pipe"}),
        "link/outside.txt is outside": Call("read_file", {"path": "link/outside.txt"}),
        "No match": Call("grep", {"pattern": "outside-words"}),
        "not a regular file": Call("read_file", {"path": "pipe"}),
        "under .git": Call("write_file", {"path": ".git/hooks/pre-commit", "content": ""}),
        "occurs 2 times": Call("edit_file", {"path": "calc.py", "old": "number", "new": "n"}),
        "is not in calc.py": Call("edit_file", {"path": "calc.py", "old": "absent", "new": "n"}),
        "missing closing parenthesis": Call("grep", {"pattern": "("}),
        "Stopped after": Call("run", {"command": "rm link pipe; sleep 60", "seconds": 0.5}),
    }
    scripted.maker = steps(Say(calls=list(mistakes.values())), ASKS)
    stack.begin("Loop", job(repo)).gate("question")

    results = requests(stack.provider, "maker")[1].results
    assert [hint for hint, result in zip(mistakes, results, strict=True) if hint not in result] == []


def test_a_submission_waits_for_a_failure_beside_it_to_be_read_but_not_for_a_success(stack, scripted, repo):
    missed = Call("edit_file", {"path": "calc.py", "old": "not there", "new": ""})
    failing = [writes({}, f"echo {word}; false") for word in ("a", "b", "c", "d")]
    scripted.maker = steps(
        Say(calls=[missed, *writes({}).calls]), *failing, writes({"calc.py": FIXED}, "true")
    )
    assert stack.begin("Loop", job(repo)).accepted().round == 1

    held = requests(stack.provider, "maker")[-1].results[1::2]
    assert [each.split("`")[1] for each in held] == ["edit_file", "run", "run", "run", "run"]


def test_arguments_of_the_wrong_type_are_taken_as_meant_without_another_turn(stack, scripted, repo):
    def loosely(seen):
        *runs, submit = approves(seen).calls
        verdicts = [each | {"passed": "true"} for each in submit.arguments["verdicts"]]
        return Say(calls=[*runs, Call("submit", submit.arguments | {"verdicts": json.dumps(verdicts)})])

    scripted.maker = Say(calls=[*FIX.calls[:-1], Call("submit", {"summary": "Done.", "status": None})])
    scripted.verifier = loosely
    stack.begin("Loop", job(repo)).accepted()
    assert not any("not valid" in result for seen in stack.provider.requests for result in seen.results)


def test_a_long_file_is_read_in_parts_that_say_where_they_are(stack, scripted, repo):
    write(repo, {"long.txt": "".join(f"line {number}\n" for number in range(1, 5001))})
    reads = [Call("read_file", {"path": "long.txt", **more}) for more in ({}, {"start": 4999})]
    searches = [{"pattern": r"line \d7$", "path": "**/*.{md,txt}"}, {"pattern": "line [15]$", "context": 1}]
    scripted.maker = steps(Say(calls=[*reads, *(Call("grep", each) for each in searches)]), ASKS)
    stack.begin("Loop", job(repo)).gate("question")

    start, end, found, around = requests(stack.provider, "maker")[1].results
    assert start.endswith("line 2000\n[Lines 1 to 2000 of 5000.]")
    assert end == "line 4999\nline 5000\n[Lines 4999 to 5000 of 5000.]"
    assert found.splitlines() == [f"long.txt:{tens}7:line {tens}7" for tens in range(1, 10)]
    lines = [":1:line 1", "-2-line 2", "-4-line 4", ":5:line 5", "-6-line 6"]
    assert around.splitlines() == [f"long.txt{each}" for each in lines]


def test_a_full_conversation_goes_on_from_a_written_handoff(stack, scripted, repo):
    write(repo, {f"part{number}.txt": f"part {number} " * 1500 for number in range(9)})

    def maker(seen):
        if "Write that handoff now" in seen.messages[-1]:
            return Say("Next, multiply.")
        return (
            FIX if "Next, multiply." in seen.messages[0] else call("read_file", path=f"part{seen.turn}.txt")
        )

    scripted.maker = maker
    stack.begin("Loop", job(repo, models={"maker": "small:gpt-6-luna"})).accepted()

    last = requests(stack.provider, "maker")[-1]
    assert last.turn == 0
    assert "double() must double" in last.messages[0]


def rereads(repo):
    write(repo, {f"part{number}.txt": f"part {number}" for number in range(10)})
    return Say(calls=[Call("read_file", {"path": f"part{number}.txt"}) for number in range(10)])


def test_reading_the_same_files_after_each_of_many_restarts_is_no_repetition(stack, scripted, repo):
    reads, full = rereads(repo), Fault.context_overflow()
    lives = [(reads, call("write_file", path="log.txt", content=str(life)), full) for life in range(22)]
    scripted.maker = in_turn(*(reply for life in lives for reply in life), reads, FIX)
    assert stack.begin("Loop", job(repo)).accepted().round == 1
    assert not any("repeated earlier" in seen.text for seen in stack.provider.requests)


def test_repetition_is_still_stopped_after_a_restart_and_across_restarts(stack, scripted, repo):
    reads, full = rereads(repo), Fault.context_overflow()
    scripted.maker = in_turn(reads, full, reads)
    assert "repeated earlier actions" in stack.begin("Loop", job(repo)).gate("escalation").question
    assert len(stack.provider.requests) == 4

    scripted.maker = steps(reads, full)
    assert "does not fit" in stack.begin("Loop", job(repo)).gate("escalation").question
    assert len(stack.provider.requests) == 4 + 8


def test_a_conversation_that_the_provider_finds_too_long_starts_again(stack, scripted, repo):
    scripted.maker = in_turn(
        call("write_file", path="calc.py", content=FIXED), Fault.context_overflow(), DONE
    )
    stack.begin("Loop", job(repo)).accepted()

    last = requests(stack.provider, "maker")[-1]
    assert last.turn == 0
    assert "write_file" in last.messages[0]


def test_steering_and_pause_reach_an_agent_at_its_next_turn(stack, scripted, repo):
    scripted.maker = steps(hold := Hold(call("list_files")), FIX)
    scripted.verifier = approves
    run = stack.begin("Loop", job(repo))
    hold.wait()
    stack.cli("steer", run.id, "Keep the name.")
    stack.cli("pause", run.id)
    hold.release()

    eventually(
        lambda: any(
            e.HasField("activity_task_completed_event_attributes") and b"yielded" in e.SerializeToString()
            for e in run.history().events
        )
    )
    assert (run.status.state, len(stack.provider.requests)) == ("paused", 1)
    stack.cli("resume", run.id)
    run.accepted()
    assert "Keep the name." in requests(stack.provider, "maker")[1].messages[-1]
    assert "Keep the name." in requests(stack.provider, "verifier")[0].text
