"""Which hunks the checks would notice."""

import json
import random
import subprocess
from unittest.mock import AsyncMock

from activities.proof import hunks as trials
from activities.proof.hunks import without
from activities.workspace.snapshots import Snapshots
from console.inbox.diffs import Diff
from loopwright.domain.core.activity_types import MarkHunksInput
from loopwright.domain.core.job import JobCriterion
from loopwright.domain.proof.hunks import edits_of_code, marked
from loopwright.domain.proof.rounds import EMPTY
from tests.support.judging import Judge
from tests.support.pytest_project import PROJECT, PYTEST
from tests.support.replay import replay_failures
from tests.support.repos import BROKEN, FIXED, job, repository
from tests.support.scripts import approves, writes
from tests.support.stack import eventually

GAP = "\n# A line between two hunks.\n" * 4


def test_undoing_a_hunk_undoes_that_hunk_and_nothing_else(tmp_path):
    snapshots, chance = Snapshots(tmp_path / "snapshots.git"), random.Random(0)
    snapshots.create()
    old = [f"@@ -1 +1 @@ é{number}\r\f\n" for number in range(200)]
    new = [chance.choice(["", "++ b/x\n", line * 2]) if chance.random() < 0.04 else line for line in old]
    before = {
        'a "b"/c d.py': "".join(old).encode(),
        "latin.c": "é = 1;\nend".encode("cp1252"),
        "old name.go": b"same\n" * 30,
        "gone.rs": b"fn gone() {}\n",
        "emptied.js": b"run()\n",
    }
    after = {
        'a "b"/c d.py': "".join(new).encode(),
        "latin.c": "é = 2;\nend\n".encode("cp1252"),
        "new name.go": b"same\n" * 30 + b"more\n",
        "emptied.js": b"",
        "new.py": b"new = 1",
    }
    ignored = {
        "README.md": b"Prose\n",
        "tests/test_a.py": b"assert 1\n",
        "note.c": b"/* Only\n * this */\n\n// or\n",
    }
    base, work = snapshots.with_files(EMPTY, before), snapshots.with_files(EMPTY, after | ignored)

    def changes(snapshot):
        diff = snapshots.diff(base, snapshot)
        return [(each.old_path or each.new_path, each.old) for each in edits_of_code(diff)]

    edits, all_changes = edits_of_code(snapshots.diff(base, work)), changes(work)
    assert len(edits) > 8 and {each.hunk.path for each in edits} == {*after, "gone.rs"}
    for number, edit in enumerate(edits):
        assert (
            changes(without(edit, snapshots, base, work)) == all_changes[:number] + all_changes[number + 1 :]
        )
    assert marked(snapshots.diff(base, work), [each.hunk for each in edits]).count(" @@ [not tried") == len(
        edits
    )


def test_each_hunk_is_marked_in_the_gate_the_report_and_the_diff(stack, scripted, tmp_path):
    old = f"{BROKEN}{GAP}def half(number):\n    return number / 3\n{GAP}"
    new = f"{FIXED}{GAP}def half(number):\n    return number / 2\n{GAP}def one():\n    return 1\n"
    project = repository(tmp_path / "repo", PROJECT | {"calc.py": old})
    test = "from calc import one\n\n\ndef test_one():\n    assert one() == 1\n"
    scripted.maker = writes({"calc.py": new, "tests/test_one.py": test, "a.md": "Prose"})

    def takes_its_time(seen):
        marks = "SELECT value FROM memos WHERE run = :key AND key LIKE 'hunks:%'"
        eventually(
            lambda: any(len(json.loads(row.value)) == 3 for row in stack.sql(marks, key=run.published.key))
        )
        return approves(seen)

    scripted.verifier = takes_its_time
    run = stack.begin("Loop", job(project, PYTEST, limits={"hunk_seconds": 300}))
    facts = "\n".join(run.gate("deliver").facts)

    assert "undone one at a time. The checks noticed 2 of 3 (1 only by breaking)." in facts
    assert "still pass without it: calc.py:12" in facts and "whether it is tested: calc.py:21" in facts
    assert "| guarded | without it tests.test_one cannot be loaded, so it is not known" in run.read(
        "REPORT.md"
    )
    assert "Check tests: 3 passed" in facts and "| failed | 3 passed |" in run.read("REPORT.md")
    assert "| calc.py:2 | guarded | tests.test_calc::test_five fails without it |" in run.read("REPORT.md")
    ((_, _), (_, rows)) = Diff.of(run.query("document", "diff")["text"], 1).shown[:2]
    assert [row.mark for row in rows if row.kind == "hunk"] == ["guarded", "not guarded", "guarded"]
    patch = stack.cli("diff", run.id).stdout
    assert patch.count("@@ [guarded: ") == 2
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project, check=True)
    assert (project / "calc.py").read_text() == new


def test_nobody_waits_for_a_slow_trial(stack, scripted, repo):
    """Without the fix and with the new file, the check would take an hour."""
    scripted.maker = writes({"calc.py": FIXED, "new.md": ""})
    check = "grep -q '[*] 2' calc.py || { test -e new.md && sleep 3600; }"
    run = stack.begin("Loop", job(repo, check, limits={"hunk_seconds": 3600}))
    assert "Not tried, since the time ran out: calc.py:2" in run.gate("deliver").facts
    run.accepted()
    assert stack.call(replay_failures([run.history()])) == []


async def test_trials_that_run_alone_start_from_the_rounds_own_run(tmp_path, monkeypatch):
    judge = await Judge.of(tmp_path, {"a.sh": "exit 1\n", "b.sh": "true\n"}, "sh a.sh | cat")
    work, run = {"a.sh": "exit 0\n", "b.sh": "false\n"}, judge.prepared.project
    assert (await judge(work)).passed
    request = MarkHunksInput(
        run=run.key,
        environment=None,
        task="whole",
        criteria=[JobCriterion(id="tests", text="It passes", check=judge.check)],
        hidden={},
        base=judge.prepared.baseline.snapshot,
        snapshot=judge.prepared.changed(work),
        is_alone=True,
    )
    monkeypatch.setattr(trials, "check_snapshot", checking := AsyncMock(wraps=trials.check_snapshot))
    marks = await trials.mark_hunks(run, request)

    assert [each.mark for each in marks] == ["guarded", "not guarded"] and checking.await_count == 2
