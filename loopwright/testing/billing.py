"""The provider's own bill, kept apart from the engine's so that each can check the other."""

from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import genai_prices

from loopwright.domain.agents.models import Usage
from loopwright.testing.prompt_cache import CacheUse
from loopwright.testing.rules import Prompt
from loopwright.testing.script import Say
from loopwright.testing.seen import Api, Block
from loopwright.testing.wire import THOUGHT

TOKENS_PER_RESULT = 500
PRICE_LISTS = {"normal": None, "flex": {"service_tier": "flex"}, "batch": {"processing": "batch"}}


class Bill(NamedTuple):
    model: str
    usage: Usage
    usd: float


def bill_for(prompt: Prompt, say: Say, cache: CacheUse) -> Bill:
    seen = prompt.seen
    output = Block("text", THOUGHT + say.text + "".join(call.text for call in say.calls)).tokens
    output += say.thinking_tokens
    # The model reads its context again after each search, with all the results so far.
    results = (len(search.urls) * TOKENS_PER_RESULT for search in say.searches)
    usage = Usage(
        input=sum(accumulate(results, initial=sum(block.tokens for block in seen.blocks))),
        cache_read=cache.read,
        cache_write=cache.written,
        cache_write_long=cache.written_long,
        output=output if prompt.setup.max_output is None else min(output, prompt.setup.max_output),
        searches=sum(not search.failed for search in say.searches),
        service=seen.service,
    )
    return Bill(seen.model, usage, list_price(seen.api, seen.model, usage))


def list_price(api: Api, model: str, usage: Usage) -> float:
    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_long,
        output_tokens=usage.output,
        web_searches=usage.searches,
    )
    vendor, price_list = "anthropic" if api == "anthropic" else "openai", PRICE_LISTS[usage.service]
    with suppress(LookupError):
        return float(
            genai_prices.calc_price(tokens, model, provider_id=vendor, price_context=price_list).total_price
        )
    return 0.0


def has_flex_tier(model: str) -> bool:
    normal, flex = Usage(input=1), Usage(input=1, service="flex")
    return list_price("responses", model, flex) < list_price("responses", model, normal)
