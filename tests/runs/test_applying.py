"""`apply` against a folder that the person has gone on working in."""

from pathlib import Path

import pytest

from activities.workspace.applying import apply
from activities.workspace.delivery import Refused
from activities.workspace.snapshots import Snapshots
from tests.support.repos import write

BLOCK = "a\nb\nc\nlimit = {}\nd\ne\nf\n"
BASE = {"limits.txt": f"dev\n{BLOCK.format(10)}prod\n{BLOCK.format(10)}", "gone.txt": "old\n", "z.txt": "z\n"}
WORK = {"limits.txt": f"dev\n{BLOCK.format(999)}prod\n{BLOCK.format(10)}", "notes": "new\n", "z.txt": "Z\n"}


def contents(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "folder", BASE)


@pytest.fixture
def deliver(tmp_path, folder):
    snapshots = Snapshots(tmp_path / "snapshots.git")
    snapshots.create()
    base, work = snapshots.take(folder, BASE), snapshots.take(write(tmp_path / "work", WORK), WORK)
    return lambda: apply(snapshots, base, work, folder, tmp_path / "backup")


@pytest.mark.parametrize(
    "meanwhile",
    [
        {"limits.txt": BASE["limits.txt"].replace("10", "20", 1)},
        {"notes/mine.txt": "mine\n"},
        {"notes": "mine\n"},
        {"gone.txt": "still wanted\n"},
    ],
)
def test_a_conflict_changes_nothing(folder, deliver, meanwhile):
    before = contents(write(folder, meanwhile))
    with pytest.raises(Refused, match=next(iter(meanwhile)).partition("/")[0]):
        deliver()
    assert contents(folder) == before


def test_a_change_elsewhere_in_a_file_is_kept_and_applying_twice_is_harmless(folder, deliver, tmp_path):
    write(folder, {"limits.txt": BASE["limits.txt"] + "mine\n"})
    deliver()
    deliver()
    assert contents(folder) == WORK | {"limits.txt": WORK["limits.txt"] + "mine\n"}
    assert contents(tmp_path / "backup")["gone.txt"] == "old\n"


def test_an_interrupted_apply_is_finished(folder, deliver):
    write(folder, {"z.txt": WORK["z.txt"], ".loopwright-staging/notes": "half"})
    deliver()
    assert contents(folder) == WORK


def test_a_write_that_fails_midway_is_rolled_back(folder, deliver, monkeypatch):
    real = Path.replace

    def full_at_the_last(new, place):
        if place.name == "z.txt":
            raise OSError("No space left on device")
        return real(new, place)

    monkeypatch.setattr(Path, "replace", full_at_the_last)
    with pytest.raises(Refused, match="No space"):
        deliver()
    assert contents(folder) == BASE
