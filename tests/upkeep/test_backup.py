import re
import shutil
import subprocess
from pathlib import Path

from tests.support.repos import FIXED, git, job
from tests.support.scripts import Cast, requests, steps, writes
from tests.support.stack import Run, Stack

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def follow_the_manual(stack, heading, backup):
    commands = re.search(rf"{heading}.*?```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    subprocess.run(["sh", "-ec", commands], env=stack.env | {"BACKUP": str(backup)}, check=True)


def test_a_waiting_run_finishes_from_a_backup_restored_elsewhere(own_stack, repo, tmp_path):
    stack, backup = own_stack.up(), tmp_path / "backup.tar.gz"
    stack.provider.script = Cast(maker=steps(writes({"calc.py": FIXED}), writes({"NOTES.md": "Doubles.\n"})))
    gate = stack.begin("Loop", job(repo), run_id="kept").gate("deliver")
    follow_the_manual(stack, "To back up", backup)
    shutil.rmtree(stack.home)

    moved = Stack(tmp_path / "elsewhere")
    moved.env = stack.env | {"LOOPWRIGHT_HOME": str(moved.home)}
    try:
        follow_the_manual(moved, "To restore", backup)
        moved.cli("reject", "kept", gate.id, "--note", "Add notes.")
        again = moved.json("watch", "kept", code=3)["gates"][0]["id"]
        moved.cli("approve", "kept", again)
        status = moved.json("watch", "kept")
    finally:
        moved.cli("down")

    assert git(repo, "diff", "--name-only", "main", "loopwright/kept").split() == ["NOTES.md", "calc.py"]
    assert [seen.turn for seen in requests(stack.provider, "maker")] == [0, 1]
    assert status["folder"].startswith(str(moved.home)) and not stack.home.exists()
