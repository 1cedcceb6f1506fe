"""From a job file or a bare goal to a workflow's input."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from loopwright.domain.core.errors import BadInput, Invalid, suggest
from loopwright.domain.core.job import (
    CONTRACT_FIELDS,
    JOB_TYPES,
    MAX_JOB_BYTES,
    BriefJob,
    Job,
    Kind,
    parse_job,
)
from loopwright.domain.forges.addresses import Remote, is_git_url, issue_at
from loopwright.domain.project.setup import AUTO, MANIFESTS
from loopwright.domain.research.findings import is_url
from loopwright.files import read_text

TRIAL_USD = 2
STARTS_EMPTY = (
    "The work starts in an empty folder, with none of your files. "
    "To work on those, start it in a git repository, or name their folder as `repo` in a job file."
)
TEMPLATES = files("console") / "templates"

Fields = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """What the command line adds to a job, or overrides in it."""

    kind: str | None
    checks: list[str]
    setup: str | None
    usd: float | None
    minutes: float | None
    unattended: bool
    trial: bool = False
    base: str | None = None
    patient: bool = False

    @property
    def flags(self) -> dict[str, str]:
        """The options that were given, by the field that each one sets."""
        places = {"limits.usd": "usd", "limits.minutes": "minutes", "setup": "setup", "base": "base"}
        return {place: f"`--{name}`" for place, name in places.items() if getattr(self, name) is not None}


class JobRequest(NamedTuple):
    kind: Kind
    job: Job

    @property
    def starts_empty(self) -> bool:
        """Perhaps by mistake: one that names an `output` means to."""
        return self.kind in ("loop", "mission") and not (self.job.repo or self.job.output)


class Goal(NamedTuple):
    """A goal that is never taken for a file's name, and the folder in which it was given."""

    text: str
    folder: Path
    mcp: Sequence[str] = ()
    more: Mapping[str, object] = {}  # fields of the job


def read(
    argument: str | Goal, options: Options, loader: Callable[[Path], Fields] | None = None
) -> JobRequest:
    if not shutil.which("git"):
        raise BadInput("There is no `git` on PATH. Install it.")
    if isinstance(argument, str) and _names_a_file(argument):
        fields = with_absolute_paths((loader or load)(Path(argument)), Path(argument).absolute().parent)
    else:
        goal = argument if isinstance(argument, Goal) else Goal(argument, Path.cwd())
        if not goal.folder.is_dir():
            raise BadInput(f"{goal.folder} is not a folder.")
        repo = None if options.kind == "research" else current_repository(goal.folder)
        if repo and (issue := issue_at(goal.text)) and not _is_a_clone_of(repo, issue.repository):
            repo = None  # the job then names the issue's own
        fields = {"goal": goal.text, "repo": repo, **goal.more} | (
            {"mcp": list(goal.mcp)} if goal.mcp else {}
        )
        options = _from_folder(goal.folder.resolve(), options, repo)
    return job_request(fields, options)


def follow_up(argument: str, options: Options, inherited: Fields) -> JobRequest:
    """A goal or a job file, on top of the job that an earlier run hands on."""
    if _names_a_file(argument):
        own = with_absolute_paths(load(Path(argument)), Path(argument).absolute().parent)
    else:
        own, options = {"goal": argument}, _from_folder(Path.cwd().resolve(), options, inherited["repo"])
    if isinstance(added := own.get("criteria"), list):
        replaced = [each.get("id") for each in added if isinstance(each, dict)]
        own["criteria"] = [*(each for each in inherited["criteria"] if each["id"] not in replaced), *added]
    return job_request(inherited | own, options)


def _is_a_clone_of(folder: str, wanted: Remote) -> bool:
    """Or of a fork, which has another owner. An SSH remote may have any name for the host."""
    from activities.forges.remotes import remotes_of
    from activities.workspace.git import Git

    return any(
        each.path.lower() == wanted.path.lower()
        or (each.hostname, each.name.lower()) == (wanted.hostname, wanted.name.lower())
        for each in remotes_of(Git(Path(folder))).values()
    )


def _from_folder(here: Path, options: Options, repo: str | None) -> Options:
    """Commands run from the repository's top, unless they were typed in one of its projects."""
    is_a_project = any(MANIFESTS.match_file(each.name) or each.name == "Makefile" for each in here.glob("*"))
    if not (repo and Path(repo) in here.parents and is_a_project):
        return options
    moving = f"cd {shlex.quote(str(here.relative_to(repo)))} && "
    setup = options.setup if options.setup in (None, "", AUTO) else f"{moving}{options.setup}"
    return replace(options, checks=[f"{moving}{each}" for each in options.checks], setup=setup)


def job_request(fields: Fields, options: Options) -> JobRequest:
    written = fields.pop("kind", None)
    fields.pop("$schema", None)
    _override(fields, options)
    kind = _kind(
        options.kind
        or written
        or ("backlog" if fields.keys() & {"jobs", "issues"} else None)
        or (
            "brief"
            if "focus" in fields
            else "loop"
            if any(map(fields.get, ("criteria", *CONTRACT_FIELDS)))
            else "mission"
        )
    )
    if options.unattended and kind == "mission":
        fields["unattended"] = True
    if options.trial and kind == "brief":
        fields["trial"] = True
    try:
        job = parse_job(kind, [fields])
    except Invalid as error:
        raise error.naming(options.flags) from None
    if options.trial and options.usd is None:
        job = job.model_copy(
            update={"limits": job.limits.model_copy(update={"usd": min(job.limits.usd, TRIAL_USD)})}
        )
    return JobRequest(kind, job)


def _names_a_file(argument: str) -> bool:
    """A mistyped file name must not become the goal of a paid mission."""
    if issue_at(argument):
        return False
    if is_url(argument) and len(argument.split()) == 1:
        raise BadInput("That address is not an issue's, such as https://github.com/owner/name/issues/12.")
    is_one_word = argument.isascii() and len(argument.split()) == 1
    is_short_name = len(argument.split()) <= 2 and argument.lower().endswith((".toml", ".json"))
    return (
        os.path.lexists(argument)
        or is_short_name
        or (is_one_word and any(mark in argument for mark in "./\\"))
    )


def _kind(name: object) -> Kind:
    for kind in JOB_TYPES:
        if kind == name:
            return kind
    raise BadInput(f"The job is not valid: `{name}` is not a kind ({suggest(str(name), JOB_TYPES)})")


def load(file: Path) -> Fields:
    if file.is_file() and file.stat().st_size > 4 * MAX_JOB_BYTES:
        raise BadInput(f"{file} is too large for a job, which may be up to 1 MB.")
    return parse(read_text(file, 4 * MAX_JOB_BYTES), str(file), is_json=file.suffix.lower() == ".json")


def parse(text: str, name: str, *, is_json: bool) -> Fields:
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        kind = "JSON" if is_json else "TOML"
        raise BadInput(f"{name} is not valid {kind}: {error}{_faulty_line(text, str(error))}") from None
    if not isinstance(fields, dict):
        raise BadInput(f'{name} must hold one JSON object, such as {{"goal": "..."}}.')
    return fields


def _faulty_line(text: str, error: str) -> str:
    """With the character's name if it only looks right, as a curly quote or a no-break space does."""
    if not (place := re.search(r"line (\d+),? column (\d+)", error)):
        return ""
    line = "".join(text.split("\n")[int(place[1]) - 1 : int(place[1])]).rstrip("\r")
    column = int(place[2]) - 1
    found, around = line[column : column + 1], line[max(0, column - 60) : column + 40].strip()
    named = "" if found.isascii() else f", at a {unicodedata.name(found, 'control character').lower()}"
    return f"{named}, in: {around}" if around else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise ValueError(f"`{repeated[0]}` is given twice")
    return dict(pairs)


def with_absolute_paths(value: Any, folder: Path, *, is_path: bool = False) -> Any:
    """Anything of the wrong shape is left for validation to name."""
    match value:
        case str() if is_path and value.strip() and not is_git_url(value.strip()):
            return os.path.normpath(folder / os.path.expanduser(value.strip()))  # noqa: PTH111
        case list():
            return [with_absolute_paths(each, folder, is_path=is_path) for each in value]
        case dict():
            paths = (
                "repo",
                "output",
                "env_file",
                "hidden",
                "path",
                *(() if "focus" in value else ("sources",)),
            )
            return {
                name: with_absolute_paths(each, folder, is_path=name in paths) for name, each in value.items()
            }
    return value


def current_repository(folder: Path | None = None) -> str | None:
    here = folder or Path.cwd()
    found = subprocess.run(
        ["git", "rev-parse", "--show-toplevel"], cwd=here, env=os.environ, capture_output=True, text=True
    )
    if found.returncode and any((each / ".git").exists() for each in (here, *here.parents)):
        raise BadInput(f"Git cannot read this repository: {found.stderr.strip()}")
    return found.stdout.removesuffix("\n") or None


def _override(fields: Fields, options: Options) -> None:
    if options.setup:
        fields["setup"] = options.setup
    if options.base is not None:
        fields["base"] = options.base
    if options.patient:
        fields["patient"] = True
    limits = {name: value for name in ("usd", "minutes") if (value := getattr(options, name)) is not None}
    if limits and isinstance(fields.setdefault("limits", {}), dict):
        fields["limits"] |= limits
    if options.checks and isinstance(fields.setdefault("criteria", []), list):
        present = [each for each in fields["criteria"] if isinstance(each, dict)]
        ids = (f"check-{number}" if number > 1 else "check" for number in count(1))
        free = (name for name in ids if all(each.get("id") != name for each in present))
        fields["criteria"] += [
            {"id": next(free), "text": f"`{command}` passes", "check": command}
            for command in options.checks
            if all(each.get("check") != command for each in present)
        ]


def schema(name: str) -> Fields:
    kind = _kind(name)
    document = JOB_TYPES[kind].model_json_schema()
    for unused in JOB_TYPES[kind].unused:
        del document["properties"][unused]
    document["properties"] = {
        "kind": {"const": kind},
        "$schema": {"type": "string"},
        **document["properties"],
    }
    return document


def require_own_words(*jobs: Job) -> None:
    """No model is paid to work on the words with which `init` asks for a goal."""
    examples = "".join(each.read_text(encoding="utf-8") for each in TEMPLATES.iterdir())
    left = set(re.findall(r'(?m)^(?:goal|focus) = "(.*)"', examples))
    if found := left & {job.focus if isinstance(job, BriefJob) else job.goal for job in jobs}:
        raise BadInput(f"The job still has the example's words, “{min(found)}”. Replace them with your own.")


def write_example(kind: str) -> Path:
    file = Path(f"{kind}.toml")
    try:
        with file.open("xb") as new:
            new.write((TEMPLATES / file.name).read_bytes())
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    return file
