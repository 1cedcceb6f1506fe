"""What one fixed mission costs, billed by the scripted provider with list prices and cache lifetimes."""

import re
from collections import Counter
from typing import NamedTuple
from uuid import uuid4

from activities.models.roster import PRESETS
from benchmarks.contenders import Peer, engine, new_folder
from benchmarks.mission import GOAL, Mission
from benchmarks.results import OURS, Options, Row, Target, ours
from benchmarks.timeline import SCALED_CACHE
from loopwright.domain.agents.models import Usage
from loopwright.testing import ScriptedProvider
from loopwright.testing.billing import list_price
from tests.support.repos import repository
from tests.support.stack import Stack, eventually

PEERS = ("langgraph", "pydantic-ai")
PEERS_TOOLS = ("read_file", "write_file", "run")
WITH_FLEX = "openai:gpt-6.1-sol"  # at the same prices as the preset's strongest model, which has no flex tier
ROLES = ("commander", "researcher", "maker", "verifier")
SHARE_OF_A_PEERS_BILL, WHEN_PATIENT, MOST_INPUT = {"anthropic": 0.5, "openai": 0.7}, 0.4, 1.05
BATCH_HIT_RATES = (0.98, 0.3)  # the ends of the range that Anthropic reports; OpenAI reports none
MISSION_SECONDS = 1200
BREAKPOINT = re.compile(rb'"cache_control": ?\{[^}]*\}')


class Total(NamedTuple):
    usd: float
    input_tokens: int
    setup_tokens: int  # of the input, in system prompts and schemas
    refreshed_tokens: int  # of the input, in requests that only renewed a cache
    floor_usd: float
    by_role: Counter[str]

    @classmethod
    def of(cls, stack: Stack, by_role: Counter[str] | None = None) -> "Total":
        provider = stack.provider
        bills = provider.bills
        assert all(bill.usd for bill in bills), "a model has no price"
        return cls(
            provider.billed_usd,
            sum(bill.usage.input for bill in bills),
            sum(seen.blocks[0].tokens for seen in provider.requests),
            sum(block.tokens for seen in provider.refreshes for block in seen.blocks),
            floor(provider),
            by_role or Counter(),
        )


def floor(provider: ScriptedProvider) -> float:
    """The bill if system prompts and schemas were free, and every prefix were written only once."""
    api, cached = provider.requests[0].api, set()
    usd = sum(list_price(api, bill.model, Usage(output=bill.usage.output)) for bill in provider.bills)
    for seen in provider.requests:
        prefix, read, written = hash((seen.model, seen.effort)), 0, 0
        for block in seen.blocks[1:]:
            if (prefix := hash((prefix, block.digest))) in cached:
                read += block.tokens
            else:
                written += block.tokens
            cached.add(prefix)
        usd += list_price(api, seen.model, Usage(input=read + written, cache_read=read, cache_write=written))
    return usd


def loopwright_bill(
    stack: Stack, mission: Mission, hit_rate: float = 1, *, in_time: bool = False, **fields: object
) -> Total:
    """Its waits need to pass `in_time` only if it may renew a cache during them."""
    provider = stack.provider
    provider.open_new_account()
    provider.script = mission.for_loopwright_in_time if in_time else mission.for_loopwright
    provider.clock = mission.clock(of_a_peer=False)
    provider.batches.hit_rate = hit_rate
    repo = repository(new_folder(stack), mission.files)
    run = stack.begin("Mission", {"goal": GOAL, "repo": str(repo), "unattended": True, **fields})
    eventually(lambda: (status := run.status).gates or status.outcome, MISSION_SECONDS, "the mission")
    status = run.accepted()
    turns = sum(bool(mission.talk_of(seen)) for seen in provider.requests)
    assert turns == mission.turns, f"Loopwright made {turns} turns of {mission.turns}"
    assert abs(status.cost_usd - provider.billed_usd) < 1e-6, "the ledger is not the provider's bill"
    by_role = Counter[str]()
    for line in stack.json("costs", run.id):
        by_role[line["agent"].partition(" of ")[0].rstrip(" 0123456789")] += line["usd"]
    return Total.of(stack, by_role)


def cached_for_an_hour(request: bytes) -> bytes:
    """Five minutes would not last from one batch to the next."""
    return BREAKPOINT.sub(b'"cache_control":{"type":"ephemeral","ttl":"1h"}', request)


def peer_bill(stack: Stack, mission: Mission, peer: Peer, patience: float) -> Total:
    stack.provider.open_new_account()
    stack.provider.batches.hit_rate = BATCH_HIT_RATES[0]
    stack.provider.script = mission.for_peers
    stack.provider.clock = mission.clock(of_a_peer=True, is_all_batched=bool(stack.provider.relay_to_batches))
    with peer:
        conversations = {uuid4().hex: prompts for prompts in mission.prompts.values()}
        peer.converse(repository(new_folder(stack), mission.files), conversations, patience)
    turns = len(stack.provider.requests)
    assert turns == mission.turns, f"{peer.name} made {turns} turns of {mission.turns}"
    return Total.of(stack)


def vendor_rows(options: Options, vendor: str, other_key: str) -> list[Row]:
    mission, strong, is_anthropic = Mission(), PRESETS[vendor,]["commander"], vendor == "anthropic"
    model = strong.partition("@")[0]
    with engine(**{other_key: ""}, **SCALED_CACHE) as stack:

        def peers_on(model: str, **settings: bool) -> dict[str, Total]:
            started = (
                Peer(name, stack, model, PEERS_TOOLS, **settings) for name in PEERS if name in options.only
            )
            return {peer.name: peer_bill(stack, mission, peer, options.patience) for peer in started}

        peers = peers_on(model, caching=is_anthropic)  # OpenAI caches without being asked
        if is_anthropic:  # neither peer's loop can wait for a batch
            discount = "run through a relay that batches each call"
            stack.provider.relay_to_batches = cached_for_an_hour
            slow_peers = peers_on(model, caching=True)
            stack.provider.relay_to_batches = None
        else:
            discount = f"run at the flex tier, on {WITH_FLEX}"
            slow_peers = peers_on(WITH_FLEX, flex=True)
        discounted = {name: [each.usd] for name, each in slow_peers.items()}
        if OURS not in options.only:
            usd = {name: [each.usd] for name, each in peers.items()}
            return [Row(f"Dollars a mission on {model}", usd), Row(f"  The same, {discount}", discounted)]
        preset = loopwright_bill(stack, mission, in_time=is_anthropic)
        unrouted = loopwright_bill(stack, mission, in_time=is_anthropic, models=dict.fromkeys(ROLES, strong))
        # In this order, since the engine remembers how its batches fared.
        patient = {rate: loopwright_bill(stack, mission, rate, patient=True) for rate in BATCH_HIT_RATES}

    def compared(measure: str, total: Total, bound: float | None, figure: str = "usd") -> Row:
        samples = {name: [getattr(each, figure)] for name, each in ({OURS: total} | peers).items()}
        return Row(measure, samples, [Target("≤", bound, peer) for peer in PEERS if bound])

    return [
        compared(
            f"Dollars a mission: the {vendor} preset, caching peers on {model}",
            preset,
            SHARE_OF_A_PEERS_BILL[vendor],
        ),
        *(ours(f"    of which {name}", [usd]) for name, usd in preset.by_role.most_common()),
        ours("  Dollars, if prompts and schemas were free and no cache expired", [preset.floor_usd]),
        compared("  Input tokens", preset, MOST_INPUT, "input_tokens"),
        ours("    of which system prompts and schemas", [preset.setup_tokens]),
        ours("    of which renewing caches", [preset.refreshed_tokens]),
        compared("  Dollars, with every role on that model", unrouted, None),
        *(
            compared(
                f"  Dollars when patient, with {rate:.0%} of batches reaching the cache", total, WHEN_PATIENT
            )
            for rate, total in patient.items()
        ),
        Row(
            f"  Dollars when patient, the peers {discount}",
            {OURS: [patient[BATCH_HIT_RATES[0]].usd]} | discounted,
        ),
    ]


def measure(options: Options) -> list[Row]:
    return vendor_rows(options, "anthropic", "OPENAI_API_KEY") + vendor_rows(
        options, "openai", "ANTHROPIC_API_KEY"
    )
