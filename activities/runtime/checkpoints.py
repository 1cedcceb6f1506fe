"""Checkpoints: a run's state goes to the store, and its documents to its folder."""

import asyncio
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection

from activities.browser.held_writes import HeldWrites
from activities.documents.research import render_research
from activities.documents.run_documents import render_log
from activities.documents.run_folder import plan_and_report, write_document
from activities.notices.sending import notifying
from activities.runtime.context import Resources, RunContext
from activities.runtime.gate_documents import shown_at_gates
from activities.runtime.registry import implements
from activities.secrets.known import note_secret_files, typed_secrets
from activities.workspace.cleanup import remove_finished_workspaces
from loopwright.domain.core.activity_types import (
    CHECKPOINT,
    HAND_IN_REPORT,
    STORE_TEXT,
    CheckpointInput,
    CheckpointResult,
    ForRun,
    Receipt,
    StoreTextInput,
    StoreTextResult,
)
from loopwright.domain.core.state import Delivery, RunState
from loopwright.domain.core.state_parts import CutState
from loopwright.domain.core.state_types import parse_state
from loopwright.domain.proof.state import tasks_of
from loopwright.domain.research.state import inquiry_of
from loopwright.domain.text.strings import Ref, digest
from loopwright.files import write_beside
from loopwright.store import backlogs, fences, ledger, runs, texts


@implements(STORE_TEXT)
async def store_text(resources: Resources, message: StoreTextInput) -> StoreTextResult:
    store = resources.store.rows_of(digest(message.text))  # a text is no run's, so it waits for none
    return StoreTextResult(ref=await store.write(texts.put, message.text))


@implements(CHECKPOINT)
async def checkpoint(resources: Resources, message: CheckpointInput) -> CheckpointResult:
    latest = _latest(message.key)
    if not (cut := latest.followed_by(message.state, message.parts)):
        stored = await resources.store.read(runs.cut_state, message.key)
        if not (cut := stored.followed_by(message.state, message.parts)):
            return CheckpointResult(receipt=None)
    latest.parts, latest.parsed = cut.parts, cut.parsed
    return CheckpointResult(receipt=await _save(resources, cut, message))


@lru_cache(maxsize=32)
def _latest(key: str) -> CutState:
    """The parts of the run's last checkpoint in this process, which spare reading and parsing them again."""
    return CutState()


async def _save(resources: Resources, cut: CutState, message: CheckpointInput) -> Receipt:
    run = RunContext(resources, state := parse_state(cut.root, context=cut))
    assert state.decided_at
    token = fences.checkpoint_token(state.key, state.decided_at)
    state.folder = str(run.folder)
    if state.baseline and not state.outcome:  # version 0.1 did not note these when it read the folder
        await asyncio.to_thread(note_secret_files, run.snapshots, state.baseline.snapshot, run.job)
    state.secrets += (found := typed_secrets(state, run.masker))
    if state.outcome:
        HeldWrites(run.settings, state.key).discard_all()
    # Before a job frees its place, after which its backlog may end at any moment.
    is_spoken_for = await _is_spoken_for(run, state)

    def record(db: Connection) -> bool:
        if not fences.try_to_take(db, token):  # a worker that was frozen must not turn the run back
            return False
        runs.control(db, state)
        runs.log(
            db,
            state.key,
            (each.model_copy(update={"text": run.mask(state.mask(each.text))}) for each in message.events),
        )
        if state.outcome:
            ledger.write_off_run(db, state.key)
        account = ledger.balance(db, state.key)
        state.budget.usd_spent, state.budget.minutes_used = account.usd_spent, account.seconds_used / 60
        state.budget.usd_unconfirmed = account.usd_unconfirmed
        cut.update(state, "folder", "secrets", "budget")
        if state.backlog:
            backlogs.follow(db, state)
        if not message.documents:
            runs.publish(db, state, cut)
        return True

    def publish(db: Connection, files: dict[str, str], refs: dict[str, Ref]) -> bool:
        if is_latest := fences.try_to_take(db, token):
            runs.publish(db, state, cut)
            runs.put_documents(db, state.key, by_name(files))
            runs.attach(db, state.key, refs)
        return is_latest

    is_latest = await run.own_rows.write(record)
    if is_latest and (state.outcome or any(each.outcome for each in tasks_of(state).values())):
        await asyncio.to_thread(remove_finished_workspaces, run.workspaces.folder, state)
    if is_latest and message.documents:
        files = await run.store.read(write_files, run, state)
        refs = await shown_at_gates(run, state, by_name(files))
        # A newer checkpoint has won, and we may have overwritten its files.
        if not await run.own_rows.write(publish, files, refs):
            await run.store.read(lambda db: write_files(db, run, runs.state(db, state.key)))
    return Receipt(
        budget=state.budget,
        folder=state.folder,
        searchable=resources.searchable,
        notifying=None if is_spoken_for else notifying(run.settings),
        secrets=found,
    )


async def _is_spoken_for(run: RunContext, state: RunState) -> bool:
    """A backlog's one notice stands for its jobs'. After it, a job tells only of a new gate or a failure."""
    if not state.backlog:
        return False
    return state.outcome not in (None, "failed") or await run.store.read(backlogs.is_open, state.backlog.key)


def by_name(files: dict[str, str]) -> dict[str, str]:
    """By the names under which the `document` query serves them."""
    return {Path(path).stem.lower(): text for path, text in files.items() if "/" not in path}


def render_files(db: Connection, state: RunState) -> dict[str, str]:
    files = plan_and_report(db, state)
    files["LOG.md"] = render_log(state, runs.history(db, state.key))
    if (inquiry := inquiry_of(state)) and inquiry.topics and not tasks_of(state):  # final once tasks begin
        shown = state.shown()
        files |= render_research(db, shown.job, inquiry_of(shown) or inquiry)
    return files


def write_files(db: Connection, run: RunContext, state: RunState) -> dict[str, str]:
    for path, text in (files := render_files(db, state)).items():
        write_document(run.folder, path, text)
    return files


@implements(HAND_IN_REPORT)
async def hand_in_report(resources: Resources, message: ForRun) -> Delivery:
    run = await resources.for_run(message.run)
    file = run.folder / "RESEARCH.md"
    if run.job.output:
        report = await run.load_text((await run.store.read(runs.documents, run.key))["research"])
        file = await asyncio.to_thread(write_beside, Path(run.job.output, file.name), report)
    return Delivery(route="report", place=str(file))
