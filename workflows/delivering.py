"""The last gate. Nothing reaches the person's folder before it, and no setting skips it."""

from typing import NoReturn

from loopwright.domain import questions
from loopwright.domain.contracts import DELIVER, Deliver
from loopwright.domain.rounds import Progress
from loopwright.domain.text import shorten
from workflows.checking import inspect
from workflows.rounds import loop
from workflows.run import Ending, Run


async def prove_and_deliver(run: Run, whole: Progress) -> NoReturn:
    state, refusal = run.state, ""
    while not state.delivery:
        await loop(run, whole)
        await run.enter("deliver", refusal or "The work is ready.")
        inspected = await inspect(run)
        answer = await run.decide(questions.deliver(state, whole, inspected, refusal))
        if not answer.approved:
            whole.send_back(answer.note)
            refusal = ""
            continue
        await run.save()
        route = next(each for each in inspected.routes if each == answer.choice)
        proof = "\n".join(questions.assurance(state, whole))
        message = f"{shorten(state.job.goal, 72)}\n\n{proof}\n\nLoopwright-Run: {shorten(state.id, 200)}\n"
        order = Deliver(
            run=state.key, baseline=state.origin, snapshot=whole.head, route=route, message=message
        )
        delivered = await run.act(DELIVER, order, f"Deliver by {answer.choice}")
        state.delivery, refusal = delivered.delivery, delivered.refusal
    where = "on the branch" if state.delivery.route == "branch" else "in"
    raise Ending(
        "overridden" if questions.overridden(state) else "accepted",
        f"The work is {where} {state.delivery.place}",
    )
