"""Showing the finished work, and handing it over exactly once."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from activities.known_secrets import known_to
from activities.registry import implements
from activities.site import Resources, Site
from activities.workspace import delivery
from activities.workspace.applying import Destination, Outdated
from activities.workspace.branch_files import FileSorter
from activities.workspace.folder_lock import Busy
from activities.workspace.git import GitError
from activities.workspace.merging import merge
from loopwright.domain.branches import MOST_NAMED, BranchFiles, printable
from loopwright.domain.contracts import (
    COMBINE,
    DELIVER,
    EXPORT,
    INSPECT,
    MERGE,
    Combination,
    Combined,
    Deliver,
    Delivered,
    Export,
    Exported,
    Inspect,
    Inspected,
    Merge,
    Merged,
)
from loopwright.domain.errors import BadInput
from loopwright.domain.job import MissionJob
from loopwright.domain.setup import LOCK_FILES, MANIFESTS
from loopwright.domain.state import Baseline, Delivery
from loopwright.domain.text import listing
from loopwright.files import write_whole
from loopwright.store import claims

T = TypeVar("T")


@implements(EXPORT)
async def export(resources: Resources, order: Export) -> Exported:
    site = await resources.site(order.run)
    folder = site.folder / "samples" / order.snapshot[:8]

    def write() -> list[str]:
        samples = site.snapshots.samples(order.base, order.snapshot, order.paths)
        return site.snapshots.export(order.snapshot, folder, samples)

    return Exported(folder=str(folder), paths=await asyncio.to_thread(write))


@implements(MERGE)
async def merge_work(resources: Resources, order: Merge) -> Merged:
    site = await resources.site(order.run)
    snapshot, conflicts = await asyncio.to_thread(merge, site.snapshots, order.base, order.ours, order.theirs)
    return Merged(snapshot=snapshot, conflicts=conflicts[:200])


@implements(INSPECT)
async def inspect(resources: Resources, order: Inspect) -> Inspected:
    site = await resources.site(order.run)
    inspected = await asyncio.to_thread(_inspect, site, order, await _uncommitted(site, order.baseline))
    for route in inspected.routes:  # a terminated or reset workflow may not know what it has done
        if result := await site.store.read(claims.result, site.key, _claim(route, order.snapshot)):
            return inspected.model_copy(update={"delivery": Delivered.model_validate_json(result).delivery})
    return inspected


def _claim(route: str, snapshot: str) -> str:
    return f"deliver:{route}:{snapshot}"


def _inspect(site: Site, order: Inspect, uncommitted: list[str]) -> Inspected:
    base, snapshots = order.baseline.snapshot, site.snapshots
    if not (snapshots.has(base) and snapshots.has(order.snapshot)):
        raise BadInput(f"The run's snapshots are gone from {snapshots.folder}. Start the job again.")
    target = _target(site)
    nested = delivery.nested_repositories(target, [*uncommitted, *snapshots.changes(base, order.snapshot)])
    files, why_no_branch = None, ""
    if (commit := order.baseline.commit) is not None and nested:
        why_no_branch = f"A branch cannot hold the changes inside {listing(nested)}."
    elif commit is not None and site.origin:
        known = known_to(site.settings, site.job, (), site.key).anywhere
        try:
            files = FileSorter(site.origin, commit, site.job.env_file, known).sort(
                base, uncommitted, order.snapshot
            )
        except (GitError, OSError) as error:
            why_no_branch = f"A branch cannot be made, since {target} cannot be read: {error}"
    return Inspected(
        diffstat=snapshots.diffstat(base, order.snapshot),
        routes=["branch", "apply"] if files else ["apply"],
        folder=str(target),
        folder_changed=_has_changed(site, base),
        why_no_branch=why_no_branch,
        branch=files or BranchFiles(),
        all_files=_name_them_all(site, files) if files and files.longest > MOST_NAMED else "",
    )


def _name_them_all(site: Site, files: BranchFiles) -> str:
    write_whole(file := site.folder / "branch-files.json", files.model_dump_json(indent=2))
    return str(file)


def _has_changed(site: Site, base: str) -> bool:
    try:
        return site.origin is not None and site.origin.snapshot() != base
    except (BadInput, OSError):
        return True


@implements(COMBINE)
async def combine(resources: Resources, order: Inspect) -> Combined:
    site = await resources.site(order.run)
    work = await asyncio.to_thread(_with_documents, site, order.snapshot)
    try:
        folder, merged = await _in_turn(partial(_destination(site).combine, order.baseline.snapshot, work))
    except delivery.Refused as refusal:
        return Combined(refusal=str(refusal))
    meanwhile = await asyncio.to_thread(site.snapshots.changes, order.baseline.snapshot, folder)
    declares_dependencies = (MANIFESTS + LOCK_FILES).match_file
    return Combined(
        combination=Combination(
            folder=folder,
            merged=merged,
            is_proven=merged == work,
            needs_set_up=bool(site.job.setup) and any(map(declares_dependencies, meanwhile)),
        )
    )


@implements(DELIVER)
async def deliver(resources: Resources, order: Deliver) -> Delivered:
    site = await resources.site(order.run)
    name = _claim(order.route, order.snapshot)
    claim = await site.store.write(claims.take, site.key, name)
    if claim.result:
        return Delivered.model_validate_json(claim.result)
    try:
        if order.combination:
            place = await _in_turn(partial(_apply, site, order.combination, is_retry=not claim.is_new))
        else:
            place = await asyncio.to_thread(_branch, site, order, await _uncommitted(site, order.baseline))
    except delivery.Refused as refusal:
        await site.store.write(claims.withdraw, site.key, name)
        return Delivered(refusal=str(refusal), is_outdated=isinstance(refusal, Outdated))
    delivered = Delivered(delivery=Delivery(route=order.route, place=place))
    await site.store.write(claims.fulfil, site.key, name, delivered.model_dump_json())
    return delivered


async def _in_turn(step: Callable[[], T]) -> T:
    """It waits here and not in the thread, which would go on to write after a cancellation."""
    while True:
        try:
            return await asyncio.to_thread(step)
        except Busy:
            await asyncio.sleep(0.1)


def _destination(site: Site) -> Destination:
    return Destination(_target(site), site.snapshots, site.origin)


def _apply(site: Site, combination: Combination, *, is_retry: bool) -> str:
    backup = site.folder / "before-apply" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    _destination(site).write(combination.folder, combination.merged, backup, is_retry=is_retry)
    return str(_target(site))


def _branch(site: Site, order: Deliver, uncommitted: list[str]) -> str:
    base, work = order.baseline.snapshot, _with_documents(site, order.snapshot)
    if site.repo and not site.repo.is_dir():
        raise delivery.Refused(f"{site.repo} no longer exists.")
    assert site.origin and order.baseline.commit is not None
    left_off = set(order.left_off)
    persons = [path for path in uncommitted if printable(path) not in left_off]
    commits = [(base, persons, "Uncommitted changes that the work started from")] if persons else []
    commits.append(
        (
            work,
            [path for path in site.snapshots.changes(base, work) if printable(path) not in left_off],
            order.message,
        )
    )
    return delivery.create_branch(site.origin, site.id, order.baseline.commit, commits)


def _with_documents(site: Site, snapshot: str) -> str:
    if not (isinstance(site.job, MissionJob) and site.job.documents):
        return snapshot
    written = [file for name in ("PLAN.md", "RESEARCH.md") if (file := site.folder / name).exists()]
    return site.snapshots.with_files(
        snapshot, {str(Path(site.job.documents, file.name)): file.read_bytes() for file in written}
    )


def _target(site: Site) -> Path:
    return site.repo or Path(site.job.output or site.folder / "output")


async def _uncommitted(site: Site, baseline: Baseline) -> list[str]:
    return (await site.load(baseline.uncommitted)).split("\0") if baseline.uncommitted else []
