"""What one fixed mission costs, billed by the scripted provider with list prices and cache rules."""

from typing import NamedTuple
from uuid import uuid4

from activities.models.roster import PRESETS
from benchmarks.contenders import Peer, engine, new_folder
from benchmarks.mission import GOAL, Mission
from benchmarks.results import OURS, Options, Row, Target, ours
from tests.support.repos import repository
from tests.support.stack import Stack

PEERS = ("langgraph", "pydantic-ai")
ROLES = ("commander", "researcher", "maker", "verifier")
HALF = [Target("≤", 0.5, peer) for peer in PEERS]


class Total(NamedTuple):
    usd: float
    input_tokens: int

    @classmethod
    def of(cls, stack: Stack) -> "Total":
        bills = stack.provider.bills
        assert all(bill.usd for bill in bills), "a model has no price"
        return cls(stack.provider.billed_usd, sum(bill.usage.input for bill in bills))


def loopwright_bill(stack: Stack, mission: Mission, **models: str) -> Total:
    stack.provider.open_new_account()
    stack.provider.script = mission.for_loopwright
    repo = repository(new_folder(stack), mission.files)
    run = stack.begin("Mission", {"goal": GOAL, "repo": str(repo), "unattended": True, "models": models})
    run.accepted()
    turns = sum(bool(mission.talk_of(seen)) for seen in stack.provider.requests)
    assert turns == mission.turns, f"Loopwright made {turns} turns of {mission.turns}"
    return Total.of(stack)


def peer_bill(stack: Stack, mission: Mission, peer: Peer, patience: float) -> Total:
    stack.provider.open_new_account()
    stack.provider.script = mission.for_peers
    with peer:
        conversations = {uuid4().hex: prompts for prompts in mission.prompts.values()}
        peer.converse(repository(new_folder(stack), mission.files), conversations, patience)
    turns = len(stack.provider.requests)
    assert turns == mission.turns, f"{peer.name} made {turns} turns of {mission.turns}"
    return Total.of(stack)


def vendor_rows(options: Options, vendor: str, other_key: str) -> list[Row]:
    mission, strong = Mission(), PRESETS[vendor,]["commander"]
    model = strong.partition("@")[0]
    with engine(**{other_key: ""}) as stack:

        def peers(caching: bool) -> dict[str, Total]:
            tools, names = (
                ["read_file", "write_file", "run"],
                [name for name in PEERS if name in options.only],
            )
            started = (Peer(name, stack, model, tools, caching) for name in names)
            return {peer.name: peer_bill(stack, mission, peer, options.patience) for peer in started}

        preset, unrouted = {}, {}
        if OURS in options.only:
            preset[OURS] = loopwright_bill(stack, mission)
            unrouted[OURS] = loopwright_bill(stack, mission, **dict.fromkeys(ROLES, strong))
        defaults = peers(caching=False)
        # OpenAI caches without being asked.
        cached = peers(caching=True) if vendor == "anthropic" else {}

    def usd(bills: dict[str, Total]) -> dict[str, list[float]]:
        return {name: [bill.usd] for name, bill in bills.items()}

    tokens = {name: [bill.input_tokens / 10**6] for name, bill in (preset | defaults).items()}
    rows = [
        Row(f"Dollars a mission: the {vendor} preset, and peers on {model}", usd(preset | defaults), HALF),
        Row("  Millions of input tokens", tokens),
        Row("  Dollars, all on that model with caching on", usd(unrouted | (cached or defaults))),
    ]
    if preset and cached:
        cheapest = min(bill.usd for bill in defaults.values())
        by_caching = 100 * (cheapest - unrouted[OURS].usd) / (cheapest - preset[OURS].usd)
        rows += [
            ours("  % of the saving from caching", [by_caching]),
            ours("  % from routing", [100 - by_caching]),
        ]
    return rows


def measure(options: Options) -> list[Row]:
    return vendor_rows(options, "anthropic", "OPENAI_API_KEY") + vendor_rows(
        options, "openai", "ANTHROPIC_API_KEY"
    )
