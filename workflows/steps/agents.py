"""Running an agent, a batch of turns at a time, and answering what it asks."""

from typing import TypeVar

from pydantic import BaseModel
from temporalio.exceptions import ActivityError, is_cancelled_exception

from loopwright.domain.agents.assignments import (
    Advice,
    AgentName,
    Asked,
    Assignment,
    Consultation,
    GaveUp,
    Response,
    Submitted,
)
from loopwright.domain.agents.briefings import AdvisorBriefing, Briefing, CommanderBriefing, MakerBriefing
from loopwright.domain.agents.models import Model, Role
from loopwright.domain.backlog.allowing import allows
from loopwright.domain.core.activity_types import AGENT_TURNS, AgentTurnsInput
from loopwright.domain.core.state import RunState
from loopwright.domain.gates import site_wording, wording
from loopwright.domain.gates.gate import Answer
from loopwright.domain.gates.permissions import (
    McpCall,
    PermissionRequest,
    Question,
    SignIn,
    SiteRead,
    SiteWrite,
)
from loopwright.domain.proof.state import tasks_of
from loopwright.domain.research.state import inquiry_of
from loopwright.domain.text.strings import listing
from workflows.runtime.run import Run
from workflows.steps.patience import is_patient, wait_for_the_cheaper_tier
from workflows.steps.preparing import confirm_models, set_up

Result = TypeVar("Result", bound=BaseModel)


async def run_agent_until_done(
    run: Run, agent: AgentName, role: Role, briefing: Briefing, result: type[Result]
) -> Result:
    """The run cannot go on without this result, so an agent that gives none is a matter for a person."""
    while isinstance(end := await run_agent(run, agent, role, briefing), GaveUp):
        model = run.state.roster[role]
        run.state.conversations.pop(f"{agent} {model}", None)
        await run.unblock(f"{agent.spoken}, {model}, gave no usable result: {end.reason}", model)
    return result.model_validate(end.result)


async def try_agent(run: Run, agent: AgentName, role: Role, briefing: Briefing) -> Submitted | GaveUp:
    """The run can do without this result, so not even a failed activity ends it."""
    try:
        end = await run_agent(run, agent, role, briefing)
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise
        run.state.assignments.pop(str(agent), None)
        end = GaveUp(reason=str(error.cause))
    if isinstance(end, GaveUp):
        run.log(f"{agent.spoken} gave no result: {end.reason}", "failure")
    return end


async def run_agent(run: Run, agent: AgentName, role: Role, briefing: Briefing) -> Submitted | GaveUp:
    state, key = run.state, str(agent)
    while True:
        await confirm_models(run, [role])
        assignment = state.assignments.get(key)
        # A run that was stopped in mid-verdict may since have made other work for its verifier.
        is_current = assignment and assignment.snapshot in (None, briefing.snapshot)
        if not assignment or not is_current or assignment.model != state.roster[role]:
            assignment = await _assign(run, agent, role, briefing)
        request = AgentTurnsInput(
            run=state.key,
            environment=state.environment,
            grants=state.grants,
            assignment=assignment,
            response=state.responses.get(key),
            is_patient=await is_patient(run),
        )
        name = Model.parse(assignment.model).label(agent.short)
        if not (turns := await run.try_activity(AGENT_TURNS, request, name)):
            continue
        state.responses.pop(key, None)
        state.waits_for.pop(key, None)
        state.caches.pop(key, None)
        if turns.cache:
            state.caches[key] = turns.cache
        state.words_heard = max(state.words_heard or 0, turns.words_heard)
        if isinstance(turns.end, Submitted | GaveUp):
            del state.assignments[key]
            return turns.end
        if isinstance(turns.end, Asked):
            state.responses[key] = await _respond(run, agent, turns.end)
        elif turns.end.wait:
            await wait_for_the_cheaper_tier(run, key, turns.end.wait)
            continue
        await run.save(documents=False)


async def _assign(run: Run, agent: AgentName, role: Role, briefing: Briefing) -> Assignment:
    """Makers and the commander go on in their conversation while their model stays. Others start afresh."""
    kept = await run.store_text(briefing.model_dump_json())
    state, model, fresh = run.state, run.state.roster[role], run.new_id()
    remembers = isinstance(briefing, MakerBriefing | CommanderBriefing)
    assignment = Assignment(
        id=fresh,
        agent=str(agent),
        conversation=state.conversations.setdefault(f"{agent} {model}", fresh) if remembers else fresh,
        model=model,
        briefing=kept,
        snapshot=briefing.snapshot,
        round=_round_of(state, agent),
    )
    state.assignments[assignment.agent] = assignment
    state.responses.pop(assignment.agent, None)
    await run.save(documents=False)  # so that a resumed run finds this journal
    return assignment


def _round_of(state: RunState, agent: AgentName) -> int | None:
    if progress := tasks_of(state).get(agent.task):
        return progress.latest.number
    if state.phase in ("research", "edit") and (inquiry := inquiry_of(state)):
        return inquiry.round
    return state.progress_summary.round if state.phase in ("make", "review") else None


async def _respond(run: Run, agent: AgentName, asked: Asked) -> Response:
    if isinstance(asked.request, Consultation):
        consultation = asked.request
        briefing = AdvisorBriefing(
            snapshot=consultation.snapshot, base=run.state.origin.snapshot, question=consultation.question
        )
        advice = await run_agent_until_done(run, AgentName("advisor"), "advisor", briefing, Advice)
        return Response(asked=asked, answer=Answer(gate="", approved=True, note=advice.advice))
    if isinstance(asked.request, Question):
        return Response(asked=asked, answer=await run.decide(wording.question(agent, asked.request)))
    if isinstance(asked.request, SiteWrite | SiteRead | SignIn):
        return Response(asked=asked, answer=await _ask_about_a_site(run, agent, asked.request))
    if isinstance(asked.request, McpCall):
        answer = await run.ask(wording.mcp_call(agent, call := asked.request))
        if answer.approved:
            run.state.grants.note_outside(agent.task, f"the tool `{call.tool}` of {call.server}")
        return Response(asked=asked, answer=answer)
    if (backlog := run.state.backlog) and allows(backlog.allow, wanted := asked.request.permission):
        run.log(f"The backlog allows this ahead: {wanted.command or listing(wanted.paths)}", "person")
        with run.in_one_history():
            trouble = await _grant(run, agent, asked.request)
        return Response(asked=asked, answer=Answer(gate="", approved=True), trouble=trouble)
    answer = await run.ask(wording.permission(agent, asked.request))
    with run.acting_on(answer):
        trouble = await _grant(run, agent, asked.request) if answer.approved else ""
    run.state.record_refusal(answer, trouble)
    return Response(asked=asked, answer=answer, trouble=trouble)


async def _ask_about_a_site(run: Run, agent: AgentName, request: SiteWrite | SiteRead | SignIn) -> Answer:
    match request:
        case SignIn():
            answer = await run.ask_to_go_on(site_wording.sign_in(agent, request))
            run.state.grants.signed_out += [request.site] * (answer.choice == "skip")
        case SiteRead():
            answer = await run.ask(site_wording.site_read(agent, request))
            run.state.grants.reads[request.reading.key] = answer.approved
        case SiteWrite():
            answer = await run.ask(wording.site_write(agent, request))
            if request.reading and answer.choice == "reads":
                run.state.grants.reads[request.reading.key] = True
            elif answer.approved:
                run.state.grants.note_outside(agent.task, request.line)
    return answer


async def _grant(run: Run, agent: AgentName, request: PermissionRequest) -> str:
    """Returns why it could not be done, if so."""
    grants, permission = run.state.grants, request.permission
    match permission.action:
        case "dependency" if permission.command:
            await run.save()
            async with run.installing:  # each install goes on top of the one before
                return await set_up(run, run.state.origin, request)
        case "tests" if request.snapshot:
            grants.tests |= dict.fromkeys(permission.paths, request.snapshot)
        case "files":
            grants.files += permission.paths
        case "command":
            grants.secrets += permission.secrets
            if permission.network or permission.services:
                grants.note_outside(agent.task, f"the command `{permission.command}`")
    return ""
