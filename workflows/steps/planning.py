"""Before a mission's work: observing, planning, researching, and the person's say at each step."""

from loopwright.domain.agents.assignments import AgentName, Submitted
from loopwright.domain.agents.briefings import CommanderBriefing, SharpenerBriefing
from loopwright.domain.agents.models import MAKERS
from loopwright.domain.core.activity_types import FIND_TOOLS, FORECAST, FindToolsInput, ForecastInput
from loopwright.domain.core.job import MissionJob
from loopwright.domain.gates import mission_wording
from loopwright.domain.gates.gate import Gate
from loopwright.domain.mission import routing
from loopwright.domain.mission.plan import Plan, Sharpened, whole_task
from loopwright.domain.mission.state import Draft, MissionRoute, MissionState
from loopwright.domain.proof.rounds import Progress
from loopwright.domain.research.inquiry import Inquiry, Subject
from loopwright.domain.text.strings import counted, shorten
from workflows.runtime.parallel import together
from workflows.runtime.run import Run
from workflows.steps.agents import run_agent_until_done, try_agent
from workflows.steps.caches import keeping_cached
from workflows.steps.checking import run_checks
from workflows.steps.preparing import confirm_models
from workflows.steps.researching import research_in_rounds


async def observe(run: Run[MissionState]) -> None:
    """The person's checks run first: one that cannot run stops the mission before anything is spent."""
    state = run.state
    if state.first_results is None:
        untouched = Progress.start(whole_task(), state.job.criteria, state.origin.snapshot)
        state.first_results = await run_checks(run, untouched, None)
    if state.forecast is None:
        state.forecast = await run.local_activity(FORECAST, ForecastInput(models=list(state.roster.values())))


async def choose_route(run: Run[MissionState]) -> MissionRoute:
    """The commander judges suitability as it drafts plan v0, so that the repository is read once."""
    state = run.state
    while not state.route:
        draft = await _draft(run)
        if not routing.failed_tests(state, draft.plan) and not state.is_asking("suitability"):
            state.route = "full"
        elif choice := await _put(run, draft, mission_wording.suitability(state, draft)):
            state.route = next(route for route in routing.routes(state, draft.plan) if route == choice)
    return state.route


async def agree(run: Run[MissionState]) -> Plan:
    """Drafts until the person approves a plan to carry out. One with open questions is researched first."""
    state = run.state
    while not ((last := state.drafts[-1]).approved and last.version):
        if last.approved:
            await _research(run, last.plan)
        draft = await _draft(run)
        if draft.version:
            await _try_out(run, draft)
        gate_for = mission_wording.execute if draft.version else mission_wording.research
        if choice := await _put(run, draft, gate_for(state, draft)):
            if choice != mission_wording.TIERED:
                state.roster |= dict.fromkeys(MAKERS if draft.version else ["researcher"], choice)
            draft.approved = True
    return last.plan


async def _research(run: Run[MissionState], plan: Plan) -> None:
    state = run.state
    subjects = [Subject(question=each, web=False) for each in plan.questions]
    subjects += [Subject(question=each, web=True) for each in plan.web_questions]
    state.inquiry = state.inquiry or Inquiry.of(subjects, "Each question is answered well enough to plan on.")

    async def sharpen() -> None:
        if state.sharpened is None:
            briefing = SharpenerBriefing(snapshot=state.origin.snapshot, plan=plan, tools=state.tools)
            end = await try_agent(run, AgentName("criteria writer"), "researcher", briefing)
            state.sharpened = (
                Sharpened(**end.result) if isinstance(end, Submitted) else Sharpened(criteria={})
            )

    async with keeping_cached(run, AgentName("commander")):
        await together([research_in_rounds(run, state.inquiry, may_leave_gaps=True), sharpen()])


async def _put(run: Run[MissionState], draft: Draft, gate: Gate) -> str | None:
    """Puts the draft to the person at this gate. Returns the choice, or None if it was sent back."""
    state = run.state
    if isinstance(state.job, MissionJob) and state.job.unattended:
        draft.plan = draft.plan.without_permissions()
        run.log(f"Unattended, so {gate.choices[0]} is taken at the {gate.kind} gate.")
        return gate.choices[0]
    state.phase = gate.kind
    answer = await run.decide(gate)
    if not answer.approved:
        draft.sent_back = answer.note
        return None
    return answer.choice


async def _draft(run: Run[MissionState]) -> Draft:
    """The draft that awaits an answer, written now if there is none."""
    state, snapshot = run.state, run.state.origin.snapshot
    last = state.drafts[-1] if state.drafts else None
    if last and not (last.approved or last.sent_back):
        return last
    await run.enter("plan", f"The commander is {'revising' if last else 'writing'} the plan.")
    if state.tools is None:
        request = FindToolsInput(run=state.key, environment=state.environment, snapshot=snapshot)
        state.tools = await run.activity(FIND_TOOLS, request, "Find the project's tools")
    briefing = CommanderBriefing(
        version=1 if state.inquiry else 0,
        snapshot=snapshot,
        baseline=state.first_results or {},
        tools=state.tools,
        previous=last.plan if last else None,
        inquiry=state.inquiry,
        sharpened=state.sharpened,
        is_sent_back=bool(last and last.sent_back),
    )
    plan = await run_agent_until_done(run, AgentName("commander"), "commander", briefing, Plan)
    unknowns = [shorten(each, 2_000) for each in state.inquiry.unknowns] if state.inquiry else []
    plan = plan.model_copy(update={"risks": list(dict.fromkeys(plan.risks + unknowns))})
    version = 0 if plan.questions or plan.web_questions else 1
    state.drafts.append(Draft(version=version, plan=plan))
    run.log(f"Plan v{version} has {counted(len(plan.tasks), 'task')}: {plan.summary}")
    await run.save(documents=False)  # the route and the gates go by what is left after the commander's calls
    return state.drafts[-1]


async def _try_out(run: Run[MissionState], draft: Draft) -> None:
    """The person approves a plan whose makers are known to answer, and whose checks have been run."""
    await confirm_models(run, [task.role for task in draft.plan.tasks])
    if draft.baseline is None:
        trial = Progress.start(whole_task(), draft.plan.criteria, run.state.origin.snapshot)
        draft.baseline = await run_checks(run, trial, None)
