"""The secrets that a run knows by value, wherever they may turn up."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path, PurePath
from secrets import token_hex
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from activities.logins.saved import SavedLogins
from activities.workspace.git import Git, GitError
from activities.workspace.snapshots import Snapshots
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import Job
from loopwright.domain.core.state import RunState
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.secrets.masked_state import texts_in
from loopwright.domain.secrets.masking import Masker, is_telling, named_as_secrets
from loopwright.domain.secrets.values import Known, is_plain, passwords_in
from loopwright.domain.text.strings import shorten
from loopwright.files import read_variables, write_whole
from loopwright.secret_files import as_text, beginning_of, has_secret_name, is_configuration, known_from
from loopwright.secret_tokens import find_tokens
from loopwright.settings import Settings

FILES_THAT_MAKE_A_WORD_ORDINARY = 4
NOTES = "secrets.json"  # beside the run's snapshots, which hold the same values
MOST_CONFIGURATION_FILES = 500  # more are a data set; those nearest the top of the folder are read
MOST_OLD_VERSIONS = 100  # of secret files, the newest first
MOST_OF_A_CONFIGURATION_FILE = 50  # secrets; each costs a pass over every text


class Notes(BaseModel, frozen=True):
    """What the person's folder holds."""

    in_baseline: Known = Known()
    other_files: list[str] = []  # no snapshot has them, so their values are not copied here either

    def known(self) -> Known:
        known = self.in_baseline
        for file in map(Path, self.other_files):
            with suppress(OSError):
                known += _known_from(file, beginning_of(file))
        return known


def masker_for(settings: Settings, job: Job, granted: Sequence[str], key: str) -> Masker:
    known = known_to(settings, job, granted, key)
    return Masker(known.anywhere, key, known.beside_name, find_tokens, known.ordinary)


def known_to(settings: Settings, job: Job, granted: Sequence[str], key: str) -> Known:
    known = _given(settings, job, granted, key)
    known.anywhere += _recognised("\n".join(texts_in(job)))
    return known


def summary_of(settings: Settings, job: Job) -> str:
    """The goal as Temporal lists it, which cannot be corrected later."""
    known = _given(settings, job, (), key := token_hex())
    # The token rules take longer to load than the command takes to start, and no token is that short.
    tokens = find_tokens if re.search(r"\S{16}", job.subject) else lambda _: []
    return shorten(Masker(known.anywhere, key, known.beside_name, tokens).mask(job.subject), 90)


def typed_secrets(state: RunState, masker: Masker) -> list[str]:
    """Those in the job, or in anything that the person has said since, that the state does not list yet."""
    said = texts_in([state.job, state.steering, state.answers, state.ignored])
    return [secret for secret in masker.secrets_in("\n".join(said)) if secret not in state.secrets]


def _given(settings: Settings, job: Job, granted: Sequence[str], key: str) -> Known:
    known = Known(named_as_secrets(os.environ)) + _of_the_folder(settings.home / "workspaces" / key, job.repo)
    # No command gets the secrets of a file that cannot be read, and the run must still be able to say so.
    with suppress(BadInput):
        operators = settings.variables()
        known.anywhere += [*named_as_secrets(operators), *filter(None, map(operators.get, granted))]
        known += Notes(other_files=_cloud_logins(settings)).known()
        known.anywhere += filter(is_telling, (each.token_from(operators) for each in settings.all_forges()))
    known.anywhere += [
        secret for login in SavedLogins(settings).for_sources(job.sources) for secret in login.secrets
    ]
    for name in job.mcp:
        with suppress(BadInput):  # one that is gone from the settings must not unmask the others
            known.anywhere += settings.mcp_servers([name])[name].secrets(settings.variables())
    with suppress(BadInput):
        known.anywhere.append(settings.inbox_token())
    return known + _of_the_env_file(job)


def _cloud_logins(settings: Settings) -> list[str]:
    names = ("", "credentials", "application_default_credentials.json")  # a file, or AWS's or Google's folder
    return [str(path / name) for path in settings.credential_files() for name in names]


def _of_the_env_file(job: Job) -> Known:
    with suppress(BadInput):
        return Known.among(read_variables(Path(job.env_file)).items() if job.env_file else ())
    return Known()


def _of_the_folder(workspaces: Path, repo: str | None) -> Known:
    try:
        notes = Notes.model_validate(json.loads((workspaces / NOTES).read_bytes()))
    except FileNotFoundError:  # the folder has not been read yet, and the goal may quote its `.env`
        notes = Notes(other_files=_secret_files(repo, _top_of(Path(repo))) if repo else [])
    return notes.known()


@lru_cache(maxsize=32)  # every activity asks again
def _recognised(text: str) -> list[str]:
    return [each for each in Masker((), "", find_tokens=find_tokens).secrets_in(text) if is_telling(each)]


_known_from = lru_cache(maxsize=64)(known_from)


def note_secret_files(
    snapshots: Snapshots, baseline: Snapshot, job: Job, also: Snapshot | None = None, commit: str = ""
) -> None:
    """Finds the secrets in the person's folder and saves them for `masker_for`, once for each baseline.

    `also` is the folder as it is now, where the baseline is another `commit`.
    """
    noted = snapshots.folder.with_name(f"secrets-noted-{baseline}")
    if job.repo and not noted.exists() and snapshots.has(baseline):
        with ThreadPoolExecutor() as meanwhile:  # git walks the whole history
            in_history = meanwhile.submit(_in_history, Path(job.repo), commit)
            committed = _in_snapshot(snapshots, baseline) + in_history.result()
        committed += _in_snapshot(snapshots, also) if also else Known()
        notes = Notes(in_baseline=committed, other_files=_ignored(Path(job.repo)))
        secrets = (notes.known() + _of_the_env_file(job)).anywhere
        notes.in_baseline.ordinary = _words_of_the_project(snapshots, baseline, secrets)
        write_whole(noted.with_name(NOTES), json.dumps(notes.model_dump()), durably=True)
        noted.touch()


def _words_of_the_project(snapshots: Snapshots, snapshot: Snapshot, secrets: list[str]) -> list[str]:
    """The secrets that are also common words in the project, such as its name used as a password.

    Masking those everywhere would garble its paths and code.
    """
    words = {word for secret in secrets for word in (secret, *passwords_in(secret)) if is_plain(word)}
    if not words:
        return []
    search = ("grep", "-z", "-o", "-I", "-w", "-F", "-f", "-", snapshot)
    found = snapshots.git.run(*search, stdin="\n".join(words).encode(), ok=(0, 1)).decode(errors="replace")
    holders = Counter(line.rpartition("\0")[2] for line in set(found.splitlines()))
    in_paths = set(re.split(r"[/._-]", "/".join(snapshots.files(snapshot))))
    return [word for word in words if word in in_paths or holders[word] >= FILES_THAT_MAKE_A_WORD_ORDINARY]


def _in_snapshot(snapshots: Snapshots, snapshot: Snapshot) -> Known:
    files = [PurePath(path) for path, entry in snapshots.files(snapshot).items() if entry.startswith("100")]
    configuration = sorted(filter(is_configuration, files), key=lambda path: len(path.parts))
    wanted = dict.fromkeys([*filter(has_secret_name, files), *configuration[:MOST_CONFIGURATION_FILES]])
    known = Known()
    with TemporaryDirectory(dir=snapshots.folder) as folder:
        for path in map(PurePath, snapshots.export(snapshot, Path(folder), map(str, wanted))):
            found = known_from(path, beginning_of(Path(folder, path)))
            most = None if has_secret_name(path) else MOST_OF_A_CONFIGURATION_FILE
            known.anywhere += found.anywhere[:most]
            known.beside_name += found.beside_name[:most]
    return known


def _in_history(repo: Path, commit: str) -> Known:
    """Secrets from old versions of secret files.

    Commands can read those with `git log`, and they often still work.
    """
    git, known, is_secret = Git(repo), Known(), cache(lambda name: has_secret_name(PurePath(name)))
    with suppress(GitError, OSError):  # git does not manage the folder, or it has no commit
        listed = git.text("rev-list", "--objects", "--missing=allow-any", "HEAD", commit or "HEAD", "--", ".")
        named = (line.partition(" ")[::2] for line in listed.split("\n"))
        versions = [(blob, path) for blob, path in named if path and is_secret(path.rpartition("/")[2])]
        for blob, path in versions[:MOST_OLD_VERSIONS]:
            # A folder may have such a name too, and then there is no output.
            known += known_from(PurePath(path), as_text(git.run("cat-file", "blob", blob, ok=(0, 128))))
    return known


def _ignored(repo: Path) -> list[str]:
    """The git-ignored secret files. Workspaces lack them, but get build output that may hold their values."""
    try:
        paths = Git(repo).paths(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
    except (GitError, OSError):  # git does not manage the folder, or it is gone
        return []
    return _secret_files(repo, paths)


def _top_of(repo: Path) -> list[str]:
    with suppress(OSError):
        return [each.name for each in repo.iterdir()]
    return []


def _secret_files(repo: Path | str, paths: Iterable[str]) -> list[str]:
    return [str(file) for path in paths if has_secret_name(file := Path(repo, path)) and os.path.isfile(file)]  # noqa: PTH113
