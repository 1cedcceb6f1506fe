"""What `patient = true` would save on a job's models."""

from activities.models.endpoint import Providers
from activities.models.roster import roster_for
from activities.models.types import Unavailable
from console.client.jobs import JobRequest
from loopwright.domain.agents.models import Model
from loopwright.domain.core.errors import BadInput
from loopwright.domain.core.job import MissionJob
from loopwright.settings import Settings

TIERS = {"batch": "in a batch", "flex": "at the flex tier"}
NO_SAVING = "None of its models has a cheaper tier, so patience changes nothing."


def advice_at_the_start(settings: Settings, order: JobRequest) -> str | None:
    """Of the jobs that start now, only a backlog is offered patience."""
    return advice_on_patience(settings, order) if order.kind == "backlog" or order.job.patient else None


def advice_on_patience(settings: Settings, order: JobRequest) -> str | None:
    """The offer to a job that is not patient, or the warning that a patient one gains nothing."""
    if (savings := _savings(settings, order)) is None:
        return None
    if order.job.patient:
        return None if savings else NO_SAVING
    offer = "If it can take hours longer, `patient = true` lowers the price of a million tokens in and out:"
    return "\n  ".join([offer, *savings]) if savings else None


def usual_savings(settings: Settings) -> list[str] | None:
    """For a job that names no models of its own."""
    return _savings(settings, JobRequest("mission", MissionJob(goal="Any")))


def _savings(settings: Settings, order: JobRequest) -> list[str] | None:
    """None if only a worker elsewhere knows the models and their prices."""
    try:
        return _priced(settings, order)
    except (BadInput, Unavailable):
        return None


def _priced(settings: Settings, order: JobRequest) -> list[str]:
    from activities.models.pricing import Prices, cheaper_service  # slow to import

    providers, lines = Providers(settings), []
    roster = roster_for(settings, order.kind, order.job)
    for model in dict.fromkeys(Model.parse(name)._replace(effort=None) for name in roster.values()):
        provider = providers[model.provider]
        prices = Prices.find(settings, provider, model)
        if (service := cheaper_service(provider, model, prices)) in TIERS:
            slow, usual = (
                "${:g} and ${:g}".format(*rates) for rates in (prices.rates(service), prices.rates())
            )
            lines.append(f"{model.name}: {slow} {TIERS[service]}, instead of {usual}")
    return lines
