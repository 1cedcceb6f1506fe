"""The last gate. Nothing reaches the person's folder before it, and no setting skips it."""

import asyncio
from typing import NoReturn

from loopwright.domain import questions
from loopwright.domain.branches import BranchFiles
from loopwright.domain.contracts import DELIVER, Deliver
from loopwright.domain.rounds import Progress
from loopwright.domain.state import Outcome, Route
from loopwright.domain.text import listing, shorten
from workflows.checking import inspect
from workflows.endings import Ending
from workflows.rounds import loop
from workflows.run import Run


async def prove_and_deliver(run: Run, whole: Progress) -> NoReturn:
    state, refusal = run.state, ""
    while not state.delivery:
        await loop(run, whole)
        await run.enter("deliver", refusal or "The work is ready.")
        inspected = await inspect(run)
        if inspected.delivery:
            state.delivery = inspected.delivery
            break
        answer = await run.decide(questions.deliver(state, whole, inspected, refusal))
        if answer.approved:
            with run.acting_on(answer):
                refusal = await _deliver(run, whole, answer.choice, inspected.branch)
        else:
            whole.send_back(answer.note)
            refusal = ""
    run.log(f"{state.delivery.place}: {whole.work.diffstat if whole.work else ''}", "file")
    where = "on the branch" if state.delivery.route == "branch" else "in"
    outcome: Outcome = "accepted" if whole.is_verified else "unverified"
    outcome = "overridden" if questions.overridden(state) else outcome
    raise Ending(outcome, f"The work is {where} {state.delivery.place}")


async def _deliver(run: Run, whole: Progress, choice: str | None, files: BranchFiles) -> str:
    """Returns why it was refused, if it was."""
    await run.save()
    state, left_off = run.state, files.left_off(choice)
    route: Route = "apply" if choice == "apply" else "branch"
    proof = state.mask("\n".join(questions.assurance(state, whole)))
    proof += f"\nThe checks ran with files that are left off as secret: {listing(left_off)}" * bool(left_off)
    message = (
        f"{shorten(state.mask(state.job.goal), 72)}\n\n{proof}\n\nLoopwright-Run: {shorten(state.id, 200)}\n"
    )
    order = Deliver(
        run=state.key,
        baseline=state.origin,
        snapshot=whole.head,
        route=route,
        message=message,
        left_off=left_off,
    )
    await run.until_free()
    delivering = asyncio.create_task(run.act(DELIVER, order, f"Deliver by {route}"))
    try:
        delivered = await asyncio.shield(delivering)
    except asyncio.CancelledError:
        if not (delivered := await delivering).delivery:  # else the cancellation came too late
            raise
    state.delivery = delivered.delivery
    return delivered.refusal
