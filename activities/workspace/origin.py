"""Reading the person's folder. Nothing here writes to it."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from activities.sandbox.paths import is_real_folder
from activities.workspace.base_commit import resolve_base
from activities.workspace.git import Git, GitError
from activities.workspace.git_state import is_managed, unfinished_operation
from activities.workspace.snapshots import Snapshots
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import Job
from loopwright.domain.forges.addresses import is_git_url
from loopwright.domain.proof.rounds import EMPTY, Snapshot
from loopwright.domain.research.findings import is_url
from loopwright.files import read_variables
from loopwright.time_zones import zone

MAX_FILES = 200_000
MAX_BYTES = 4 * 2**30


def require_inputs(*jobs: Job) -> None:
    """Git is asked once about a folder that many of them share."""
    for repo, base, is_changed in dict.fromkeys(
        (job.repo, job.base, "criteria" not in job.unused) for job in jobs
    ):
        if repo and not is_git_url(repo):
            _require_folder(Path(repo), base, is_changed=is_changed)
    for job in jobs:
        _require_the_rest(job)


def _require_folder(folder: Path, base: str | None, *, is_changed: bool) -> None:
    if not folder.is_dir():
        raise BadInput(
            f"The repository {folder} is not a folder. Correct `repo`, or remove it to start empty."
        )
    if is_changed and (unfinished := unfinished_operation(folder)):
        raise BadInput(unfinished)
    if base:
        resolve_base(folder, base)


def _require_the_rest(job: Job) -> None:
    if job.timezone:
        zone(job.timezone)
    if job.output and Path(job.output).exists() and not Path(job.output).is_dir():
        raise BadInput(f"The output {job.output} is not a folder. Correct `output`.")
    if job.env_file and not Path(job.env_file).is_file():
        raise BadInput(f"The file {job.env_file} does not exist. Correct `env_file`.")
    if job.env_file:
        read_variables(Path(job.env_file))
    if lost := [each for each in job.sources if not is_url(each) and not Path(each).is_file()]:
        raise BadInput(
            f"The source {lost[0]} is not a file. An address needs https://, and a folder is a `repo`."
        )
    for criterion in job.criteria:
        if missing := [path for path in criterion.hidden if not Path(path).exists()]:
            raise BadInput(
                f"{missing[0]} does not exist. Correct `hidden` in the criterion `{criterion.id}`."
            )


@dataclass(frozen=True)
class Origin:
    """The folder that the job names as `repo`."""

    folder: Path
    snapshots: Snapshots
    withheld: Sequence[Path]  # hidden checks, and the engine's own data and logins if they lie inside

    @property
    def git(self) -> Git:
        return Git(self.folder)

    def head(self) -> str | None:
        """The commit checked out: empty if there is none yet, None if git does not manage the folder."""
        if not is_managed(self.folder):
            return None
        return self.git.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))

    def prefix(self) -> str:
        return self.git.text("rev-parse", "--show-prefix")

    def snapshot(self) -> Snapshot:
        advice = "List what the job does not need in .gitignore, or name a subfolder as `repo`."
        try:
            sizes = dict(self._files(self.folder, managed=(managed := is_managed(self.folder))))
            paths = self._shown(sizes)
            _require_modest(self.folder, [sizes[path] for path in paths], advice)
            if managed:
                self.snapshots.copy_committed(self.git, paths)
            return self.snapshots.take(self.folder, paths)
        except GitError as error:
            raise BadInput(f"{self.folder} cannot be read: {error}") from None

    def uncommitted(self) -> list[str]:
        """What a branch needs on top of HEAD to equal the baseline."""
        status = (
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            "--ignore-submodules=untracked",
            ".",
        )
        prefix = self.prefix()
        listed = (line[3:].removeprefix(prefix) for line in self.git.paths(*status))
        return self._shown(dict.fromkeys([*listed, *self._overlooked()]))

    def _overlooked(self) -> Iterator[str]:
        """Edited files that are marked skip-worktree or assume-unchanged, which `git status` leaves out."""
        for line in self.git.paths("ls-files", "-z", "--stage", "-v"):
            details, _, path = line.partition("\t")
            mark, _, recorded, _ = details.split()
            if (
                mark in "Ssh"
                and (self.folder / path).is_file()
                and self.git.text("hash-object", "--", path) != recorded
            ):
                yield path

    def _shown(self, paths: Iterable[str]) -> list[str]:
        inside = (path.relative_to(self.folder) for path in self.withheld if path.is_relative_to(self.folder))
        withheld = tuple(f"{path}/" for path in inside)
        return [path for path in paths if not f"{path}/".startswith(withheld)]

    def _files(self, folder: Path, *, managed: bool) -> Iterator[tuple[str, int]]:
        """Files and links that git does not ignore, those of submodules too, with their sizes."""
        untracked = ("ls-files", "-z", "--others", "--exclude-standard")
        if managed:
            listed = Git(folder).paths(*untracked, "--cached")
        else:
            with self.snapshots.scratch(folder) as git:
                listed = git.paths(*untracked)
        is_real = cache(partial(is_real_folder, folder))
        for path in dict.fromkeys(name.removesuffix("/") for name in listed):
            if not is_real(path.rpartition("/")[0]):  # tracked, but its folder is gone or has become a link
                continue
            try:
                status = os.lstat(f"{folder}/{path}")
            except FileNotFoundError:
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                yield path, status.st_size
            elif (folder / path / ".git").exists():
                inner = self._files(folder / path, managed=True)
                yield from ((f"{path}/{name}", size) for name, size in inner)


def snapshot_hidden(snapshots: Snapshots, repo: Path | None, paths: Sequence[str]) -> Snapshot:
    """A path inside the repository keeps its place; any other lands at the top, under its own name."""
    hidden = EMPTY
    for path in (Path(name).resolve() for name in paths):
        root = repo if repo and path.is_relative_to(repo) else path.parent
        files = [
            each for each in (path, *path.rglob("*")) if each.is_file() and "__pycache__" not in each.parts
        ]
        _require_modest(path, [each.lstat().st_size for each in files], "Name less in `hidden`.")
        hidden = snapshots.overlay(
            hidden, snapshots.take(root, (str(each.relative_to(root)) for each in files))
        )
    return hidden


def _require_modest(place: Path, sizes: Sequence[int], advice: str) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise BadInput(f"{place} holds more than {MAX_FILES:,} files or {MAX_BYTES // 2**30} GiB. {advice}")
