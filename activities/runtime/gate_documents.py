"""What each open gate shows. It is stored under the gate's id, so that it outlasts the answer."""

import asyncio

from activities.documents.run_documents import render_plan
from activities.runtime.context import RunContext
from loopwright.domain.core.state import RunState
from loopwright.domain.gates.gate import Gate, since_name, text_name
from loopwright.domain.proof.hunks import Hunk, marked
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.proof.state import LoopState, hunks_of
from loopwright.domain.text.plain_text import text_diff
from loopwright.domain.text.strings import Ref, digest
from loopwright.store import runs, texts


async def shown_at_gates(run: RunContext, state: RunState, fresh: dict[str, str]) -> dict[str, Ref]:
    """Also the run's own diff. `fresh` holds the documents that this checkpoint has written, by name."""
    gates, refs = state.gates.values(), await _diffs(run, state)
    if about_texts := [gate for gate in gates if gate.about not in ("", "work")]:
        known = await run.store.read(runs.documents, run.key)
        for gate in about_texts:
            if text_name(gate.id) not in known:
                refs |= await _texts(run, state, gate, fresh, known)
    return refs | {gate.id: gate.attachment for gate in gates if gate.attachment}


async def _diffs(run: RunContext, state: RunState) -> dict[str, Ref]:
    if not (
        isinstance(state, LoopState)
        and state.baseline
        and await asyncio.to_thread(run.snapshots.folder.is_dir)
    ):
        return {}
    gates, refs = [gate for gate in state.gates.values() if gate.about == "work"], {}
    head = state.current.head if gates and state.current else state.head
    for name, snapshot in ({gate.id: gate.subject for gate in gates} | {"diff": head}).items():
        refs[name] = await _diff(run, state.baseline.snapshot, snapshot, hunks_of(state, snapshot))
    for gate in gates:
        if gate.last_look:
            refs[since_name(gate.id)] = await _diff(run, gate.last_look.subject, gate.subject, [])
    return refs


async def _diff(run: RunContext, base: Snapshot, snapshot: Snapshot, hunks: list[Hunk]) -> Ref:
    memo = f"diff:{run.key}:{base}:{snapshot}:{digest(*hunks)[:16]}"
    if not (ref := await run.store.read(texts.recall, memo)):
        ref = await run.store_text(
            await asyncio.to_thread(lambda: run.mask(marked(run.snapshots.diff(base, snapshot), hunks)))
        )
        await run.own_rows.write(texts.remember, memo, ref, run.key)
    return ref


async def _texts(
    run: RunContext, state: RunState, gate: Gate, fresh: dict[str, str], known: dict[str, Ref]
) -> dict[str, Ref]:
    name = "brief" if gate.about == "brief" else "research"
    text = render_plan(state.shown()) if gate.about == "plan" else fresh.get(name)
    if text is None and name not in known:
        return {}
    text = text or await run.load_text(known[name])
    refs = {text_name(gate.id): await run.store_text(text)}
    if gate.last_look and (earlier := known.get(text_name(gate.last_look.answer.gate))):
        changes = await asyncio.to_thread(text_diff, gate.about, await run.load_text(earlier), text)
        refs[since_name(gate.id)] = await run.store_text(changes)
    return refs
