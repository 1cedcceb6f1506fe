"""The activities through which workflows run agents."""

import random
from datetime import timedelta

from activities.agent.conversation import Conversation
from activities.agent.loop import Agent
from activities.agent.refreshing import cache_worth_keeping
from activities.agent.role import role_for
from activities.agent.transcript import ProviderFailure
from activities.browser.session import Session
from activities.models.preflight import forget
from activities.models.types import ProviderError, Rejected, Transient
from activities.runtime.context import Resources
from activities.runtime.failures import Blocked, Expected, Held
from activities.runtime.registry import implements
from activities.tools.browsing import Browser
from activities.tools.tool import ToolContext
from loopwright.domain.agents.assignments import Submitted, TurnsEnd, Yielded
from loopwright.domain.agents.cooldown import JITTER, backoff
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import AGENT_TURNS, AgentTurnsInput, AgentTurnsResult

MOST_OWN_FAILURES = 8


@implements(AGENT_TURNS)
async def agent_turns(resources: Resources, request: AgentTurnsInput) -> AgentTurnsResult:
    run, assignment = await resources.for_run(request.run), request.assignment
    model = Model.parse(assignment.model)
    # First, so that an older attempt is fenced out before its workspace is taken over.
    conversation = await Conversation.take_over(run, assignment)
    role = role_for(run, await run.load_text(assignment.briefing), model)
    async with (
        resources.sessions.lend(run.store, request, conversation) as sessions,
        role.workspace(request) as workspace,
    ):
        browser = sessions.of(Session, run, workspace) if Browser in role.tools else None
        context = ToolContext(
            run,
            workspace,
            role.briefing,
            request.grants,
            agent=assignment.agent,
            sessions=sessions,
            browser=browser,
        )
        agent = Agent(assignment.id, role, model, context, conversation, request.response, request.is_patient)
        try:
            end = await agent.take_turns()
        except ProviderError as error:
            end = await _recover(agent, error)
    if isinstance(end, Yielded):
        conversation.keep_for_the_next_activity()
    # A patient job waits for hours, and a batch may miss the cache in any case.
    chance = role.chance_of_more if isinstance(end, Submitted) and not request.is_patient else 0
    cache = cache_worth_keeping(conversation, assignment, chance)
    return AgentTurnsResult(end=end, words_heard=conversation.heard, cache=cache)


async def _recover(agent: Agent, error: ProviderError) -> TurnsEnd:
    """Rate limits and overloads never get here, and a probe tells an outage from this agent's own trouble."""
    run, conversation = agent.context.run, agent.conversation
    await conversation.meter.log_failure(error)
    if isinstance(error, Transient) or (isinstance(error, Rejected) and agent.role.is_expendable):
        try:
            was_up = await conversation.meter.probe(agent.model)
        except Held:
            return Yielded()
        except ProviderError as refusal:
            error = refusal
        else:
            if isinstance(error, Transient):
                await _try_again(agent, error, is_own_failure=was_up)
            if agent.role.is_expendable:  # its trouble need not stop the others
                return await agent.give_up(str(error))
    await forget(run, agent.model)
    advice = " It keeps failing, though the model answers other requests." * isinstance(error, Transient)
    raise Blocked(f"{error}{advice}", agent.model)


async def _try_again(agent: Agent, error: Transient, *, is_own_failure: bool) -> None:
    """Has Temporal retry the activity, unless this request has failed too often while the model was up."""
    conversation = agent.conversation
    if is_own_failure:
        await conversation.append(ProviderFailure(error=str(error)))
        if conversation.provider_failures % MOST_OWN_FAILURES == 0:
            return
    longest_wait = agent.context.run.settings.outages.longest_wait_seconds
    wait = backoff(conversation.provider_failures % MOST_OWN_FAILURES + 2, longest_wait)
    wait = max(wait * (1 + JITTER * random.random()), min(error.retry_after or 0, longest_wait))
    raise Expected(str(error), type="ProviderHiccup", next_retry_delay=timedelta(seconds=wait))
