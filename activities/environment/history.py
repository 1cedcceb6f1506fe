"""The git repository that commands find in a workspace.

It is only data. The engine writes its files, and never runs git in it or reads it back. It holds what the
baseline's commit leads to and nothing more: no settings, stash, other branch's work or hidden file.
"""

import io
import re
import shutil
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from activities.environment.contents import Environment, History
from activities.sandbox.paths import remove
from activities.workspace.git import NOBODY, Git
from activities.workspace.origin import Origin
from activities.workspace.snapshots import LITTER, Snapshots
from loopwright.domain.project.commit_messages import without_trailers
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import abridge

CONFIG = "[core]\nrepositoryformatversion = 0\nfilemode = true\nbare = false\nlogallrefupdates = true\n"
# Snapshots hold files byte for byte, so no conversion may make them look changed.
ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
LOG = ("--literal-pathspecs", "log", "--all", "--full-history", "-m", "--format=")
PACK = ("pack-objects", "--revs", "--quiet", "--window=0", "--non-empty", "--missing=allow-any")
MESSAGES_SHOWN, BODIES_SHOWN = 12, 3


def copy_history(
    snapshots: Snapshots, baseline: Snapshot, folder: Path, origin: Origin | None, commit: str
) -> History:
    """If the baseline differs from the person's `commit`, it becomes one more commit on top."""
    remove(folder)
    (folder / "objects/pack").mkdir(parents=True)
    branch, refs = "refs/heads/main", dict[str, str]()
    if origin and commit:
        branch = origin.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)) or branch
        with TemporaryDirectory(dir=folder) as temporary:
            staging = Snapshots(Path(temporary, "staging"))
            refs = _stage(
                staging, origin, {**_refs(origin.git, "--merged", commit), branch: commit}, baseline
            )
            staging.git.run(
                *PACK, f"{folder}/objects/pack/pack", stdin="\n".join([*refs.values(), ""]).encode()
            )
            if (staging.folder / "shallow").exists():
                shutil.copy(staging.folder / "shallow", folder)
    tip = refs.get(branch)
    if not tip or _with_history(snapshots, folder).text("rev-parse", f"{tip}^{{tree}}") != baseline:
        tip = _commit(
            _with_history(snapshots, folder), tip, baseline, "The folder as the run read it", folder
        )
    (folder / "HEAD").write_text(f"ref: {branch}\n", errors="surrogateescape")
    _write_refs(folder, refs | {branch: tip})
    return History(folder=folder, tip=tip, read_at=int(time.time()))


def _stage(staging: Snapshots, origin: Origin, refs: dict[str, str], baseline: Snapshot) -> dict[str, str]:
    """Points `staging` at the person's git objects, and returns the refs to copy.

    If hidden files or paths outside the job's folder must be left out, the history is first rewritten.
    """
    staging.create()
    theirs = origin.folder / origin.git.text("rev-parse", "--git-common-dir")
    (staging.folder / "objects/info/alternates").write_bytes(bytes(theirs / "objects"))
    if (theirs / "shallow").exists():
        shutil.copy(theirs / "shallow", staging.folder)
    _write_refs(staging.folder, refs)

    git, prefix = staging.git, origin.prefix()
    inside = (
        path.relative_to(origin.folder) for path in origin.withheld if path.is_relative_to(origin.folder)
    )
    hidden = [f"{prefix}{path}" for path in inside]
    names = _with_former_names(git, hidden)
    changes = git.run(*LOG, "--raw", "--no-abbrev", "--no-renames", "--", *names) if names else b""
    if not (changes or prefix):
        return refs
    # A hidden file may once have had another name, so its contents go too, wherever they stood.
    visible = {entry.split()[-1].encode() for entry in origin.snapshots.files(baseline).values()}
    blobs = set(re.findall(rb"\b[0-9a-f]{40}\b", changes)) - visible
    export = ("fast-export", "--all", "--no-data", "--reencode=no", "--signed-tags=strip")
    shown = [f":(literal){prefix}" if prefix else ".", *(f":(literal,exclude){path}" for path in hidden)]
    stream = git.run(*export, "--tag-of-filtered-object=rewrite", "--", *shown)
    _write_refs(staging.folder, {})
    git.run("fast-import", "--quiet", "--force", stdin=b"".join(_filtered(stream, blobs, prefix)))
    return _refs(git)


def _with_former_names(git: Git, paths: Collection[str]) -> set[str]:
    """The paths and every name that they had earlier. Git's `--follow` does that for only one file."""
    names, new = set[str](), set(paths)
    while new:
        names |= new
        moves = git.paths(*LOG, "--full-diff", "-M", "--diff-filter=R", "--name-status", "-z", "--", *new)
        places = tuple(f"{path}/" for path in new)
        new = {
            old for old, to in zip(moves[1::3], moves[2::3], strict=True) if f"{to}/".startswith(places)
        } - names
    return names


def _filtered(stream: bytes, blobs: Collection[bytes], prefix: str) -> Iterator[bytes]:
    """The output of `git fast-export`, without these blobs and with paths that start below `prefix`."""
    path_start = re.compile(rb'^((?:M \d+ \w+|D) "?)' + re.escape(prefix.encode(errors="surrogateescape")))
    for line in (lines := io.BytesIO(stream)):
        if line.startswith(b"data "):
            yield line + lines.read(int(line[5:]))
        elif not (line.startswith(b"M ") and line.split()[2] in blobs):
            yield path_start.sub(rb"\1", line)


def _refs(git: Git, *condition: str) -> dict[str, str]:
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    listed = git.text("for-each-ref", "--format=%(refname) %(objectname)", *condition, *kinds)
    return dict(line.split(" ") for line in listed.split("\n") if line)


def _write_refs(repository: Path, refs: dict[str, str]) -> None:
    lines = "".join(f"{target} {name}\n" for name, target in sorted(refs.items()))
    (repository / "packed-refs").write_text(lines, errors="surrogateescape")


def _with_history(snapshots: Snapshots, history: Path) -> Git:
    return snapshots.git.also_reading(history / "objects").using(**NOBODY)


def _commit(git: Git, parent: str | None, snapshot: Snapshot, message: str, into: Path) -> str:
    """Made in the run's own repository. Only this commit's new objects are packed `into` another."""
    commit = git.text("commit-tree", *(("-p", parent) if parent else ()), "-m", message, snapshot)
    revisions = f"{commit}\n^{parent}\n" if parent else f"{commit}\n"
    git.run(*PACK, f"{into}/objects/pack/pack", stdin=revisions.encode())
    return commit


def recent_messages(snapshots: Snapshots, history: History) -> list[str]:
    """Examples of how people write commit messages here. Only the first few keep their bodies."""
    git = _with_history(snapshots, history.folder).using(GIT_SHALLOW_FILE=history.folder / "shallow")
    log = git.run("log", "-z", "--no-merges", "-100", "--format=%an <%ae>%n%B", history.tip, ok=(0, 128))
    commits = (each.strip().partition("\n") for each in log.decode(errors="replace").split("\0"))
    messages = [
        without_trailers(text)
        for author, _, text in commits
        if text and not re.search(r"\[bot\]|^Loopwright <", author)
    ]
    bodies = [each for each in messages[:MESSAGES_SHOWN] if "\n" in each][:BODIES_SHOWN]
    return [
        abridge(each if each in bodies else each.split("\n")[0], 600) for each in messages[:MESSAGES_SHOWN]
    ]


def has_repository(history: History, root: Path) -> bool:
    marker = root / "history"
    return marker.exists() and marker.read_bytes() == bytes(history.folder)


def write_repository(
    snapshots: Snapshots, environment: Environment, root: Path, committed: Snapshot, *, is_checked_out: bool
) -> None:
    """Give the workspace under `root` a new `.git`, whose latest commit and index hold `committed`."""
    history = environment.history
    assert history
    repository = root / "work/.git"
    remove(repository)
    for name in ("objects/pack", "objects/info", "refs/heads", "refs/tags", "info", "hooks"):
        (repository / name).mkdir(parents=True)
    for name in ("HEAD", "packed-refs", "shallow"):
        if (history.folder / name).exists():
            shutil.copyfile(history.folder / name, repository / name)
    (repository / "objects/info/alternates").write_bytes(bytes(history.folder / "objects"))
    (repository / "config").write_text(CONFIG)
    (repository / "info/attributes").write_text(ATTRIBUTES)
    (repository / "info/exclude").write_bytes(
        "\n".join([*LITTER, ""]).encode() + (root / "exclude").read_bytes()
    )

    head = history.tip
    if committed != environment.baseline:
        head = _commit(
            _with_history(snapshots, history.folder), head, committed, "The work so far", repository
        )
    branch = repository / (repository / "HEAD").read_text(errors="surrogateescape")[len("ref: ") : -1]
    branch.parent.mkdir(parents=True, exist_ok=True)
    branch.write_text(f"{head}\n")
    # Starting from the engine's index keeps the files' times, so `git status` need not read them all.
    shutil.copy2(root / "index", root / "next-index")
    if not is_checked_out:
        snapshots.over(root / "work", root / "next-index").run("read-tree", "--reset", committed)
    (root / "next-index").rename(repository / "index")
    (root / "history").write_bytes(bytes(history.folder))
