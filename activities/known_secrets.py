"""The secrets that a run knows by value, wherever they may turn up."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from activities.workspace.git import Git, GitError
from activities.workspace.snapshots import Snapshots
from loopwright.domain.errors import BadInput
from loopwright.domain.job import Job
from loopwright.domain.masking import Masker, named_as_secrets
from loopwright.domain.rounds import Snapshot
from loopwright.domain.secret_values import Known
from loopwright.files import read_variables, write_whole
from loopwright.secret_files import beginning_of, has_secret_name, is_configuration, known_from
from loopwright.settings import Settings
from loopwright.tokens import find_tokens

NOTES = "secrets.json"  # beside the run's snapshots, which hold the same values
MOST_CONFIGURATION_FILES = 500  # more are a data set; those nearest the top of the folder are read
MOST_OF_A_CONFIGURATION_FILE = 50  # secrets; each costs a pass over every text


class Notes(BaseModel, frozen=True):
    """What the person's folder holds."""

    in_baseline: Known = Known()
    ignored_files: list[str] = []  # no snapshot has them, so their values are not copied here either


def masker_for(settings: Settings, job: Job, granted: Sequence[str], key: str) -> Masker:
    """Without a run's key, it knows nothing of the job's folder."""
    own = named_as_secrets(os.environ)
    # No command gets the secrets of a file that cannot be read, and the run must still be able to say so.
    with suppress(BadInput):
        operators = settings.variables()
        own += [*named_as_secrets(operators), *filter(None, map(operators.get, granted))]
    with suppress(BadInput):
        own.append(settings.inbox_token())
    known = Known(own) + of_the_folder(settings.home / "workspaces" / key) + of_the_env_file(job)
    return Masker(known.anywhere, key, known.beside_name, find_tokens)


def of_the_env_file(job: Job) -> Known:
    with suppress(BadInput):
        return Known.among(read_variables(Path(job.env_file)).items() if job.env_file else ())
    return Known()


def of_the_folder(workspaces: Path) -> Known:
    try:
        notes = Notes.model_validate(json.loads((workspaces / NOTES).read_bytes()))
    except FileNotFoundError:
        return Known()
    known = notes.in_baseline
    for file in map(Path, notes.ignored_files):
        with suppress(OSError):
            known += _known_from(file, beginning_of(file))
    return known


_known_from = lru_cache(maxsize=64)(known_from)  # every activity asks again


def note_secret_files(snapshots: Snapshots, baseline: Snapshot, repo: Path | None) -> None:
    """Does its work once for each baseline."""
    noted = snapshots.folder.with_name(f"secrets-noted-{baseline}")
    if repo and not noted.exists() and snapshots.has(baseline):
        notes = Notes(in_baseline=_in_snapshot(snapshots, baseline), ignored_files=_ignored(repo))
        write_whole(noted.with_name(NOTES), json.dumps(notes.model_dump()), durably=True)
        noted.touch()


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


def _ignored(repo: Path | None) -> list[str]:
    """A build's output, which is lent to the workspace, may hold the values of an ignored `.env`."""
    if not repo:
        return []
    try:
        paths = Git(repo).paths(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
    except (GitError, OSError):  # git does not manage the folder, or it is gone
        return []
    return [str(repo / path) for path in paths if has_secret_name(PurePath(path)) and (repo / path).is_file()]
