"""The `Mission` workflow: from a goal, through a plan and research, to proven work."""

from collections.abc import Callable
from typing import Any

from temporalio import workflow

from loopwright.domain import questions
from loopwright.domain.agents import Submitted
from loopwright.domain.briefings import Planning, Sharpening
from loopwright.domain.gates import Gate
from loopwright.domain.inquiry import Inquiry, Subject
from loopwright.domain.job import MissionJob
from loopwright.domain.models import TIERS
from loopwright.domain.plan import WHOLE, Plan, Sharpened, in_order, whole_task
from loopwright.domain.rounds import Progress
from loopwright.domain.state import Draft, RunState
from loopwright.domain.status import Status
from loopwright.domain.text import counted, shorten
from loopwright.domain.whole import whole_of
from workflows.agents import insist, try_for
from workflows.base import RunWorkflow
from workflows.checking import inspect, measure
from workflows.delivering import prove_and_deliver
from workflows.inquiring import inquire
from workflows.preparing import prepare
from workflows.rounds import loop
from workflows.run import Run, together


@workflow.defn
class Mission(RunWorkflow):
    kind = "mission"

    @workflow.run
    async def run(self, *arguments: Any) -> Status:
        return await self.conduct(arguments)

    async def method(self, run: Run) -> None:
        state = run.state
        await prepare(run)
        await _observe(run)
        first = await _agree(run, 0, questions.research)
        await _research(run, first)
        plan = await _agree(run, 1, questions.execute)
        if len(plan.tasks) > 1:
            for task in in_order(plan.tasks):
                await loop(
                    run, state.tasks.setdefault(task.id, Progress.start(task, task.criteria, state.head))
                )
        if WHOLE not in state.tasks:
            state.tasks[WHOLE] = whole_of(state, plan, (await inspect(run)).diffstat)
        await prove_and_deliver(run, state.tasks[WHOLE])


async def _observe(run: Run) -> None:
    """The person's checks run first: one that cannot run stops the mission before anything is spent."""
    state = run.state
    if state.first_results is None:
        untouched = Progress.start(whole_task(), state.job.criteria, state.origin.snapshot)
        state.first_results = await measure(run, untouched, None)


async def _research(run: Run, plan: Plan) -> None:
    state = run.state
    subjects = [Subject(question=each, web=False) for each in plan.questions]
    subjects += [Subject(question=each, web=True) for each in plan.web_questions]
    state.inquiry = state.inquiry or Inquiry.of(subjects, "Each question is answered well enough to plan on.")

    async def sharpen() -> None:
        if state.sharpened is None:
            end = await try_for(
                run, "criteria writer", "researcher", Sharpening(snapshot=state.origin.snapshot, plan=plan)
            )
            state.sharpened = Sharpened.model_validate(
                end.result if isinstance(end, Submitted) else {"criteria": {}}
            )

    await together([inquire(run, state.inquiry), sharpen()])


async def _agree(run: Run, version: int, gate_for: Callable[[RunState, Plan], Gate]) -> Plan:
    """Draft this version of the plan until the person approves it."""
    state = run.state
    while not (agreed := [each for each in state.drafts if each.version == version and each.approved]):
        last = state.drafts[-1] if state.drafts else None
        if not last or last.approved or last.sent_back:
            last = await _draft(run, version, last)
        gate = gate_for(state, last.plan)
        state.phase, choice = gate.kind, gate.choices[0]
        if isinstance(state.job, MissionJob) and state.job.unattended:
            last.plan = last.plan.without_permissions()
        else:
            answer = await run.decide(gate)
            if not answer.approved:
                last.sent_back = answer.note
                continue
            run.pass_on(answer)
            choice = answer.choice
        if choice != questions.TIERED:
            state.roster |= dict.fromkeys(TIERS if version else ["researcher"], choice)
        last.approved = True
    return agreed[0].plan


async def _draft(run: Run, version: int, previous: Draft | None) -> Draft:
    state = run.state
    await run.enter("plan", f"The commander is writing plan v{version}.")
    briefing = Planning(
        version=version,
        snapshot=state.origin.snapshot,
        baseline=state.first_results or {},
        previous=previous.plan if previous else None,
        inquiry=state.inquiry,
        sharpened=state.sharpened,
        note=previous.sent_back if previous else "",
    )
    plan = await insist(run, "commander", "commander", briefing, Plan)
    if state.inquiry:  # whatever the commander made of them
        plan = plan.model_copy(
            update={"risks": [*plan.risks, *(shorten(each, 2_000) for each in state.inquiry.unknowns)]}
        )
    state.drafts.append(Draft(version=version, plan=plan))
    run.log(f"Plan v{version} has {counted(len(plan.tasks), 'task')}: {plan.summary}")
    return state.drafts[-1]
