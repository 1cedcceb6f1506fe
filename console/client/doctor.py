"""Everything that a run needs, tried for real."""

import asyncio
import shutil
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from activities.desktop.preflight import try_desktop
from activities.forges.api import ForgeError
from activities.forges.connecting import try_login
from activities.forges.remotes import remotes_of
from activities.mcp import servers
from activities.models.catalog import Catalog
from activities.models.probe import probe
from activities.models.roster import NoModel, resolve_roster
from activities.models.types import ProviderError
from activities.notices.targets import targets
from activities.programs.finding import offer
from activities.runtime.failures import Blocked
from activities.sandbox import NoSandbox, Sandbox
from activities.sandbox.remedies import how_to_get_bubblewrap
from activities.sandbox.self_test import try_out
from activities.workspace.git import Git, GitError
from activities.workspace.project import Project
from activities.workspace.workspace import Workspace
from loopwright import disk
from loopwright.domain.agents.models import Model
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import NEEDED_ROLES, Job, ModelChoices
from loopwright.domain.text.strings import counted
from loopwright.forges import Site
from loopwright.settings import Settings
from loopwright.store.database import Store
from worker.client import address, connect
from worker.supervisor import control, isolation, processes
from worker.supervisor.binary import temporal_binary

SHARED = (
    "web pages cannot reach it, but other accounts on this machine can read and start runs and answer gates. "
    "Keeping them out takes Linux with bubblewrap or user namespaces, or a Temporal of your own with mTLS"
)


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str
    needed: bool = True  # else only some projects would miss it


async def examine(settings: Settings) -> list[Finding]:
    findings = [
        await _finding("git", _git()),
        await _finding("disk", _disk(settings)),
        await _finding("store", _store(settings)),
        await _finding("temporal", _temporal(settings)),
        *await _sandbox(settings),
        await _finding("notices", _notices(settings)),
        *await asyncio.gather(*(_finding(f"mcp: {name}", _mcp(settings, name)) for name in settings.mcp)),
        *await forge_logins(settings, Path.cwd()),
    ]
    try:
        roster = resolve_roster(settings, ModelChoices(), NEEDED_ROLES["mission"])
    except NoModel as error:
        return [*findings, Finding("keys", False, f"{error}{offer(settings)}")]
    catalog = Catalog(settings)
    roles = {model: [role for role in roster if roster[role] == model] for model in roster.values()}
    findings += await asyncio.gather(
        *(_finding(", ".join(roles[model]), _model(catalog, model)) for model in roles)
    )
    await catalog.aclose()
    return findings


async def forge_logins(settings: Settings, folder: Path) -> list[Finding]:
    """At the forges in the settings, and at any known one that this checkout has as a remote."""
    urls: dict[Site, str | None] = dict.fromkeys(settings.forges.values())
    with suppress(GitError, OSError):  # it is no checkout
        remotes = remotes_of(Git(folder)).values()
        urls |= {site: remote.url for remote in remotes if (site := settings.forge_for(remote))}
    trials = (
        _finding(f"forge: {site.url}", try_login(settings, site, url, folder), needed=False)
        for site, url in urls.items()
    )
    return await asyncio.gather(*trials)


async def _finding(name: str, check: Awaitable[str], *, needed: bool = True) -> Finding:
    try:
        return Finding(name, True, await check, needed)
    except (BadInput, ForgeError, GitError, NoSandbox, OSError) as error:
        return Finding(name, False, str(error), needed)


async def _git() -> str:
    if found := shutil.which("git"):
        return found
    raise BadInput("There is no `git` on PATH. Install it.")


async def _disk(settings: Settings) -> str:
    if shortage := disk.shortage(settings.home):
        raise BadInput(shortage)
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if folder.exists())
    return f"{shutil.disk_usage(nearest).free / 1e9:,.1f} GB free for {settings.home}"


async def _store(settings: Settings) -> str:
    store = Store(settings)
    store.close()
    return store.url.render_as_string()


async def _temporal(settings: Settings) -> str:
    if problem := control.replaced_worker(settings):
        raise BadInput(problem)
    if settings.temporal.address:
        await connect(settings)
        return address(settings)
    server = processes.running(settings.home, "server")
    if server and server.admits == "web":
        raise BadInput("An older version's server, which answers anyone, is running. Run `loopwright up`.")
    is_private = server.admits == "owner" if server else isolation.is_possible()
    reach = "it answers only you" if is_private else SHARED
    if control.is_down(settings):
        program = await asyncio.to_thread(temporal_binary, settings)
        return f"{program}, which `run` or `up` will start; {reach}"
    await connect(settings)
    return f"{address(settings)}; {reach}"


async def _sandbox(settings: Settings) -> list[Finding]:
    sandbox = Sandbox(settings, [])
    if not (chosen := await _finding("sandbox", _backend(sandbox))).ok:
        return [chosen]
    return [
        chosen,
        *(
            Finding(f"sandbox: {trial.name}", not failure, failure, trial.is_needed)
            for trial, failure in await try_out(sandbox, settings)
        ),
        await _desktop(sandbox, settings),
    ]


async def _desktop(sandbox: Sandbox, settings: Settings) -> Finding:
    project = Project(settings, sandbox, "doctor", Job(goal="Start a desktop"))
    with TemporaryDirectory() as folder:
        workspace = Workspace(project.snapshots, Path(folder))
        workspace.folder.mkdir()
        try:
            await try_desktop(project, workspace)
        except Blocked as error:
            return Finding("desktop", False, error.message, needed=False)
    return Finding("desktop", True, "a private display starts in the sandbox", needed=False)


async def _backend(sandbox: Sandbox) -> str:
    backend = await sandbox.backend()
    if sandbox.passed_over:
        return f"{backend}, which confines less, because of {sandbox.passed_over}. {how_to_get_bubblewrap()}"
    return "off; commands can reach everything that you can" if backend == "off" else backend


async def _notices(settings: Settings) -> str:
    services = [str(target.service().service_name) for target in targets(settings)]
    return f"{', '.join(services)}; `loopwright test-notice` sends one" if services else "none are set up"


async def _mcp(settings: Settings, name: str) -> str:
    tools = await servers.examine(settings, name)
    return f"{counted(len(tools), 'tool')}, of which {len(settings.mcp[name].read_only)} run without asking"


async def _model(catalog: Catalog, name: str) -> str:
    model = Model.parse(name)
    try:
        price_in, price_out = catalog.rates(model)
        await catalog.look_up(model)
        await catalog.complete(probe(model))
    except ProviderError as error:
        raise BadInput(f"{name}: {error}") from None
    basis = ", at list prices" if model.is_list_priced else ""
    return f"{name} answers; ${price_in:g} in, ${price_out:g} out per million tokens{basis}"
