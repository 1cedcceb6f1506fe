"""Reading the person's folder once, and setting it up."""

import asyncio

from activities.registry import implements
from activities.site import Resources
from activities.workspace import installing
from activities.workspace.capturing import read_folder
from loopwright.domain.contracts import CAPTURE, PREPARE, ForRun, Prepare, Prepared
from loopwright.domain.state import Baseline


@implements(CAPTURE)
async def capture(resources: Resources, message: ForRun) -> Baseline:
    site = await resources.site(message.run)
    baseline, uncommitted = await read_folder(site)
    if site.repo:
        await site.log(f"Read {site.repo}", "source")
    if not uncommitted:
        return baseline
    return baseline.model_copy(update={"uncommitted": await site.keep("\0".join(uncommitted))})


@implements(PREPARE)
async def prepare(resources: Resources, order: Prepare) -> Prepared:
    site = await resources.site(order.run)
    try:
        if order.install:
            before = await site.environment(order.environment)
            environment = await installing.install(site, order.baseline, before, order.install)
        else:
            environment = await installing.set_up(site, order.baseline)
    except installing.InstallFailed as failure:
        return Prepared(failure=str(failure))
    changed = await asyncio.to_thread(site.snapshots.changes, environment.baseline, environment.manifests)
    return Prepared(
        environment=await site.keep(environment.model_dump_json()),
        manifests=dict.fromkeys(changed, environment.manifests),
    )
