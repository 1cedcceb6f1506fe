"""Checkpoints: a run's state goes to the store, and its documents to its folder."""

import asyncio
from pathlib import Path

from sqlalchemy import Connection

from activities.browser.held import HeldWrites
from activities.documents.filing import file_away, plan_and_report
from activities.documents.rendering import render_log
from activities.documents.research import render_research
from activities.known_secrets import note_secret_files, typed_secrets
from activities.notifying import notifying
from activities.registry import implements
from activities.site import Resources, Site
from activities.workspace.tidying import tidy
from loopwright.domain.contracts import (
    CHECKPOINT,
    HAND_IN,
    KEEP,
    Checkpoint,
    ForRun,
    Keep,
    Kept,
    Receipt,
)
from loopwright.domain.rounds import Snapshot
from loopwright.domain.state import Delivery, RunState
from loopwright.domain.text import Ref
from loopwright.files import write_beside
from loopwright.store import fences, ledger, runs, texts


@implements(KEEP)
async def keep(resources: Resources, message: Keep) -> Kept:
    return Kept(ref=await resources.store.write(texts.put, message.text))


@implements(CHECKPOINT)
async def checkpoint(resources: Resources, message: Checkpoint) -> Receipt:
    state, site = message.state, Site(resources, message.state)
    assert state.decided_at
    pen = fences.checkpoints_pen(state.key, state.decided_at)
    state.folder = str(site.folder)
    if state.baseline and not state.outcome:  # the first release read folders without this
        await asyncio.to_thread(note_secret_files, site.snapshots, state.baseline.snapshot, site.job)
    state.secrets += (found := typed_secrets(state, site.masker))
    if state.outcome:
        HeldWrites(site.settings, state.key).discard_all()

    def record(db: Connection) -> bool:
        if not fences.try_to_take(db, pen):  # a worker that was frozen must not turn the run back
            return False
        runs.control(db, state)
        runs.log(
            db,
            state.key,
            (each.model_copy(update={"text": site.mask(state.mask(each.text))}) for each in message.events),
        )
        if state.outcome:
            ledger.write_off_run(db, state.key)
        account = ledger.balance(db, state.key)
        state.budget.usd_spent, state.budget.minutes_used = account.usd_spent, account.seconds_used / 60
        if not message.documents:
            runs.publish(db, state)
        return True

    def publish(db: Connection, refs: dict[str, Ref]) -> bool:
        if is_latest := fences.try_to_take(db, pen):
            runs.publish(db, state)
            runs.attach(db, state.key, refs)
        return is_latest

    is_latest = await site.store.write(record)
    if is_latest and (state.outcome or state.merged):
        await asyncio.to_thread(tidy, site.workspaces.folder, state)
    if is_latest and message.documents:
        refs = await _documents(site, state)
        if not await site.store.write(publish, refs):  # then its files may have replaced newer ones
            await site.store.read(lambda db: write_files(db, site, runs.state(db, state.key)))
    return Receipt(
        budget=state.budget,
        folder=state.folder,
        searchable=resources.searchable,
        notifying=notifying(site.settings),
        secrets=found,
    )


async def _documents(site: Site, state: RunState) -> dict[str, Ref]:
    named = by_name(await site.store.read(write_files, site, state))
    refs = await site.store.write(lambda db: {name: texts.put(db, text) for name, text in named.items()})
    attachments = {gate.id: gate.attachment for gate in state.gates.values() if gate.attachment}
    about_work = ("escalation", "taste", "deliver")
    shown = {gate.id: gate.subject for gate in state.gates.values() if gate.kind in about_work}
    if state.baseline and state.runs_commands and await asyncio.to_thread(site.snapshots.folder.is_dir):
        for name, snapshot in (
            shown | {"diff": state.current.head if shown and state.current else state.head}
        ).items():
            refs[name] = await _diff(site, state.baseline.snapshot, snapshot)
    return refs | attachments


def by_name(files: dict[str, str]) -> dict[str, str]:
    """By the names under which the `document` query serves them."""
    return {Path(path).stem.lower(): text for path, text in files.items() if "/" not in path}


def render_files(db: Connection, state: RunState) -> dict[str, str]:
    files = plan_and_report(db, state)
    files["LOG.md"] = render_log(state, runs.history(db, state.key))
    if state.inquiry and state.inquiry.topics and not state.tasks:  # it is final once tasks begin
        shown = state.shown()
        files |= render_research(db, shown.job, shown.inquiry or state.inquiry)
    return files


def write_files(db: Connection, site: Site, state: RunState) -> dict[str, str]:
    for path, text in (files := render_files(db, state)).items():
        file_away(site.folder, path, text)
    return files


async def _diff(site: Site, base: Snapshot, snapshot: Snapshot) -> Ref:
    memo = f"diff:{site.key}:{base}:{snapshot}"
    if not (ref := await site.store.read(texts.recall, memo)):
        ref = await site.keep(await asyncio.to_thread(lambda: site.mask(site.snapshots.diff(base, snapshot))))
        await site.store.write(texts.remember, memo, ref, site.key)
    return ref


@implements(HAND_IN)
async def hand_in(resources: Resources, message: ForRun) -> Delivery:
    site = await resources.site(message.run)
    file = site.folder / "RESEARCH.md"
    if site.job.output:
        report = await site.load((await site.store.read(runs.documents, site.key))["research"])
        file = await asyncio.to_thread(write_beside, Path(site.job.output, file.name), report)
    return Delivery(route="report", place=str(file))
