"""How long prompts are cached, who shares them, and what each tier costs."""

import asyncio
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import genai_prices
import pytest
from genai_prices.data import providers

from activities.models.batches import Found
from activities.models.pricing import PRICE_LISTS, Prices
from activities.models.types import Message, Request, Transient
from loopwright.domain.agents.cache_lifetime import needs_long_cache, refreshes_that_pay
from loopwright.domain.agents.models import Model, Usage
from loopwright.domain.agents.patience import HOPED_HIT_RATE, deadline, hit_rate_after, is_cheaper_in_a_batch
from loopwright.testing import Fault, Say
from tests.support.models import MODELS, READ, only

OPUS, TERRA = MODELS["anthropic"], MODELS["responses"]
LONG_TEXT = "word" * 4000


def request(model, text=LONG_TEXT, system="Work.", **fields):
    return Request(model, system, [READ], [Message(text=text)], 1000, "one", **fields)


@pytest.mark.parametrize(
    ("model", "cache", "lifetime"), [(OPUS, "short", 300), (OPUS, "long", 3600), (TERRA, "short", 1800)]
)
async def test_a_prompt_is_kept_for_its_lifetime_after_each_use(catalog, provider, model, cache, lifetime):
    times = iter([0, lifetime, 2 * lifetime, 3 * lifetime + 1])
    provider.clock = lambda _: next(times)
    replies = [await catalog.complete(request(model, cache=cache)) for _ in range(4)]
    assert [bool(reply.usage.cache_read) for reply in replies] == [False, True, True, False]
    assert bool(replies[0].usage.cache_write_long) == (cache == "long")
    assert [reply.usd for reply in replies] == pytest.approx([bill.usd for bill in provider.bills])
    size = replies[0].usage
    reserved = catalog.worst_case(model, size.input, size.output, is_long=cache == "long")
    assert reserved == pytest.approx(replies[0].usd)


async def test_asking_late_for_an_hour_keeps_nothing_that_was_written_for_minutes(catalog, provider):
    times = iter([0, 10, 1000])
    provider.clock = lambda _: next(times)
    replies = [await catalog.complete(request(OPUS, cache=cache)) for cache in ("short", "long", "long")]
    assert [bool(reply.usage.cache_read) for reply in replies] == [False, True, False]


@only("responses")
async def test_a_cache_entry_cannot_be_read_before_its_answer_begins(talk):
    talk.turns = [Message(text=LONG_TEXT)]

    def once_both_have_come(_):
        while len(talk.provider.requests) < 2:
            time.sleep(0.01)
        return Say("Hello.")

    talk.provider.script = once_both_have_come
    assert [reply.usage.cache_read for reply in await asyncio.gather(talk.send(), talk.send())] == [0, 0]


async def test_agents_that_start_together_write_their_shared_prompt_once(catalog, provider, monkeypatch):
    monkeypatch.setattr("activities.models.fan_out.LONGEST_WAIT_SECONDS", 60)
    provider.script = lambda _: time.sleep(0.1) or Say("Hello.")
    fan_out = (catalog.complete(request(OPUS, f"Question {n}?", system=LONG_TEXT)) for n in range(5))
    assert sum(reply.usage.cache_read > 4000 for reply in await asyncio.gather(*fan_out)) == 4


async def test_flex_is_priced_as_it_was_served(catalog, provider):
    without_flex = Model.parse("openai:gpt-6.2-sol")
    replies = [await catalog.complete(request(each, service="flex")) for each in (TERRA, without_flex)]
    assert [reply.usage.service for reply in replies] == ["flex", "normal"]
    assert [reply.usd for reply in replies] == pytest.approx([bill.usd for bill in provider.bills])
    assert replies[0].usd == pytest.approx(replies[1].usd / 4)  # half, for a model at half the price


def test_a_cheaper_tier_or_a_longer_cache_is_used_only_where_its_price_is_known(catalog, configure):
    models = OPUS, TERRA, Model.parse("openai:gpt-6.2-sol"), MODELS["chat"]
    assert [catalog.cheaper_service(each) for each in models] == ["batch", "flex", "batch", "normal"]
    assert [catalog.can_refresh_cache(each) for each in models] == [True, False, False, False]
    assert [catalog.has_long_cache(each) for each in models] == [True, False, False, False]
    configure('[prices."anthropic:claude-opus-5-6"]\ninput = 1\noutput = 3')
    assert (catalog.cheaper_service(OPUS), catalog.has_long_cache(OPUS)) == ("normal", False)
    configure("cache_write_1h = 2")
    assert catalog.cost(OPUS, Usage(input=10**6, cache_write=10**6, cache_write_long=10**6)) == 2


def test_every_listed_price_adds_up_as_the_library_adds_it():
    models = (each for provider in providers for each in provider.models)
    now = datetime.now(UTC)
    for listing in {repr(each.prices): each for each in models if each.get_prices(now).input_mtok}.values():
        for service, size in (("normal", 9000), ("batch", 900_000), ("flex", 272_001)):
            usage = Usage(input=size, cache_read=4000, cache_write=3000, cache_write_long=1000, output=500)
            tokens = genai_prices.Usage(
                input_tokens=size,
                cache_read_tokens=4000,
                cache_write_tokens=3000,
                cache_write_1h_tokens=1000,
                output_tokens=500,
            )
            theirs = listing.get_prices(datetime.now(UTC), PRICE_LISTS[service]).calc_price(tokens)
            ours = Prices(listing).cost(usage.model_copy(update={"service": service}))
            assert ours == pytest.approx(float(theirs["total_price"])), (listing.id, service)


@pytest.mark.parametrize(
    ("wait", "is_long"), [(0, False), (200, False), (280, True), (3000, True), (4000, False)]
)
def test_the_hour_is_bought_only_for_a_wait_that_it_bridges(wait, is_long):
    assert needs_long_cache(300, 5, wait) == is_long


def test_a_cache_is_refreshed_for_as_long_as_that_is_likely_to_pay(catalog):
    pay = partial(refreshes_that_pay, partial(catalog.cost, OPUS))
    last = Usage(input=150_000, cache_read=149_000, cache_write=1_000)  # $0.03 to read, and $0.75 to write
    assert [pay(last, chance) for chance in (1, 0.25, 0.01)] == [24, 6, 0]
    assert pay(Usage(input=400), 1) == 0, "it was too short to be cached"
    assert pay(Usage(input=20_000, cache_write=2_000), 1) == 0, "only its system prompt was cached"


async def test_a_refresh_whose_answer_is_lost_may_have_been_billed(catalog, provider):
    provider.trouble = lambda _: Fault.hang_up()
    with pytest.raises(Transient) as lost:
        await catalog.complete(replace(request(OPUS), max_output=0))
    assert lost.value.maybe_billed


@pytest.mark.parametrize("model", [OPUS, Model.parse("openai:gpt-6.2-sol@high")])
async def test_a_batch_is_found_by_its_name_is_billed_only_for_a_reply_and_leaves_no_file(
    catalog, provider, model
):
    api, sent_at = catalog.batches(model), time.time()
    provider.script = lambda seen: Fault.status(500) if seen.messages == ["failed"] else Say("Hello.")
    provider.batches.are_stalled = True
    names = "answered", "failed", "expired", "cancelled"
    sent = {name: await api.send(name, request(model, name)) for name in names}
    await api.clear_up(sent["answered"])
    assert await api.outcome("answered", sent["answered"]) == "pending"
    await api.cancel(sent["cancelled"])
    provider.batches.made[sent["expired"]].end(lambda _: {"type": "expired"})
    provider.batches.are_stalled = False

    assert [await api.find(name, sent_at) for name in ("answered", "other")] == [
        Found(sent["answered"]),
        "unbilled",
    ]
    reply, *others = [await api.outcome(name, batch) for name, batch in sent.items()]
    assert (reply.text, others) == ("Hello.", ["unbilled"] * 3)
    assert catalog.cost(model, reply.usage) == pytest.approx(provider.billed_usd)
    for batch in sent.values():
        await api.clear_up(batch)
    provider.batches.on_making = lambda _: Fault.status(429)
    with pytest.raises(Transient):
        await api.send("refused", request(model))
    assert provider.openai_batches.files == {}


def test_batches_that_miss_the_cache_keep_only_short_conversations(catalog):
    is_cheaper = partial(is_cheaper_in_a_batch, partial(catalog.cost, OPUS), new=1500, output=300)
    let_down = hit_rate_after(HOPED_HIT_RATE, expected=3000, read=0)
    assert is_cheaper(earlier=20_000, hit_rate=let_down), "one miss is to be expected"
    for _ in range(5):
        let_down = hit_rate_after(let_down, expected=3000, read=0)
    assert is_cheaper(earlier=150_000, hit_rate=HOPED_HIT_RATE)
    assert is_cheaper(earlier=0, hit_rate=let_down) and not is_cheaper(earlier=10_000, hit_rate=let_down)


def test_patience_ends_halfway_to_the_next_scheduled_run():
    now, hour = datetime(2027, 1, 1, tzinfo=UTC), timedelta(hours=1)
    ends = [deadline(now, 12, following) for following in (None, now + 168 * hour, now + 4 * hour)]
    assert ends == [now + 12 * hour, now + 12 * hour, now + 2 * hour]
