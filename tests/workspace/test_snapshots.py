import os
import shutil
import zlib

import pytest

from activities.workspace.origin import Origin
from activities.workspace.snapshots import FEWEST_PACKED, Snapshots
from tests.support.repos import contents_of, git, repository, write


def test_a_large_folder_gives_the_same_snapshot_in_a_pack_as_object_by_object(tmp_path):
    files = {f"part/{number}.txt": str(number % 150) for number in range(FEWEST_PACKED)}
    files |= {"empty": "", "dos.txt": "a\r\nb\n", ".gitattributes": "* text=auto\n", "run.sh": "true\n"}
    folder = write(tmp_path / "folder", files)
    (folder / "run.sh").chmod(0o755)
    (folder / "link").symlink_to("nowhere")
    (snapshots := Snapshots(tmp_path / "snapshots")).create()

    packed = snapshots.take(folder, [*files, "link", "gone"])
    assert len(list(snapshots.folder.glob("objects/pack/*.idx"))) <= 1
    assert snapshots.take(folder, [*files, "link"]) == packed
    snapshots.export(packed, copy := tmp_path / "copy")
    assert {path: (copy / path).read_bytes().decode() for path in files} == files
    assert str((copy / "link").readlink()) == "nowhere" and os.access(copy / "run.sh", os.X_OK)


@pytest.mark.parametrize("harm", ["none", "packed", "missing", "forged"])
def test_a_snapshot_holds_the_folders_own_bytes_and_outlasts_its_repository(tmp_path, harm):
    files = {f"part/{number}.txt": f"{number}\n" for number in range(FEWEST_PACKED)}
    repo = repository(tmp_path / "repo", files | {"gone.txt": "committed"})
    name = git(repo, "rev-parse", "HEAD:part/0.txt").strip()
    stored = repo / ".git/objects" / name[:2] / name[2:]
    if harm == "packed":
        git(repo, "repack", "-adq")
    elif harm != "none":
        stored.unlink()
    if harm == "forged":
        stored.write_bytes(zlib.compress(b"blob 2\0X\n"))
    git(repo, "update-index", "--assume-unchanged", "part/1.txt")
    files |= {"part/1.txt": "Y\n", "new.txt": "untracked"}
    write(repo, {path: files[path] for path in ("part/1.txt", "new.txt")})
    (repo / "gone.txt").unlink()
    (snapshots := Snapshots(tmp_path / "snapshots")).create()

    before = contents_of(repo)
    snapshot = Origin(repo, snapshots, []).snapshot()
    assert contents_of(repo) == before
    shutil.rmtree(repo)
    exported = snapshots.export(snapshot, copy := tmp_path / "copy")
    assert {path: (copy / path).read_text() for path in exported} == files
    replaced = snapshots.git.text("hash-object", "--stdin", stdin=b"1\n")  # only the commit had this
    assert snapshots.has(replaced) == (harm in ("none", "packed"))


@pytest.mark.parametrize("target", ["moved", "docs", "nowhere"])
def test_a_tracked_folder_that_has_become_a_link_is_taken_as_the_link(tmp_path, target):
    repo = repository(tmp_path / "repo", {"docs/deep/a.md": "A"})
    (repo / "docs").rename(repo / "moved")
    (repo / "docs").symlink_to(target)
    (snapshots := Snapshots(tmp_path / "snapshots")).create()
    assert list(snapshots.files(Origin(repo, snapshots, []).snapshot())) == ["docs", "moved/deep/a.md"]
