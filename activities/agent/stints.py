"""The activities through which workflows run agents."""

from contextlib import aclosing, nullcontext

from activities.agent.conversation import Conversation
from activities.agent.loop import Agent
from activities.agent.roles import role_for, workspace_for
from activities.agent.transcript import Hiccup
from activities.browser.session import Session
from activities.failures import MOST_PROVIDER_FAILURES, Blocked, wait_or_ask
from activities.meter import Held
from activities.models.types import ProviderError, Transient
from activities.preflight import PROBE_TOKENS, forget, probe
from activities.registry import implements
from activities.site import Resources
from activities.tools.browsing import Browser
from activities.tools.tool import Bench
from loopwright.domain.agents import StintEnd, Yielded
from loopwright.domain.briefings import BRIEFING
from loopwright.domain.contracts import STINT, Stint, Stinted
from loopwright.domain.models import Model


@implements(STINT)
async def stint(resources: Resources, order: Stint) -> Stinted:
    site, assignment = await resources.site(order.run), order.assignment
    briefing = BRIEFING.validate_json(await site.load(assignment.briefing))
    model = Model.parse(assignment.model)
    talk = await Conversation.take_over(site, assignment)  # before the workspace, to stop a zombie first
    role = role_for(site, briefing, model)
    async with (
        workspace_for(site, briefing, order) as workspace,
        aclosing(Session(site, workspace)) if Browser in role.tools else nullcontext() as browser,
    ):
        bench = Bench(site, workspace, briefing, order.grants, browser=browser)
        agent = Agent(assignment.id, role, model, bench, talk, order.response)
        try:
            return Stinted(end=await agent.stint())
        except ProviderError as error:
            return Stinted(end=await _recover(agent, error))


async def _recover(agent: Agent, error: ProviderError) -> StintEnd:
    site, talk = agent.bench.site, agent.talk
    await site.log(f"The {talk.meter.agent}'s request failed. {error}", "retry")
    if isinstance(error, Transient):
        await talk.append(Hiccup(error=str(error)))
        failure = wait_or_ask(error, agent.model, (talk.hiccups - 1) % MOST_PROVIDER_FAILURES + 1)
    else:
        failure = Blocked(str(error), agent.model)
    if not isinstance(failure, Blocked):
        raise failure
    if agent.role.is_expendable:
        # If the model still answers, the trouble is this agent's alone, and need not stop the others.
        try:
            await talk.meter.complete(probe(agent.model), PROBE_TOKENS)
            return await agent.give_up(str(error))
        except Held:
            return Yielded()
        except ProviderError:
            pass
    await forget(site, agent.model)
    raise failure
