"""What tokens cost: the operator's price, else the one that genai-prices lists."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import genai_prices
from genai_prices.types import ClauseEquals, ModelInfo, ModelPrice, TieredPrices

from activities.models.endpoint import VENDOR_URLS
from activities.models.types import Unavailable
from loopwright.clouds import CLOUDS
from loopwright.domain.agents.models import Model, Service, Usage
from loopwright.programs import PROGRAMS
from loopwright.settings import Price, Provider, Settings

USD_PER_SEARCH = Decimal("0.01")  # at both vendors, whatever the price of the model's tokens
TOKENS_PER_SEARCH = 20_000  # an allowance for results: neither vendor lets a request cap them
VERTEX_REGIONAL = Decimal("1.1")  # genai-prices lists only the global endpoint's prices
SLOWER_SERVICES: dict[str, tuple[Service, ...]] = {"anthropic": ("batch",), "responses": ("flex", "batch")}
PRICE_LISTS = {"normal": None, "flex": {"service_tier": "flex"}, "batch": {"processing": "batch"}}


class _Rates(NamedTuple):
    """USD per million tokens, for a request of one size."""

    input: Decimal
    cache_read: Decimal
    cache_write: Decimal
    cache_write_long: Decimal
    output: Decimal
    request: Decimal  # USD for the request itself, which few sellers charge


@dataclass(frozen=True)
class Prices:
    listing: ModelInfo
    markup: Decimal = Decimal(1)

    @classmethod
    def find(cls, settings: Settings, provider: Provider, model: Model) -> "Prices":
        if price := settings.prices.get(model.without_effort):
            return cls(ModelInfo(model.name, ClauseEquals(model.name), prices=_as_listed(price)))
        for listing in listings(provider, model):
            if listing.get_prices(datetime.now(UTC)).input_mtok:  # some are listed with no price
                is_regional = provider.cloud == "vertex" and provider.region != "global"
                return cls(listing, VERTEX_REGIONAL) if is_regional else cls(listing)
        raise Unavailable(
            f'The price of {model.without_effort} is not known. Check the name, or add [prices."'
            f'{model.without_effort}"] to {settings.home / "settings.toml"}, with `input` and `output` '
            "in USD per million tokens (0 for a model that costs nothing)."
        )

    def cost(self, usage: Usage) -> float:
        return float(self._exact(usage))

    def worst_case(
        self, input_tokens: int, max_output: int, searches: int, *, is_long: bool, service: Service
    ) -> float:
        tokens = input_tokens + searches * TOKENS_PER_SEARCH
        rates = self._rates(service, tokens)
        dearest = max(rates.input, rates.cache_read, rates.cache_write, rates.cache_write_long * is_long)
        return float(self._total(rates, tokens * dearest + max_output * rates.output, searches))

    def rates(self, service: Service = "normal") -> tuple[float, float]:
        rates = self._rates(service, 0)
        return float(rates.input * self.markup), float(rates.output * self.markup)

    @property
    def has_long_cache(self) -> bool:
        return vars(self.listing.get_prices(datetime.now(UTC))).get("cache_write_1h_mtok") is not None

    def _exact(self, usage: Usage) -> Decimal:
        # A server whose counts do not add up must not make a paid reply unpriceable.
        written = max(usage.cache_write, usage.cache_write_long)
        sent = max(usage.input, usage.cache_read + written)
        rates = self._rates(usage.service, sent)
        millionths = (
            (sent - usage.cache_read - written) * rates.input
            + usage.cache_read * rates.cache_read
            + (written - usage.cache_write_long) * rates.cache_write
            + usage.cache_write_long * rates.cache_write_long
            + usage.output * rates.output
        )
        return self._total(rates, millionths, usage.searches)

    def _total(self, rates: _Rates, millionths: Decimal, searches: int) -> Decimal:
        return (millionths / 1_000_000 + rates.request) * self.markup + searches * USD_PER_SEARCH

    def _rates(self, service: Service, input_tokens: int) -> _Rates:
        """Read from the listing, since the library's own sum checks all of it again at every call."""
        listed = vars(self.listing.get_prices(datetime.now(UTC), PRICE_LISTS[service]))

        def rate(name: str, otherwise: Decimal = Decimal(0)) -> Decimal:
            price = listed.get(name)
            if isinstance(price, TieredPrices):
                return [price.base, *(tier.price for tier in price.tiers if input_tokens > tier.start)][-1]
            return otherwise if price is None else Decimal(price)

        plain = rate("input_mtok")
        written = rate("cache_write_mtok", plain)
        cached = rate("cache_read_mtok", plain), written, rate("cache_write_1h_mtok", written)
        return _Rates(plain, *cached, rate("output_mtok"), rate("requests_kcount") / 1000)


def cheaper_service(provider: Provider, model: Model, prices: Prices) -> Service:
    """The quickest tier of the vendor's own API at which the model has a lower price, if any."""
    if model.provider not in VENDOR_URLS or provider.cloud:
        return "normal"
    cheaper = (each for each in SLOWER_SERVICES.get(provider.api, ()) if prices.rates(each) < prices.rates())
    return next(cheaper, "normal")


def listings(provider: Provider, model: Model) -> list[ModelInfo]:
    """Found by the provider's cloud, address or name. A model's name does not say who charges for it."""
    if provider.is_program:
        return _listings(model.name, None, PROGRAMS[provider.api].vendor)
    if provider.cloud:
        return _listings(model.name, None, CLOUDS[provider.cloud].price_list)
    return _listings(model.name, provider.base_url, model.provider)


@cache
def _listings(model_name: str, url: str | None, seller: str) -> list[ModelInfo]:
    nothing, found = genai_prices.Usage(), []
    if url:
        with suppress(LookupError):
            found.append(genai_prices.calc_price(nothing, model_name, provider_api_url=url).model)
    with suppress(LookupError):
        found.append(genai_prices.calc_price(nothing, model_name, provider_id=seller).model)
    return found


def _as_listed(price: Price) -> ModelPrice:
    rates = price.model_dump(exclude_none=True)
    return ModelPrice(**{f"{kind}_mtok": Decimal(str(rate)) for kind, rate in rates.items()})
