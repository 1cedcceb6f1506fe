"""Making a run's environment, by its `setup` or from what the person has, and adding approved installs."""

import asyncio
import re
import shlex
from pathlib import Path, PurePath
from uuid import uuid4

from activities.environment import build_caches, dotfiles
from activities.environment.already_installed import find_installed
from activities.environment.contents import Environment, EnvironmentPath
from activities.environment.history import copy_history
from activities.environment.mounting import MountedEnvironment
from activities.sandbox import HOME_INSIDE
from activities.sandbox.paths import remove
from activities.sandbox.toolchains import base_interpreter
from activities.workspace.copying import mirror
from activities.workspace.git import GitError
from activities.workspace.merging import merge
from activities.workspace.project import Project
from activities.workspace.shell import EXTRA_PACKAGES, POETRY_ENV, WITH_BYTECODE, Shell
from activities.workspace.snapshots import Snapshots
from activities.workspace.workspace import Workspace
from loopwright.domain.core.state import Baseline
from loopwright.domain.gates.permissions import PermissionRequest
from loopwright.domain.project.setup import AUTO, LOCK_FILES, MANIFESTS, Files, propose
from loopwright.domain.proof.protection import is_test
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import abridge

NO_REPO_AT = HOME_INSIDE.with_name("project")
USES_PIP = re.compile(r"(?<!uv )\bpip3? install")
# With CI set, pnpm and Yarn refuse to change a lock file.
AS_IN_A_SHELL = WITH_BYTECODE | {"CI": ""}
# Environments outside the project are found by its path, and their scripts name their own.
IN_PROJECT = {"POETRY_VIRTUALENVS_IN_PROJECT": "1", "PIPENV_VENV_IN_PROJECT": "1"}
# These leave the download to the next build, which has no network.
ONLY_RESOLVES = re.compile(r"\bcargo (add|update|generate-lockfile)\b(?!.*--manifest-path)")
VENDORED = ("vendor/", ".yarn/")


class InstallFailed(Exception):
    """The message has the command and the end of its output."""


def setup_command(project: Project, baseline: Snapshot) -> str:
    return proposed_setup(project, baseline) if project.job.setup == AUTO else project.job.setup or ""


def proposed_setup(project: Project, baseline: Snapshot) -> str:
    paths = project.snapshots.files(baseline)

    def files_in(folder: str) -> Files:
        inside = (
            path.removeprefix(f"{folder}/") for path in paths if not folder or path.startswith(f"{folder}/")
        )
        return {
            name: project.snapshots.read(baseline, str(PurePath(folder, name)))
            if MANIFESTS.match_file(name)
            else ""
            for name in inside
            if "/" not in name.removeprefix("requirements/")
        }

    return propose(files_in, project.job.checks).command


async def set_up(project: Project, baseline: Baseline) -> Environment:
    bare = await asyncio.to_thread(_bare_environment, project, baseline)
    if not (command := await asyncio.to_thread(setup_command, project, baseline.snapshot)):
        mounts = await project.sandbox.mounts()
        found = await asyncio.to_thread(find_installed, project, bare, mounts, baseline.folder_now)
        if ".pnp.cjs" in found.products and not mounts.can_move:  # it leads to Yarn's cache by `../`
            return await _run(project, found, "yarn install", before="", network=False)
        return found
    # Toolchains are read-only, so pip needs a place.
    needs_venv = USES_PIP.search(command) and not re.search("venv|virtualenv|conda|uv sync", command)
    return await _run(project, bare, command, before="python3 -m venv .venv" if needs_venv else "")


async def install(
    project: Project, baseline: Baseline, environment: Environment | None, asked: PermissionRequest
) -> Environment:
    """Runs an approved install on top of `environment`, with the manifests of the maker who asked."""
    if not (environment and environment.history):  # a run of format 1 recorded only its products
        known = (
            environment.model_dump(include={"project_at"}) | {"products": environment.products}
            if environment
            else {}
        )
        environment = (await asyncio.to_thread(_bare_environment, project, baseline)).model_copy(update=known)
    command, wanted = asked.permission.command or "", asked.snapshot or baseline.snapshot
    if ONLY_RESOLVES.search(command):
        command = f"{{ {command}\n}} && cargo fetch"
    start = await asyncio.to_thread(_combined, project.snapshots, environment, wanted)
    warm, before = build_caches.warmest(environment), _preamble(environment, command)
    renewed = environment.model_copy(
        update={"folder": _new_folder(project, "environment"), "manifests": start}
    )
    installed = await _run(project, renewed, command, before=before, keeps_manifests=True)
    builds = {place: each for place, each in warm.builds.items() if place[5:] not in installed.products}
    return installed.model_copy(update={"builds": builds, "built_at": (*warm.built_at, *installed.built_at)})


def _preamble(environment: Environment, command: str) -> str:
    """What must run first, for this command to add to what is installed."""
    if USES_PIP.search(command):
        if not environment.holding("pyvenv.cfg"):
            return f"export PIP_TARGET=~/{EXTRA_PACKAGES} PIP_UPGRADE=1"
        # uv makes environments without pip, and the one on PATH would install elsewhere.
        return "python -m pip --version >/dev/null 2>&1 || python -m ensurepip --default-pip >/dev/null"
    # pnpm adds nothing to packages that came from a store at another path, as the person's own did.
    again = "pnpm install --config.confirmModulesPurge=false --prefer-offline --reporter=silent"
    installed = environment.holding(".modules.yaml") if "pnpm" in command else []
    return "\n".join(
        f'(cd {shlex.quote(path)} && ! grep -qF "$HOME/" .modules.yaml && cd .. && {again})'
        for path in installed
    )


def _combined(snapshots: Snapshots, environment: Environment, wanted: Snapshot) -> Snapshot:
    """Merges the maker's manifests with those of earlier installs.

    Otherwise the package manager would remove the dependencies that other tasks have added.
    """
    merged, conflicts = merge(snapshots, environment.baseline, environment.manifests, wanted)
    return snapshots.mix(merged, dict.fromkeys(conflicts, wanted))


def with_manifests_of(snapshots: Snapshots, baseline: Snapshot, work: Snapshot) -> Snapshot:
    """An install has the network, so it gets none of the work's other files, which its scripts might run."""
    changed = snapshots.changes(baseline, work)
    return snapshots.mix(baseline, dict.fromkeys((MANIFESTS + LOCK_FILES).match_files(changed), work))


def _new_folder(project: Project, kind: str) -> Path:
    return project.workspaces.folder / f"{kind}-{uuid4().hex[:8]}"


def _bare_environment(project: Project, baseline: Baseline) -> Environment:
    folder = _new_folder(project, "environment")
    (folder / "home").mkdir(parents=True)
    arguments = project.snapshots, baseline.snapshot, folder / "history", project.origin
    try:
        history = copy_history(*arguments, baseline.commit or "")
    except GitError:  # a SHA-256 repository, or a partial clone that lacks what a rewrite needs
        history = copy_history(*arguments, "")
    return Environment(
        folder=folder,
        baseline=baseline.snapshot,
        manifests=baseline.snapshot,
        history=history,
        project_at=project.repo or NO_REPO_AT,
        home=EnvironmentPath.of(folder / "home"),
        readable=tuple(dotfiles.write(folder / "home")),
    )


async def _run(
    project: Project,
    environment: Environment,
    command: str,
    *,
    before: str,
    keeps_manifests: bool = False,
    network: bool = True,
) -> Environment:
    """Runs an install in full copies of what is installed.

    The copies become the new environment's originals.
    """
    root = _new_folder(project, "setup")
    home = environment.home and environment.home.model_copy(update={"is_mounted": False})
    mounted = MountedEnvironment(
        environment.copying(environment.products).model_copy(update={"home": home}),
        root,
        await project.sandbox.mounts(),
    )
    workspace = Workspace(project.snapshots, root, mounted)
    await asyncio.to_thread(workspace.reset, environment.manifests)
    if network and not mounted.mounts.can_overlay:
        await asyncio.to_thread(_copy_caches, mounted)

    env = AS_IN_A_SHELL | (
        IN_PROJECT if mounted.home_has(POETRY_ENV) or not mounted.mounts.can_overlay else {}
    )
    outcome = await Shell(project, workspace).run(f"{before}\n{command}", network=network, env=env)
    if outcome.exit_code:
        await asyncio.to_thread(remove, root)
        ending = "ran out of time" if outcome.timed_out else f"exited with {outcome.exit_code}"
        raise InstallFailed(f"`{command}` {ending}:\n{abridge(outcome.output, 2_000)}")
    return await asyncio.to_thread(_record_installed, project.snapshots, workspace, mounted, keeps_manifests)


def _copy_caches(mounted: MountedEnvironment) -> None:
    """Replaces the links to the person's caches by copies, since an install must write to them."""
    for link in [each for each in (mounted.root / "home").rglob("*") if each.is_symlink()]:
        if (cache := link.readlink()) in mounted.environment.caches:
            mirror(cache, link)


def _record_installed(
    snapshots: Snapshots, workspace: Workspace, mounted: MountedEnvironment, keeps_manifests: bool
) -> Environment:
    environment, manifests = mounted.environment, mounted.environment.manifests
    if keeps_manifests:
        manifests = _with_new_manifests(snapshots, manifests, workspace.snapshot())
        workspace.git.run("read-tree", manifests)
    made = [path for path in workspace.untracked() if PurePath(path).name != ".pytest_cache"]
    interpreters = (part for path in made for part in base_interpreter(workspace.folder / path)[1:])
    caches = {
        cache: entry.under(mounted.writes(cache)) if mounted.writes(cache).is_dir() else entry
        for cache, entry in environment.caches.items()
    }
    return environment.model_copy(
        update={
            "manifests": manifests,
            "project_at": mounted.project_at,
            "home_at": mounted.home_at,
            "products": {path: EnvironmentPath.of(workspace.folder / path) for path in made},
            "home": EnvironmentPath.of(workspace.root / "home"),
            "caches": caches,
            "readable": (*environment.readable, *interpreters),
        }
    )


def _with_new_manifests(snapshots: Snapshots, before: Snapshot, after: Snapshot) -> Snapshot:
    """`before`, plus the install's changes to the project's own files.

    Whatever else the install added belongs to the environment, and is not delivered.
    """
    vendored = tuple(
        {folder for path in snapshots.files(before) for folder in VENDORED if path.startswith(folder)}
    )
    kept = [
        path
        for path, change in snapshots.changes(before, after).items()
        # What is kept counts as approved, and the person was shown no change to a test.
        if (change != "added" and (not is_test(path) or (MANIFESTS + LOCK_FILES).match_file(path)))
        or path.startswith(vendored)
        or (path.count("/") < 3 and LOCK_FILES.match_file(path))
        or ("/" not in path and MANIFESTS.match_file(path))
    ]
    return snapshots.mix(before, dict.fromkeys(kept, after))
