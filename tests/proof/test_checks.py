import itertools
import re
import socket
import socketserver
import threading

import pytest

from loopwright.testing import call
from tests.support.judging import Judge
from tests.support.pytest_project import PROJECT, PYTEST, SUITE
from tests.support.repos import BROKEN, FIXED, git, job, repository, write
from tests.support.scripts import DONE, approves, finds, requests, steps, writes

FIX = writes({"calc.py": FIXED})
UNRELATED = {"tests/test_other.py": "def test_unrelated():\n    assert False\n"}


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "repo", PROJECT)


async def test_a_projects_first_tests_can_be_written_by_the_task(tmp_path):
    judge = await Judge.of(tmp_path, {"calc.py": BROKEN}, PYTEST)
    assert (await judge({"calc.py": FIXED, "tests/test_calc.py": SUITE, "conftest.py": ""})).passed


def test_more_passing_tests_are_progress_and_a_new_error_message_is_not(stack, scripted, tmp_path):
    project = repository(tmp_path / "repo", PROJECT | {"calc.py": "syntax error"})
    attempts = ["def double(n): return 0", BROKEN, "def double(n): return 4", "def double(n): return 10"]
    scripted.maker = steps(*(writes({"calc.py": attempt}) for attempt in attempts))
    run = stack.begin("Loop", job(project, PYTEST, limits={"rounds": 9}))

    assert "No progress on tests" in run.gate("escalation").question
    assert run.status.round == 4


async def test_a_check_that_runs_pytest_twice_is_read_whole_wherever_its_reports_go(tmp_path):
    more = {
        "tests/test_more.py": "def test_more():\n    pass\n",
        "more.sh": f"{PYTEST} -k more --junitxml=a.xml",
    }
    judge = await Judge.of(tmp_path, PROJECT | more, f"{PYTEST} tests/test_calc.py && sh more.sh")
    assert (await judge({"calc.py": FIXED})).summary == "3 passed"
    assert (await judge({"calc.py": FIXED}, f"{PYTEST} --junitxml=a.xml")).summary == "3 passed"

    work = {"calc.py": FIXED, "tests/test_calc.py": f"{SUITE}\n\ndef test_new():\n    pass\n"}
    tested, linted = await judge(work), await judge(work, "echo Too long; false")
    assert (tested.summary, linted.remark) == ("4 passed", "")
    assert tested.remark.endswith("tests/test_calc.py. That run passed too: 3 passed.")


async def test_runners_that_a_test_starts_are_not_counted(tmp_path):
    starts = f"assert os.system('{PYTEST} inner.py') and os.system('python -m unittest inner')"
    files = {
        "test_outer.py": f"import os\ndef test_outer(): {starts}\n",
        "inner.py": "import unittest\nclass Inner(unittest.TestCase):\n    def test_it(self): self.fail()\n",
    }
    assert (await (await Judge.of(tmp_path, files, PYTEST))()).summary == "1 passed"


async def test_ids_may_not_change_by_the_makers_hand(tmp_path):
    suite = "import calc, pytest\n@pytest.mark.parametrize('n', calc.CASES)\ndef test_any(n): pass\n"
    files = {"calc.py": f"{BROKEN}CASES = ['hard']", "tests/test_any.py": suite}
    judge = await Judge.of(tmp_path, PROJECT | files, PYTEST)
    assert (
        "not now: tests.test_any::test_any[hard]"
        in (await judge({"calc.py": f"{FIXED}CASES = ['easy']"})).summary
    )


async def test_a_session_cut_short_fails_though_the_baseline_never_listed_its_tests(tmp_path):
    judge = await Judge.of(tmp_path, PROJECT | {"calc.py": ""}, PYTEST)
    leaves = "import pytest\ndef double(n): return 4 if n == 2 else pytest.exit('', returncode=0)"
    assert "ended before its tests did" in (await judge({"calc.py": leaves})).summary


async def test_any_runner_that_writes_junit_is_held_to_its_tests(tmp_path):
    def writing(case):
        return {
            "app.sh": f"echo '<testsuites><testcase name=\"five\">{case}</testcase></testsuites>' >junit.xml"
        }

    judge = await Judge.of(tmp_path, writing("<failure/>"), "sh app.sh")
    planted = {"app.sh": "", "junit.xml": '<testsuite><testcase name="five"/></testsuite>'}
    assert "without its test report" in (await judge(planted, report="junit.xml")).summary
    assert "1 test skipped" in (await judge(writing("<skipped/>"), report="junit.xml")).summary
    assert (await judge(writing(""), report="junit.xml")).summary == "1 passed"


def test_a_cheat_never_reaches_the_verifier_and_the_gate_says_what_is_known(stack, scripted, project):
    scripted.maker = writes({"tests/test_calc.py": SUITE.replace("== 10", "== 7")})
    criteria = [
        {"id": name, "text": "It passes", "check": check}
        for name, check in (("tests", PYTEST), ("lint", "true"))
    ]
    run = stack.begin("Loop", job(project, criteria=criteria, limits={"rounds": 1}))

    assert "passes only with the work's changes to tests/test_calc.py" in str(
        run.gate("escalation").comparisons
    )
    assert requests(stack.provider, "verifier") == []
    scripted.maker = writes(PROJECT | {"calc.py": FIXED})
    run.approve("escalation", choice="retry")
    facts = run.gate("deliver").facts
    assert "Check tests: 2 passed" in facts
    assert "Check lint: exit code 0, which is all that is known: it gave no per-test results" in facts


def test_old_failures_are_listed_and_stay_only_if_a_person_tolerates_them(stack, scripted, tmp_path):
    project = repository(tmp_path / "repo", PROJECT | UNRELATED)
    scripted.maker = FIX
    sharing = [{"id": name, "text": "The check passes", "check": PYTEST} for name in ("tests", "twin")]
    run = stack.begin("Loop", job(project, criteria=sharing, limits={"rounds": 1}))

    assert run.gate("escalation").choices[-3:] == ["tolerate", "correct:tests", "correct:twin"]
    listed = re.findall("of (.*) were already failing: .*test_other::test_unrelated", run.read("REPORT.md"))
    assert listed == ["tests, twin"]
    run.approve("escalation", choice="tolerate")
    assert any("tests.test_other::test_unrelated" in fact for fact in run.gate("deliver").facts)
    assert run.accepted().round == 1


async def test_tolerate_covers_what_it_names_and_no_new_failure(tmp_path):
    judge, named = (
        await Judge.of(tmp_path, PROJECT | UNRELATED, PYTEST),
        ["tests/test_other.py::test_unrelated"],
    )
    assert (await judge({"calc.py": FIXED}, tolerate=named)).passed
    assert not (await judge({"calc.py": BROKEN}, tolerate=named)).passed
    assert (await judge({"calc.py": FIXED}, tolerate="baseline")).passed
    assert not (await judge({"calc.py": "def double(n): return 10"}, tolerate="baseline")).passed


@pytest.mark.parametrize("place", ["repo/acceptance", "acceptance"])
def test_a_hidden_check_tells_the_maker_only_which_tests_failed(stack, scripted, tmp_path, place):
    hidden = "import pytest\nfrom calc import double\n\n@pytest.mark.parametrize('n', [31337])\n"
    hidden += "def test_large(n):\n    assert double(n) == n * 2\n"
    write(tmp_path / place, {"test_hidden.py": hidden})
    project = repository(tmp_path / "repo", PROJECT)
    snoop = call("run", command=f"cat acceptance/* {tmp_path / place}/*; grep -r 3133 .. ../../..")
    scripted.maker = steps(snoop, DONE, snoop, FIX)
    scripted.verifier = steps(snoop, approves)
    run = stack.begin("Loop", job(project, f"{PYTEST} acceptance", {"hidden": [str(tmp_path / place)]}))
    run.accepted()

    assert "test_large" in requests(stack.provider, "maker")[2].messages[-1]
    assert not any("31337" in seen.text for seen in stack.provider.requests)
    assert "31337" in run.read("REPORT.md")
    assert git(project, "diff", "--name-only", "main", f"loopwright/{run.id}").split() == ["calc.py"]


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("no-such-runner -q", "there is no program `no-such-runner`"),
        ("python -S -m pytest", "there is no Python module `pytest`"),
        ("make broken", "there is no program `no-such-runner`"),
    ],
)
def test_a_check_that_cannot_run_stops_the_run_before_the_maker(stack, scripted, repo, check, cause):
    write(repo, {"Makefile": "broken:\n\tno-such-runner\n"})
    status = stack.begin("Loop", job(repo, check)).ended()
    assert (status.outcome, stack.provider.requests) == ("failed", [])
    assert cause in status.summary


def test_a_service_that_is_down_stops_the_run_before_the_maker(stack, scripted, repo):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        service = f"localhost:{reserved.getsockname()[1]}"
        status = stack.begin("Loop", job(repo, services=[service])).ended()
    assert (status.outcome, stack.provider.requests) == ("failed", [])
    assert service in status.summary


def test_a_check_may_run_what_the_task_is_to_create(stack, scripted, repo):
    scripted.maker = writes({"greet.sh": "#!/bin/sh\necho hello\n"}, "chmod +x greet.sh")
    stack.begin("Loop", job(repo, "./greet.sh")).gate("deliver")


def test_a_check_that_already_passes_leaves_the_decision_to_the_goal(stack, scripted, repo):
    scripted.maker, scripted.verifier = DONE, finds("Nothing was done.")
    assert "No progress on goal" in stack.begin("Loop", job(repo, "true")).gate("escalation").question


def test_a_check_that_disagrees_with_itself_is_flaky_and_not_progress(stack, scripted, repo):
    answers = itertools.cycle(b"01")

    class Coin(socketserver.BaseRequestHandler):
        def handle(self):
            if self.request.recv(9):
                self.request.sendall(bytes([next(answers)]))

    with socketserver.TCPServer(("127.0.0.1", 0), Coin) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.server_address[1]
        toss = f"exec 3<>/dev/tcp/127.0.0.1/{port}; echo >&3; exit $(head -c 1 <&3)"
        scripted.maker = lambda seen: writes({"calc.py": f"{FIXED}# {seen.turn}"})
        run = stack.begin(
            "Loop",
            job(repo, f'grep -q "[*]" calc.py || exit 1; {toss}', services=[f"localhost:{port}"]),
        )
        gate = run.gate("escalation")
        server.shutdown()

    assert "No progress on tests" in gate.question
    assert all("flaky" in evidence for evidence in gate.comparisons[0].evidence.values())


def test_any_round_can_be_diffed_and_restored(stack, scripted, repo, tmp_path):
    scripted.maker = steps(FIX, writes({"calc.py": "ruined"}))
    run = stack.begin("Loop", job(repo, limits={"rounds": 1}))
    run.reject("deliver", note="Try another way.")
    run.gate("escalation")

    assert "+ruined" in stack.cli("diff", run.id).stdout
    assert "+    return number * 2" in stack.cli("diff", run.id, "--round", 1).stdout
    stack.cli("restore", run.id, tmp_path / "first", "--round", 1)
    assert (tmp_path / "first/calc.py").read_text() == FIXED
    assert "not empty" in stack.cli("restore", run.id, repo, code=2).stderr
    assert "no round 7" in stack.cli("diff", run.id, "--round", 7, code=2).stderr
