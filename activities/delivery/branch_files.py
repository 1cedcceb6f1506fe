"""Which files a branch takes, and which stay off it because they hold secrets that git does not have yet."""

import tomllib
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from activities.workspace.origin import Origin
from loopwright.domain.core.job import JOB_TYPES
from loopwright.domain.project.branches import BranchFiles, printable
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.secrets.masking import is_telling
from loopwright.domain.secrets.patterns import private_keys
from loopwright.domain.secrets.values import passwords_in
from loopwright.secret_files import (
    as_text,
    beginning_of,
    is_secret_as_a_whole,
    is_source,
    known_from,
    secrets_in,
)

BATCH = 2_000  # files on disk at a time


class FileSorter:
    """Decides which files go on a branch. It reads the snapshots, since the folder may have changed."""

    def __init__(self, origin: Origin, commit: str, env_file: str | None, known: Iterable[str]) -> None:
        self._origin, self._commit = origin, commit
        self._env_file = env_file and Path(env_file).resolve()
        self._persons = set(known)  # the person's secrets; those of the files left off are added
        self._tracked = set(origin.git.paths("ls-tree", "-r", "-z", "--name-only", commit) if commit else ())

    def sort(self, base: Snapshot, uncommitted: Sequence[str], work: Snapshot) -> BranchFiles:
        snapshots = self._origin.snapshots
        before, after, changed = snapshots.files(base), snapshots.files(work), snapshots.changes(base, work)
        off = {path for path, text in self._texts(base, uncommitted) if self._is_persons_secret(path, text)}
        harmless = {entry for path, entry in before.items() if path not in off}  # and so is a copy of one
        fresh = [path for path in changed if path not in off and after.get(path) not in harmless]
        of_the_work = {path for path, text in self._texts(work, fresh) if self._leaks(path, text, before)}
        of_the_work |= off & self._tracked & changed.keys() & after.keys()
        unchanged = (path for path in uncommitted if path.endswith(".toml") and path not in changed)
        loose = [path for path in unchanged if path not in off and path not in self._tracked]
        jobs = [path for path, text in self._texts(base, loose) if _is_a_job(text)]
        taken = [path for path in uncommitted if path not in off and path not in jobs]
        return BranchFiles(
            edited=[printable(path) for path in taken if path in self._tracked],
            untracked=[printable(path) for path in taken if path not in self._tracked and path in before],
            jobs=sorted(map(printable, jobs)),
            persons_secrets=sorted(map(printable, off - of_the_work)),
            works_secrets=sorted(map(printable, of_the_work)),
        )

    def _texts(self, snapshot: Snapshot, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        snapshots = self._origin.snapshots
        for start in range(0, len(paths), BATCH):
            with TemporaryDirectory(dir=snapshots.folder) as folder:
                for path in snapshots.export(snapshot, Path(folder), paths[start : start + BATCH]):
                    if not (file := Path(folder, path)).is_symlink():
                        yield path, beginning_of(file)

    def _is_persons_secret(self, path: str, text: str) -> bool:
        name = PurePath(".env" if self._origin.folder / path == self._env_file else path)
        is_whole = is_secret_as_a_whole(name, text)
        secrets = [*secrets_in(name, text), *(known_from(name, text).anywhere if is_whole else ())]
        is_secret = (is_whole and path not in self._tracked) or self._is_any_new(secrets, path)
        self._persons.update(secrets if is_secret else ())
        return is_secret

    def _leaks(self, path: str, text: str, before: Container[str]) -> bool:
        """Whether the work added a key file here, or copied one of the person's secrets into this file.

        A token that a maker invents for a test harms nobody, but a key that it generates may get used.
        """
        name = PurePath(path)
        is_key = is_secret_as_a_whole(name, text) or (not is_source(name) and any(private_keys(text)))
        copied = [secret for secret in self._persons if secret in text and _is_unmistakable(secret)]
        return (is_key and path not in before) or self._is_any_new(copied, path)

    def _is_any_new(self, secrets: Sequence[str], path: str) -> bool:
        """Whether the starting commit lacks any of these secrets. A branch cannot leak one that it holds."""
        if not (secrets and self._commit):
            return bool(secrets)
        git = self._origin.git
        old = git.run("cat-file", "blob", f"{self._commit}:./{path}", ok=(0, 128)) * (path in self._tracked)
        committed, search = as_text(old), ("grep", "-l", "-F", "-f", "-", self._commit)
        return any(
            not _is_unmistakable(secret) or not git.run(*search, stdin=secret.encode(), ok=(0, 1))
            for secret in secrets
            if secret not in committed
        )


def _is_a_job(text: str) -> bool:
    try:
        fields = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return False
    known = {"kind"}.union(*(each.model_fields for each in JOB_TYPES.values()))
    says_what = fields.keys() & {"goal", "issue", "focus", "jobs", "issues"}
    return bool(says_what and fields.keys() & {"kind", "repo"}) and fields.keys() <= known


def _is_unmistakable(secret: str) -> bool:
    """Nobody would write it by chance, as one might a word or a service's address."""
    is_address = "://" in secret and not passwords_in(secret) and len(secret) < 60
    return is_telling(secret) and "\n" not in secret and not is_address
