"""Reading the person's folder once, and setting it up once."""

import asyncio
import re
from pathlib import Path

from activities.registry import implements
from activities.site import Resources, Site
from activities.workspace.environment import CACHES, Environment
from activities.workspace.origin import require_inputs, snapshot_hidden
from activities.workspace.shell import Shell
from loopwright.domain.contracts import CAPTURE, PREPARE, ForRun, Prepare, Prepared
from loopwright.domain.errors import BadInput
from loopwright.domain.rounds import EMPTY
from loopwright.domain.state import Baseline
from loopwright.domain.text import abridge, digest, listing

USUAL_ENVIRONMENTS = (".venv", "venv", "node_modules")


@implements(CAPTURE)
async def capture(resources: Resources, message: ForRun) -> Baseline:
    site = await resources.site(message.run)
    require_inputs(site.job)
    if down := await site.sandbox.unreachable(site.job.services):
        raise BadInput(f"{' '.join(down)} Start it, or correct `services`.")
    baseline, uncommitted = await asyncio.to_thread(_read, site)
    if site.repo:
        await site.log(f"Read {site.repo}", "source")
    if not uncommitted:
        return baseline
    names = listing(uncommitted).encode(errors="replace").decode()
    return baseline.model_copy(
        update={"uncommitted": await site.keep("\0".join(uncommitted)), "uncommitted_names": names}
    )


def _read(site: Site) -> tuple[Baseline, list[str]]:
    site.snapshots.create()
    hidden = {
        criterion.id: snapshot_hidden(site.snapshots, site.repo, criterion.hidden)
        for criterion in site.job.criteria
        if criterion.hidden
    }
    if not (origin := site.origin):
        return Baseline(snapshot=EMPTY, hidden=hidden), []
    commit = origin.head()
    uncommitted = [] if commit is None else origin.uncommitted(site.job.env_file)
    return Baseline(snapshot=origin.snapshot(), commit=commit, hidden=hidden), uncommitted


@implements(PREPARE)
async def prepare(resources: Resources, order: Prepare) -> Prepared:
    site = await resources.site(order.run)
    commands = [*filter(None, [site.job.setup]), *order.installs]
    if not commands:
        return await _keep(site, await asyncio.to_thread(_borrow_environment, site, order.snapshot))
    recipe = "\n".join(commands)
    if re.search(r"\bpip3? install", recipe) and not re.search("venv|virtualenv|conda|uv sync", recipe):
        commands.insert(0, "python3 -m venv .venv")  # toolchains are read-only, so pip needs a place
    name = f"setup-{digest(order.snapshot, recipe)[:8]}"
    async with site.workspaces.use(name, order.snapshot, purpose=None) as workspace:
        (home := workspace.home / "home").mkdir(exist_ok=True)
        for command in commands:
            outcome = await Shell(site, workspace).run(command, network=True, home=home)
            if outcome.exit_code:
                ending = "ran out of time" if outcome.timed_out else f"exited with {outcome.exit_code}"
                return Prepared(failure=f"`{command}` {ending}:\n{abridge(outcome.output, 2_000)}")
        made = await asyncio.to_thread(workspace.git.paths, "ls-files", "-z", "--others", "--directory")
        products = [path.rstrip("/") for path in made if Path(path).name not in CACHES]
        return await _keep(site, await asyncio.to_thread(Environment.survey, workspace.folder, products))


def _borrow_environment(site: Site, snapshot: str) -> Environment | None:
    """With no `setup`, what the person has installed beside their code is lent read-only."""
    if not site.repo:
        return None
    tracked = {path.partition("/")[0] for path in site.snapshots.files(snapshot)}
    installed = [name for name in USUAL_ENVIRONMENTS if name not in tracked and (site.repo / name).is_dir()]
    return Environment.survey(site.repo, installed) if installed else None


async def _keep(site: Site, environment: Environment | None) -> Prepared:
    return Prepared(environment=await site.keep(environment.model_dump_json()) if environment else None)
