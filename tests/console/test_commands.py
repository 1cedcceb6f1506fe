import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from console.cli.main import app
from console.client import jobs
from tests.support.desktop import needs_a_desktop
from tests.support.repos import CHECK, FIXED, branches, git, job
from tests.support.scripts import DONE, Hold, ScriptedRoles, requests, steps, writes
from tests.support.stack import BIN, RunHandle, clean_environment
from tests.support.terminal import Terminal
from worker.supervisor import processes

FIX = writes({"calc.py": FIXED})


def test_run_starts_everything_and_each_exit_code_means_what_it_says(own_stack, repo):
    stack = own_stack
    forking, stack.fork_server = stack.fork_server, None  # the first starts from nothing, as a person's does
    stack.provider.script = ScriptedRoles(maker=steps(DONE, FIX))
    stack.env["TEMPORAL_ADDRESS"] = "127.0.0.1:1"  # a shell's own cluster is never used

    shown = stack.cli("run", "让 double() 加倍", "--check", CHECK, "--id", "r1", cwd=repo, code=3).stdout
    stack.fork_server = forking
    assert "round 1: FAIL" in shown and "round 2: pass" in shown
    gate = re.search(r"loopwright approve r1 (\S+) --choice branch", shown)[1]
    assert "already a run `r1`" in stack.cli("run", "again", "--id", "r1", code=2).stderr
    assert [(each["run"], each["id"]) for each in stack.json("gates")] == [("r1", gate)]
    assert "waiting: deliver" in stack.cli("list").stdout
    assert "+    return number * 2" in stack.cli("diff", "r1").stdout

    for half in ("r1", gate):
        assert f"loopwright approve r1 {gate}\n" in stack.cli("approve", half, code=2).stderr
    assert "did you mean `branch`" in stack.cli("approve", "r1", gate, "--choice", "brunch", code=1).stderr
    assert stack.json("approve", "r1", gate) == {"taken": True, "reason": None}
    status = stack.json("watch", "r1")
    assert (status["outcome"], status["goal"], status["gates"]) == ("accepted", "让 double() 加倍", [])
    assert status["cost_usd"] == stack.json("costs")[0]["usd"] == pytest.approx(stack.provider.billed_usd)
    assert git(repo, "show", "loopwright/r1:calc.py") == FIXED
    assert stack.json("approve", "r1", gate, code=1)["taken"] is False

    second = stack.cli("run", "Again", "--check", CHECK, "--detach", cwd=repo).stdout.strip()
    stack.cli("reject", second, stack.json("watch", second, code=3)["gates"][0]["id"])
    assert stack.json("watch", second, code=1)["outcome"] == "rejected"

    worker = stack.json("up")["worker_pid"]
    keyless = {name: value for name, value in stack.env.items() if not name.endswith("_API_KEY")}
    assert stack.json("up", env=keyless)["worker_pid"] == worker
    assert "OPENAI_API_KEY" in stack.cli("up", env=keyless | {"ANTHROPIC_API_KEY": "a"}, code=2).stderr
    assert stack.json("up", env=stack.env | {"OPENAI_API_KEY": "another"})["worker_pid"] != worker
    stack.fork_server = None
    stack.cli("down")
    assert [run["id"] for run in stack.json("list")] == [second, "r1"]


def test_a_terminal_shows_live_progress_and_asks_at_gates(stack, scripted, repo):
    hold = Hold(writes({"calc.py": FIXED}, summary="Fixed \x1b[2J[bold]it"))
    scripted.maker = steps(hold, writes({"calc.py": f"# Commented\n{FIXED}"}))
    screen = Terminal(stack, "run", "Fix it", "--check", CHECK, cwd=repo)

    screen.expect("Making the work, round 1.  $0.0")
    screen.expect("check: fail")
    hold.release()
    screen.expect(r"Fixed \x1b[2J[bold]it")
    for typed, answer in [
        ("", "Type a choice"),
        ("y", "`y` is not a choice"),
        ("d", "return number * 2"),
        ("b", "Note:"),
        ("Comment it.", "Taken"),
    ]:
        if typed in ("", "y", "d", "b"):
            screen.expect("\n> ")
        screen.type(typed)
        screen.expect(answer)
    screen.expect("\n> ")
    assert branches(repo) == []
    screen.type("2")
    screen.expect("Accepted")
    assert screen.process.wait(30) == 0
    assert (repo / "calc.py").read_text().startswith("# Commented")

    narrow = Terminal(stack, "costs", cwd=repo, columns=80).expect("have more columns")
    assert re.search(r"loop-[0-9a-f]{6} ", narrow) and "input bytes" not in narrow


def test_a_folder_outside_git_is_used_only_after_a_yes(stack, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine\n")
    unasked = stack.cli("check", "--check", "cat notes.txt", cwd=tmp_path)
    assert "in an empty folder" in unasked.stderr and "Mine" not in unasked.stdout
    screen = Terminal(stack, "check", "--check", "cat notes.txt", cwd=tmp_path)
    screen.expect("[y/N]")
    screen.type("y")
    screen.expect("Mine")
    assert screen.process.wait(30) == 0


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("run fix the bug", "that has spaces in quotes"),
        ("steer r1 use less memory", "that has spaces in quotes"),
        ("verify --check pytest -q", 'as in --check "pytest -q"'),
        ("verify --check make test", 'as in --check "make test"'),
        ("check --setup npm ci", 'as in --setup "npm ci"'),
        ("status", "`show ID` shows one"),
        ("feedback r1 --adopted 170%", "from 0 to 100"),
    ],
)
def test_a_slip_in_the_command_line_gets_its_remedy(line, advice):
    typed = CliRunner().invoke(app, line.split())
    assert typed.exit_code == 2 and advice in typed.output


@pytest.mark.parametrize("line", ["", "run", "schedule add", "check --check make", "run --setup auto tidy"])
def test_h_asks_for_help(line):
    typed = CliRunner().invoke(app, [*line.split(), "-h"])
    assert typed.exit_code == 0 and typed.output.startswith("Usage:")


def test_ctrl_c_stops_following_but_not_the_run(stack, scripted, repo):
    scripted.maker = hold = Hold(FIX)
    screen = Terminal(stack, "run", "Fix it", "--check", CHECK, "--id", "interrupted", cwd=repo)
    screen.expect("the maker is at work")
    screen.process.send_signal(signal.SIGINT)
    screen.expect("The run goes on")
    assert screen.process.wait(30) == 130

    hold.release()
    RunHandle(stack, "interrupted").accepted()
    assert len(requests(stack.provider, "maker")) == 1


def test_bad_input_gets_one_message_and_starts_nothing(own_stack, tmp_path):
    stack = own_stack
    keyless = {name: value for name, value in stack.env.items() if not name.endswith("_API_KEY")}
    lost, named = tmp_path / "lost.json", tmp_path / "named.toml"
    lost.write_text(json.dumps(job("nowhere")))
    named.write_text('goal = "a"\n[models]\nmaker = "openai:gpt-6-luna"')
    cases = [
        (["run", "missing.toml"], stack.env, "missing.toml cannot be read"),
        (["run", "job.tml"], stack.env, "job.tml cannot be read"),
        (["run", "my job.toml"], stack.env, "my job.toml cannot be read"),
        (["run", tmp_path], stack.env, "Is a directory"),
        (["list"], stack.env | {"LOOPWRIGHT_HOME": str(lost)}, "is not a folder"),
        (["run", lost], stack.env, f"{tmp_path}/nowhere is not a folder"),
        (["run", "A goal"], keyless, "Set ANTHROPIC_API_KEY or OPENAI_API_KEY"),
        (["run", named], keyless | {"ANTHROPIC_API_KEY": "a"}, "OPENAI_API_KEY"),
        (["run", "A goal", "--usd", "0"], stack.env, "`--usd` must be more than 0"),
        (["show", "nobody"], stack.env, "There is no run `nobody`"),
        (["list"], stack.env | {"LOOPWRIGHT_DATABASE_URL": "nonsense"}, "`database_url`"),
    ]
    for args, env, message in cases:
        (line,) = stack.cli(*args, env=env, code=2).stderr.splitlines()
        assert message in line
    assert processes.recorded(stack.home, "server") is None


@pytest.mark.parametrize("kind", ["loop", "mission", "research", "brief", "backlog"])
def test_init_writes_a_job_that_is_valid_with_every_line_uncommented(stack, tmp_path, kind):
    stack.cli("init", kind, cwd=tmp_path)
    file = tmp_path / f"{kind}.toml"
    assert "exists" in stack.cli("init", kind, cwd=tmp_path, code=2).stderr
    assert "still has the example's words" in stack.cli("run", file, code=2).stderr
    file.write_text(re.sub(r"(?m)^# (?=\w+ = |\[)", "", file.read_text()))

    order = jobs.read(str(file), jobs.Options(None, [], None, None, None, False))
    assert order.kind == kind and len(order.job.model_fields_set) > 4
    assert order.job.model_fields_set < set(json.loads(stack.cli("schema", kind).stdout)["properties"])


def test_doctor_tries_everything_and_names_what_fails(stack):
    needs_a_desktop()
    assert all(finding["ok"] for finding in stack.json("doctor"))
    stack.provider.missing.add("gpt-6-luna")
    (failure,) = [finding for finding in stack.json("doctor", code=1) if not finding["ok"]]
    assert failure["check"] == "routine" and "gpt-6-luna" in failure["detail"]


def test_a_foreground_worker_serves_an_outside_server(stack, repo, tmp_path):
    address = processes.running(stack.home, "server").address
    outside = {"LOOPWRIGHT_TEMPORAL__ADDRESS": address, "LOOPWRIGHT_TEMPORAL__TASK_QUEUE": "team"}
    env = (
        stack.env
        | outside
        | {"LOOPWRIGHT_HOME": str(tmp_path / "team"), "LOOPWRIGHT_INBOX__ENABLED": "false"}
    )
    stack.provider.script = ScriptedRoles(maker=FIX)
    with subprocess.Popen([BIN / "loopwright", "worker"], env=env, stdout=subprocess.PIPE) as worker:
        try:
            assert b"Serving the task queue team" in worker.stdout.readline()
            status = stack.json("run", "Fix it", "--check", CHECK, cwd=repo, env=env, code=3)
            stack.cli("approve", status["id"], status["gates"][0]["id"], env=env)
            stack.cli("watch", status["id"], env=env)
            assert processes.running(tmp_path / "team", "worker").pid == worker.pid
        finally:
            worker.terminate()
    assert (worker.returncode, processes.recorded(tmp_path / "team", "server")) == (0, None)


def test_the_demo_needs_no_key_repairs_a_failed_round_and_cleans_up(own_stack, tmp_path):
    env = clean_environment() | {"LOOPWRIGHT_HOME": str(own_stack.home), "TMPDIR": str(tmp_path)}
    shown = own_stack.cli("demo", env=env).stdout

    for expected in ("scripted", "answers this gate itself", "verifier fails `goal`", "passed in round 2"):
        assert expected in shown
    repo = Path(shown.rsplit("Its repository is ", 1)[1].strip())
    assert "unicodedata" in git(repo, "show", "loopwright/demo:slug.py")
    assert not any(processes.running(repo.parent / "home", name) for name in ("server", "worker"))
    assert own_stack.json("list") == []


def test_a_port_taken_while_the_server_starts_is_no_failure(own_stack, tmp_path):
    unlucky = tmp_path / "temporal"
    complaint = "listen tcp 127.0.0.1:7233: bind: address already in use"
    once = f"[ $1 = server ] && mkdir tried && echo {complaint} && exit 1"
    unlucky.write_text(f'#!/bin/sh\n{once}\nexec {own_stack.binary} "$@"\n')
    unlucky.chmod(0o755)
    own_stack.cli("up", env=own_stack.env | {"LOOPWRIGHT_TEMPORAL__BINARY": str(unlucky)})
    assert complaint in (own_stack.home / "server.log").read_text()
