"""Going on from a saved state: after `resume`, after continuing as new, or after an upgrade."""

from temporalio import workflow

from loopwright.domain.contracts import RECALL_MORE, Named, Parcel
from loopwright.domain.gates import Gate
from loopwright.domain.state import RunState
from workflows.endings import Ending
from workflows.notices import plan_notices
from workflows.preparing import reconfirm
from workflows.record import execute
from workflows.run import Run


async def unpack(first: Parcel) -> RunState:
    parcels = [first]
    while ref := parcels[-1].following:
        parcels.append(await execute(RECALL_MORE, Named(id=ref), "Load more of the saved state"))
    return RunState.model_validate_json("".join(parcel.piece for parcel in parcels))


async def pick_up(run: Run, were_open: list[Gate]) -> None:
    """An upgrade can come at any save. This finishes what running the method again would not."""
    state, saved_at = run.state, run.state.decided_at or workflow.now()
    if state.outcome:
        raise Ending(state.outcome, state.summary)
    state.asked, state.acting_on = state.asked | state.acting_on, {}
    run.log("Loopwright was upgraded. The run goes on from its saved state.")
    await run.save()
    for gate in state.gates:
        if gate not in state.notices_due:  # they are planned just after the save that opens it
            plan_notices(run, gate, saved_at)
    for question in were_open:
        if question.lacking:  # it holds the run, so the step that met it would never get to ask
            await run.supply(question)
    if state.resumed and state.phase == "preflight":
        await reconfirm(run)
