"""Checkpoints: a run's state goes to the store, and its documents to its folder."""

import asyncio
from pathlib import Path

from sqlalchemy import Connection

from activities.documents.rendering import render, render_log
from activities.registry import implements
from activities.site import Resources, Site
from loopwright.domain.agents import Findings
from loopwright.domain.contracts import CHECKPOINT, RECALL, Checkpoint, Recall, Receipt
from loopwright.domain.errors import BadInput
from loopwright.domain.state import RunState
from loopwright.domain.text import Ref
from loopwright.files import write_whole
from loopwright.store import ledger, runs, texts

VERSIONED = ("plan", "research")  # the log only grows, and the report holds every round


@implements(CHECKPOINT)
async def checkpoint(resources: Resources, message: Checkpoint) -> Receipt:
    state, site = message.state, Site(resources, message.state)

    def record(db: Connection) -> ledger.Balance:
        runs.control(db, state)
        runs.log(
            db, state.key, (each.model_copy(update={"text": site.mask(each.text)}) for each in message.events)
        )
        if state.outcome:
            ledger.write_off_run(db, state.key)
        return ledger.balance(db, state.key)

    account = await site.store.write(record)
    state.folder = str(site.folder)
    state.budget.usd_spent, state.budget.minutes_used = account.usd_spent, account.seconds_used / 60
    documents = await site.store.read(_write_documents, site, state)
    attachments = {gate.id: gate.attachment for gate in state.gates.values() if gate.attachment}
    refs = attachments | await _diff(site, state)
    await site.store.write(lambda db: runs.publish(db, state, refs | _stored(db, documents)))
    return Receipt(budget=state.budget, folder=state.folder, searchable=resources.searchable)


def _stored(db: Connection, documents: dict[str, str]) -> dict[str, Ref]:
    return {name: texts.put(db, text) for name, text in documents.items()}


def _write_documents(db: Connection, site: Site, state: RunState) -> dict[str, str]:
    refs = [each.findings for each in state.inquiries.values() if each.findings]
    reports = {ref: Findings.model_validate_json(texts.get(db, ref)) for ref in refs}
    documents = render(state, reports, ledger.statement(db, state.key))
    documents["log"] = render_log(state.id, runs.history(db, state.key))
    for name, text in documents.items():
        file = site.folder / f"{name.upper()}.md"
        if not file.exists() or file.read_bytes() != text.encode():
            if name in VERSIONED:
                _keep_version(file, text)
            write_whole(file, text)
    return documents


def _keep_version(file: Path, text: str) -> None:
    versions = file.parent / "versions"
    number = len(list(versions.glob(f"{file.stem}.*.md"))) + 1
    write_whole(versions / f"{file.stem}.{number:03}.md", text)


async def _diff(site: Site, state: RunState) -> dict[str, Ref]:
    if not state.baseline or not await asyncio.to_thread(site.snapshots.folder.is_dir):
        return {}
    base, memo = state.baseline.snapshot, f"diff:{state.key}:{state.baseline.snapshot}:{state.head}"
    if not (ref := await site.store.read(texts.recall, memo)):
        ref = await site.keep(
            await asyncio.to_thread(lambda: site.mask(site.snapshots.diff(base, state.head)))
        )
        await site.store.write(texts.remember, memo, ref)
    return {"diff": ref}


@implements(RECALL)
async def recall(resources: Resources, wanted: Recall) -> RunState:
    published = await resources.store.read(runs.require, wanted.id)
    state = await resources.store.read(runs.state, published.key)
    if state.outcome not in (None, "stopped", "failed"):
        raise BadInput(
            f"Run `{state.id}` ended as {state.outcome}. Only a failed or stopped run can be resumed."
        )
    return state
