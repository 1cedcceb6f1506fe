"""The wording of the gates that come before a mission's work."""

from collections.abc import Iterator, Sequence

from loopwright.domain.agents.models import TIERS, Role
from loopwright.domain.core.job import Criterion
from loopwright.domain.gates.gate import Gate
from loopwright.domain.mission import routing
from loopwright.domain.mission.plan import Plan, in_order
from loopwright.domain.mission.state import Draft, MissionRoute, MissionState
from loopwright.domain.mission.tasks import light_criteria
from loopwright.domain.text.strings import counted, shorten

TIERED = "tiered"


def suitability(run: MissionState, draft: Draft) -> Gate:
    plan = draft.plan
    return _gate(
        {route: _route(run, plan, route) for route in routing.routes(run, plan)},
        draft,
        kind="suitability",
        question="A full loop may not suit this goal. Which route?",
        facts=[
            *routing.failed_tests(run, plan),
            *filter(None, [plan.suitability.reason]),
            plan.summary,
            _basis(run),
        ],
    )


def _route(run: MissionState, plan: Plan, route: MissionRoute) -> str:
    cost = f"About {routing.route_cost(run, plan, route)}"
    if route == "full":
        first = "Research, then " if plan.questions or plan.web_questions else ""
        return f"{first}{counted(len(plan.tasks), 'task')}, independently verified and reviewed. {cost}"
    maker = f"One maker, {run.roster[routing.light_maker(plan, route)]}"
    if route == "advisor":
        maker += f", which consults {run.roster['advisor']}"
        cost += "" if routing.rates_of(run, "advisor") else ", plus the advisor, whose price is not known"
    return f"{maker}. {_light_proof(run, plan)}. {cost}"


def _light_proof(run: MissionState, plan: Plan) -> str:
    sources: dict[str, Sequence[Criterion]] = {
        "of yours": run.job.criteria,
        "from the plan": light_criteria(plan),
    }
    counts = {whose: sum(bool(each.check) for each in criteria) for whose, criteria in sources.items()}
    checks = " and ".join(f"{counted(count, 'check')} {whose}" for whose, count in counts.items() if count)
    if routing.is_always_verified(plan):
        reopens = "verifier reopens the result on a desktop of its own"
        return f"It must pass {checks}, and a {reopens}" if checks else f"A {reopens}"
    if checks:
        return f"It must pass {checks}, but no verifier looks"
    return "There is no check to run and no verifier looks, so nothing proves the work"


def research(run: MissionState, draft: Draft) -> Gate:
    plan = draft.plan
    offers: dict[Role, str] = {
        "researcher": "Balanced",
        "commander": "The strongest, for questions that take judgement",
        "routine": "The cheapest, for plain look-ups",
    }
    priced = {role: f"{why}. About {routing.research_cost(run, plan, role)}" for role, why in offers.items()}
    asked = [f"In the repository: {each}" for each in plan.questions]
    asked += [f"On the web: {each}" for each in plan.web_questions]
    return _gate(
        _by_model(run, priced),
        draft,
        kind="research",
        question=f"Plan v0 has {counted(len(asked), 'open question')}. Research with which model?",
        facts=[plan.summary, *asked, _basis(run)],
    )


def execute(run: MissionState, draft: Draft) -> Gate:
    plan = draft.plan
    singles: dict[Role, str] = {"deep": "the strong maker", "routine": "the economical maker"}
    offers = {
        role: f"Carry it out with every task on {who}. About {routing.tasks_cost(run, plan, role)}"
        for role, who in singles.items()
    }
    meanings = _by_model(run, offers)
    if len({run.roster[tier] for tier in TIERS}) > 1:
        makers = "; ".join(dict.fromkeys(f"{task.role}: {run.roster[task.role]}" for task in plan.tasks))
        as_planned = (
            f"Carry it out with the makers it names ({makers}). About {routing.tasks_cost(run, plan)}"
        )
        meanings = {TIERED: as_planned} | meanings
    return _gate(
        meanings,
        draft,
        kind="execute",
        question=f"The plan has {counted(len(plan.tasks), 'task')}. Carry it out?",
        facts=[
            plan.summary,
            *(f"Revised: {revision}" for revision in plan.revisions),
            *dict.fromkeys(_tasks(draft)),  # criteria may share a check
            *(f"Risk: {risk}" for risk in plan.risks),
            _basis(run),
        ],
    )


def _gate(meanings: dict[str, str], draft: Draft, **fields: object) -> Gate:
    first = next(iter(meanings))
    meanings[first] = f"Recommended. {meanings[first]}"
    return Gate.offering(meanings, subject=draft.subject, **fields)


def _by_model(run: MissionState, offers: dict[Role, str]) -> dict[str, str]:
    """Where two roles have one model, the first one's words stand."""
    meanings: dict[str, str] = {}
    for role, meaning in offers.items():
        meanings.setdefault(run.roster[role], meaning)
    return meanings


def _basis(run: MissionState) -> str:
    left = f"${max(run.budget.usd - run.budget.usd_spent, 0):,.2f} of the budget is left"
    if seen := run.forecast and run.forecast.tasks_seen:
        return f"The costs are estimated from {counted(seen, 'earlier task')} of this installation. {left}."
    return f"The costs are a wide guess, since this installation has finished no task yet. {left}."


def _tasks(draft: Draft) -> Iterator[str]:
    for task in in_order(draft.plan.tasks):
        yield f"Task {task.id} ({task.role}{', read-only' * task.read_only}): {shorten(task.goal, 300)}"
        for criterion in task.criteria:
            if result := (draft.baseline or {}).get(criterion.id):
                today = f"{'passes' if result.passed else 'fails'} today ({shorten(result.summary, 200)})"
                yield f"Task {task.id} is checked by `{criterion.check}`, which {today}"
        for label, items in (
            ("may rewrite these tests", task.changes_tests),
            ("may delete", task.deletes),
            ("expects to ask for", task.permissions),
        ):
            if items:
                yield f"Task {task.id} {label}: {', '.join(items)}"
