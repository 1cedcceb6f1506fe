import os
from contextlib import suppress

import pytest
from sqlalchemy import text
from temporalio.service import RPCError

from loopwright.testing import Call, Say
from tests.support.repos import BROKEN, FIXED, branches, commit, git, job, repository, write
from tests.support.scripts import writes
from tests.support.stack import eventually

FIX = writes({"calc.py": FIXED})


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_uncommitted_changes_are_the_baseline_and_are_never_lost(stack, scripted, repo):
    write(repo, {"staged.txt": "staged", "README.md": "Edited.\n", "new.txt": "new", ".env": "A=1"})
    write(
        repo,
        {"loop.toml": 'goal = "Fix it"\nrepo = "."', "team.toml": 'goal = "Win"\nkind = "cup"\nsize = 5'},
    )
    git(repo, "add", "staged.txt")
    status = git(repo, "status", "--porcelain")
    scripted.maker = writes({"calc.py": FIXED}, "cat README.md new.txt > seen.txt")
    before = everything_in(repo)
    run = stack.begin("Loop", job(repo))

    facts = "\n".join(run.gate("deliver").facts)
    assert (
        "as a commit: README.md\n" in facts
        and "untracked files of yours: staged.txt, new.txt, team.toml\n" in facts
    )
    assert "job files that git does not track: loop.toml" in facts
    assert everything_in(repo) == before, "nothing is written before the approval, not even in .git"
    run.accepted()

    branch = f"loopwright/{run.id}"
    assert git(repo, "status", "--porcelain") == status
    assert git(repo, "show", f"{branch}:seen.txt") == "Edited.\nnew"
    assert git(repo, "diff", "--name-only", "main", f"{branch}~").split() == [
        "README.md",
        "new.txt",
        "staged.txt",
        "team.toml",
    ]
    assert git(repo, "diff", "--name-only", f"{branch}~", branch).split() == ["calc.py", "seen.txt"]


def test_apply_refuses_a_conflict_whole_and_works_once_it_is_gone(stack, scripted, repo):
    scripted.maker = writes({"calc.py": FIXED, "added.txt": "added"})
    run = stack.begin("Loop", job(repo))
    run.gate("deliver")
    write(repo, {"calc.py": "mine = True\n", "README.md": "Also mine.\n"})
    before = everything_in(repo)

    run.approve("deliver", choice="apply")
    assert "calc.py" in run.gate("deliver").facts[0] and "refused" in run.gate("deliver").facts[0]
    assert everything_in(repo) == before

    write(repo, {"calc.py": BROKEN})
    (repo / "calc.py").chmod(0o600)
    run.accepted(choice="apply")
    assert [(repo / name).read_text() for name in ("calc.py", "added.txt", "README.md")] == [
        FIXED,
        "added",
        "Also mine.\n",
    ]
    assert (repo / "calc.py").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("route", ["branch", "apply"])
def test_awkward_files_survive_the_trip(stack, scripted, tmp_path, route):
    binary = bytes(range(256))
    files = {
        "calc.py": BROKEN.replace("\n", "\r\n"),
        "图 片/a b.bin": binary,
        "old.txt": "moved\n",
        "gbk.txt": "旧 x".encode("gbk"),
    }
    repo = repository(tmp_path / "我的 项目", files | {"run.sh": "#!/bin/sh\n", "thing": "a file"})
    shuffle = "chmod +x run.sh; cp '图 片/a b.bin' '图 片/新.bin'; mv old.txt new.txt; "
    shuffle += "ln -s new.txt link; mv thing t; mkdir thing; mv t thing/t"
    edits = [
        Call(
            "edit_file",
            {"path": "calc.py", "old": "):\n    return number +", "new": "):\n    return number *"},
        ),
        Call("edit_file", {"path": "gbk.txt", "old": "x", "new": "y"}),
    ]
    scripted.maker = Say(calls=[*edits, *writes({}, shuffle).calls])
    run = stack.begin("Loop", job(repo))
    run.accepted(choice=route)

    if route == "branch":
        git(repo, "switch", "--quiet", f"loopwright/{run.id}")
    assert (repo / "calc.py").read_bytes() == FIXED.replace("\n", "\r\n").encode()
    assert (repo / "gbk.txt").read_bytes() == "旧 y".encode("gbk")
    assert (repo / "图 片/新.bin").read_bytes() == (repo / "图 片/a b.bin").read_bytes() == binary
    assert os.access(repo / "run.sh", os.X_OK)
    assert (str((repo / "link").readlink()), (repo / "old.txt").exists()) == ("new.txt", False)
    assert (repo / "thing/t").read_text() == "a file"


def test_a_branch_follows_line_ending_rules_and_has_an_edit_that_git_was_told_to_overlook(
    stack, scripted, repo
):
    commit(repo, {".gitattributes": "*.py text eol=crlf\n", "calc.py": BROKEN.replace("\n", "\r\n")})
    git(repo, "update-index", "--skip-worktree", "README.md")
    write(repo, {"README.md": "Local.\n"})
    scripted.maker = FIX
    run = stack.begin("Loop", job(repo))
    assert any("README.md" in fact for fact in run.gate("deliver").facts)
    run.accepted()
    assert git(repo, "show", f"loopwright/{run.id}:README.md") == "Local.\n"
    assert git(repo, "show", f"loopwright/{run.id}:calc.py") == FIXED


def test_a_subfolder_of_a_repository_is_worked_on_alone(stack, scripted, tmp_path):
    top = repository(tmp_path / "top", {"part/calc.py": BROKEN, "other.txt": "other"})
    write(top, {"other.txt": "dirty", "part/new.txt": "new"})
    scripted.maker = FIX
    run = stack.begin("Loop", job(top / "part"))
    run.accepted()

    assert "other.txt" not in stack.provider.requests[0].text
    assert git(top, "diff", "--name-only", "main", f"loopwright/{run.id}").split() == [
        "part/calc.py",
        "part/new.txt",
    ]


def test_a_submodule_is_there_for_checks_and_stays_a_submodule(stack, scripted, repo, tmp_path):
    library = repository(tmp_path / "library", {"helper.txt": "help\n"})
    git(repo, "submodule", "add", "--quiet", str(library), "vendor")
    git(repo, "commit", "--quiet", "--message", "Add the library")
    scripted.maker = FIX
    run = stack.begin("Loop", job(repo, "grep -q help vendor/helper.txt"))
    run.accepted()
    assert git(repo, "diff", "--name-only", "main", f"loopwright/{run.id}").split() == ["calc.py"]

    scripted.maker = writes({"vendor/helper.txt": "more help\n"})
    inside = stack.begin("Loop", job(repo, "grep -q more vendor/helper.txt"))
    assert inside.gate("deliver").choices == ["apply"]
    inside.accepted()
    assert (repo / "vendor/helper.txt").read_text() == "more help\n"


def test_a_repository_without_commits_gets_a_branch(stack, scripted, tmp_path):
    repo = write(tmp_path / "repo", {"calc.py": BROKEN})
    git(repo, "init", "--quiet")
    scripted.maker = FIX
    run = stack.begin("Loop", job(repo))
    run.accepted()
    assert git(repo, "show", f"loopwright/{run.id}:calc.py") == FIXED


def test_a_plain_folder_or_none_is_delivered_by_apply(stack, scripted, tmp_path):
    folder = write(tmp_path / "plain", {"calc.py": BROKEN})
    scripted.maker = FIX
    from_nothing = job(folder) | {"repo": None, "output": str(tmp_path / "out")}
    for order, place in [(job(folder), folder), (from_nothing, tmp_path / "out")]:
        run = stack.begin("Loop", order)
        assert run.gate("deliver").choices == ["apply"]
        run.accepted()
        assert [(path.name, path.read_text()) for path in place.iterdir()] == [("calc.py", FIXED)]


def test_git_files_planted_in_a_workspace_are_never_obeyed(stack, scripted, repo, tmp_path):
    marker = tmp_path / "hook-ran"
    plant = f"git init -q && git config core.fsmonitor 'touch {marker}' && echo x > kept.txt"
    commit = (
        "git -c core.fsmonitor= add . && git -c core.fsmonitor= -c user.name=a -c user.email=a@b commit -qm a"
    )
    scripted.maker = writes(
        {"calc.py": FIXED, ".gitattributes": "* -diff\n"}, plant, f"mkdir in && cd in && {plant} && {commit}"
    )
    run = stack.begin("Loop", job(repo))
    run.accepted()

    assert not marker.exists()
    assert git(repo, "show", f"loopwright/{run.id}:in/kept.txt") == "x\n"
    assert "+    return number * 2" in stack.provider.requests[-1].messages[0]


@pytest.mark.parametrize("route", ["branch", "apply"])
def test_a_delivery_whose_result_was_lost_is_recognised_not_repeated(stack, scripted, repo, route):
    scripted.maker = writes({"calc.py": FIXED, "README.md": "Doubles numbers.\nWell.\n"})
    run = stack.begin("Loop", job(repo))
    run.accepted(choice=route)
    delivered = (branches(repo), (repo / "README.md").read_text())
    forget = text("UPDATE claims SET result = NULL WHERE run = :run")
    stack.call(stack.store.write(lambda db: db.execute(forget, {"run": run.published.key})))
    last = [e for e in run.history().events if e.HasField("activity_task_scheduled_event_attributes")][-1]
    point = last.activity_task_scheduled_event_attributes.workflow_task_completed_event_id
    stack.temporal("reset", "-w", run.id, "--event-id", str(point), "--reason", "test")

    eventually(lambda: stack.sql("SELECT result FROM claims WHERE run = :run", run=run.published.key)[0][0])
    assert stack.call(stack.handle(run.id).result())["outcome"] == "accepted"
    assert (branches(repo), (repo / "README.md").read_text()) == delivered


def test_a_cancellation_during_delivery_cannot_hide_that_it_happened(stack, scripted, repo):
    scripted.maker = FIX
    run = stack.begin("Loop", job(repo))
    run.approve("deliver", choice="apply")
    eventually(
        lambda: any(
            e.activity_task_scheduled_event_attributes.activity_type.name == "deliver"
            for e in run.history().events
        )
    )
    with suppress(RPCError):  # it may have finished already
        stack.call(stack.handle(run.id).cancel())
    assert (run.ended().outcome, (repo / "calc.py").read_text()) == ("accepted", FIXED)
