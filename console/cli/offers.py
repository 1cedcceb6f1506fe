"""What a person on a terminal is offered before a job starts: their folder, and a `setup` for it."""

import os
import re
from pathlib import Path

from console.cli import terminal
from console.client.jobs import JobRequest
from loopwright.domain.core.job import Job
from loopwright.domain.forges.addresses import is_git_url
from loopwright.domain.project import setup


def completed(order: JobRequest) -> JobRequest:
    return order._replace(job=_with_setup(_with_folder(order)))


def _with_folder(order: JobRequest) -> Job:
    """Never without a yes, since a folder outside git may be a home folder, and models would read it."""
    if not (order.starts_empty and terminal.is_interactive() and any((here := Path.cwd()).iterdir())):
        return order.job
    terminal.say(f"The job has no repository. Should it work on the files in {here}?")
    is_wanted = input("If not, it starts in an empty folder. [y/N] ").strip().lower() in ("y", "yes")
    return order.job.model_copy(update={"repo": str(here)}) if is_wanted else order.job


def _with_setup(job: Job) -> Job:
    """Only on a terminal, since a set-up runs the project's install scripts with the network."""
    if job.setup or not job.repo or "setup" in job.unused or not terminal.is_interactive():
        return job
    if is_git_url(job.repo):
        return job
    repo = Path(job.repo)
    proposal = setup.propose(lambda folder: _files_in(repo / folder), job.checks)
    if all(_is_installed(repo / proposal.folder, each, proposal.files) for each in proposal.commands):
        return job
    terminal.say("This project's dependencies do not seem to be installed. A set-up can run in the sandbox:")
    terminal.say(f"  {proposal.command}", "bold")
    is_wanted = input("Run it first, with network? [Y/n] ").strip().lower() in ("", "y", "yes")
    return job.model_copy(update={"setup": setup.AUTO}) if is_wanted else job


def _files_in(folder: Path) -> setup.Files:
    paths = [path for path in (*folder.glob("*"), *folder.glob("requirements/*")) if path.is_file()]
    return {
        name: path.read_text(errors="replace") if setup.MANIFESTS.match_file(name) else ""
        for path in paths
        for name in [str(path.relative_to(folder))]
    }


def _is_installed(folder: Path, ecosystem: setup.Ecosystem, files: setup.Files) -> bool:
    if any(any(folder.glob(pattern)) for pattern in ecosystem.installed_in.split()):
        return True
    if ecosystem is setup.PYTHON:
        return any(name in os.environ for name in ("VIRTUAL_ENV", "CONDA_PREFIX")) and "uv.lock" not in files
    if ecosystem is setup.GO:  # it keeps nothing in the project, and spells capitals with `!` in its cache
        cache = Path(
            os.environ.get("GOMODCACHE") or Path(os.environ.get("GOPATH") or Path.home() / "go", "pkg/mod")
        )
        required = re.findall(r"(?m)^(?:require)?\s+(\S+) (v\S+)$", files.get("go.mod", ""))
        return all(
            (cache / re.sub("[A-Z]", r"!\g<0>", f"{name}@{version}").lower()).exists()
            for name, version in required
        )
    return False
