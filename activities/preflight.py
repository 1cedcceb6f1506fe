"""Which models a job needs, and proof that each answers, before anything is read or planned."""

from contextlib import suppress

from temporalio import activity

from activities.failures import Blocked, wait_or_ask
from activities.meter import Held, Meter
from activities.models.roster import roster_for
from activities.models.types import ContextFull, Message, Request, Transient, Unavailable
from activities.registry import implements
from activities.site import Resources, Site
from activities.workspace.origin import require_inputs
from loopwright.domain.contracts import CAST, CONFIRM, Cast, Confirm, Confirmed
from loopwright.domain.models import Model
from loopwright.domain.state import Rates, RunState
from loopwright.settings import Settings
from loopwright.store import texts

REMEMBERED_SECONDS = 3600
PROBE_TOKENS = 200


@implements(CAST)
async def cast(resources: Resources, state: RunState) -> Cast:
    require_inputs(state.job)
    return Cast(
        roster=roster_for(Settings.load(resources.settings.home), state.kind, state.job),
        longest_history=resources.settings.temporal.longest_history,
    )


def probe(model: Model) -> Request:
    """The smallest real request, for what a models API cannot tell."""
    return Request(model, "Answer in one word.", [], [Message(text="Ready?")], 16, "preflight")


async def forget(site: Site, model: Model) -> None:
    with suppress(Unavailable):
        await site.store.write(texts.remember, site.catalog.identity(model), "")


@implements(CONFIRM)
async def confirm(resources: Resources, wanted: Confirm) -> Confirmed:
    catalog, store, model = resources.catalog, resources.store, Model.parse(wanted.model)
    if wanted.runs_commands:
        await resources.sandbox.backend()
    try:
        catalog.reload()
        price_in, price_out = catalog.rates(model)
        memo = catalog.identity(model)
        if not await store.read(texts.recall, memo, REMEMBERED_SECONDS):
            if not await catalog.look_up(model):
                site = await resources.site(wanted.run)
                meter = await Meter.take_over(site, f"{site.key}:{model}", "preflight")
                await meter.complete(probe(model), PROBE_TOKENS)
            await store.write(texts.remember, memo, "confirmed")
    except Held:
        return Confirmed(rates=None)
    except Transient as error:
        raise wait_or_ask(error, model, activity.info().attempt) from None
    except (Unavailable, ContextFull) as error:
        raise Blocked(str(error), model) from None
    return Confirmed(rates=Rates(input=price_in, output=price_out))
