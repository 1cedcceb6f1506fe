"""Every model that the settings can reach: its client, its price and its limits."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

from activities.models import computer_use
from activities.models.batches import AnthropicBatches, Batches
from activities.models.capacity import Capacity, ask_server, output_limit_in, was_read_in_part
from activities.models.chat import Chat
from activities.models.connection import Connection
from activities.models.endpoint import VENDOR_URLS, Endpoint, Providers
from activities.models.messages import Messages
from activities.models.openai_batches import OpenAIBatches
from activities.models.pricing import Prices, cheaper_service, listings
from activities.models.responses import Responses
from activities.models.types import Adapter, ContextFull, OverRateLimit, Rejected, Reply, Request, Unavailable
from activities.programs.claude_code import ClaudeCode
from activities.programs.codex import Codex
from activities.programs.program import Program
from loopwright.domain.agents.models import Model, Service, Usage
from loopwright.domain.core.errors import BadInput
from loopwright.programs import PROGRAMS
from loopwright.settings import Settings

ADAPTERS: dict[str, Callable[[Connection], Adapter]] = {
    "anthropic": Messages,
    "responses": Responses,
    "chat": Chat,
}
PROGRAM_ADAPTERS: dict[str, Callable[[Endpoint, Settings], Program]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
}
UNLISTED_CONTEXT_WINDOW = 32_768
WINDOW_PER_OUTPUT = 4  # a reply may take a quarter of the window
SMALLEST_USABLE_WINDOW = 16_384  # an agent's first request and a file or two
CAPACITY_REMEMBERED_SECONDS = 600


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._providers = settings, Providers(settings)
        self._prices: dict[Model, Prices] = {}
        self._earlier_prices: dict[Model, Prices] = {}
        self._capacities: defaultdict[str, Capacity] = defaultdict(Capacity)
        self._ask_again_at: dict[str, float] = {}
        self._rate_limits: dict[str, tuple[int, float]] = {}  # tokens, and until when that is believed
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # A changed key or address is a new endpoint. The old one stays open for its requests in flight.
        self._connections: dict[Endpoint, Connection] = {}
        self._programs: dict[Endpoint, Program] = {}

    def reload(self) -> None:
        """Read the settings and keys again. If they are not valid, the old ones stay in force."""
        try:
            settings = Settings.load(self._settings.home)
            providers = Providers(settings)
        except BadInput as error:
            raise Unavailable(str(error)) from None
        self._settings, self._providers = settings, providers
        self._earlier_prices |= self._prices
        self._prices = {}
        self._ask_again_at = {}

    async def complete(self, request: Request) -> Reply:
        model, may_read_in_part = request.model, self._may_read_in_part(request.model)
        deployment = self._providers[model.provider].deployments.get(model.name, model.name)
        sent_at = time.time()
        try:
            reply = await self._adapter(model).complete(
                replace(request, model=model._replace(name=deployment))
            )
        except Rejected as error:
            if request.service == "flex" and "service_tier" in error.reason:  # not for this account
                return await self.complete(replace(request, service="normal"))
            if not (limit := output_limit_in(error.reason, request.max_output)):
                raise
            reply = await self.complete(replace(request, max_output=limit))  # a rejected request is free
            lower = self._capacities[self._served_as(model)].output or limit  # if it was rejected again
            self._learn(model, Capacity(output=min(limit, lower)))
            return reply
        except OverRateLimit as error:
            return await self.complete(self._within_rate_limit(request, error))
        usd = reply.usage and self.cost(model, reply.usage)
        if reply.usage and may_read_in_part and was_read_in_part(request, reply):
            self._learn(model, Capacity(reply.usage.input, drops_excess=True))
            reply = reply.model_copy(update={"stop": "context_full", "text": "", "calls": []})
        return reply.model_copy(update={"usd": usd, "max_output": request.max_output, "sent_at": sent_at})

    def count_call(self, model: Model, outcome: str, seconds: float, reply: Reply | None) -> None:
        """For a worker that keeps metrics."""

    async def look_up(self, model: Model) -> bool:
        """True only if the models API confirms both the model and its effort."""
        if self._providers[model.provider].cloud:  # none says what this account may use
            return False
        await self.confirm_capacity(model)
        return await self._adapter(model).look_up(model)

    async def confirm_capacity(self, model: Model) -> None:
        """Learns what an added server says of its limits, and refuses one that would cut requests unseen."""
        name = self._served_as(model)
        async with self._asking[name]:
            if program := self._program(model):
                self._learn(model, await program.capacity(model))
            elif self._is_unknown_server(model) and time.monotonic() >= self._ask_again_at.get(name, 0):
                self._learn(model, await ask_server(self._connection(model), model.name))
                self._ask_again_at[name] = time.monotonic() + CAPACITY_REMEMBERED_SECONDS
        capacity = self._capacities[name]
        needed = self._providers[model.provider].context_window or SMALLEST_USABLE_WINDOW
        if capacity.drops_excess and capacity.context and capacity.context < needed:
            self._capacities[name], self._ask_again_at[name] = Capacity(), 0
            raise Unavailable(
                f"Its server reads only about {capacity.context:,} tokens of a request, and drops the rest "
                f"without saying so. Give it a context of at least {needed:,} tokens. For Ollama, set "
                "OLLAMA_CONTEXT_LENGTH and restart it. If the model can take no more, set context_window "
                f"under [providers.{model.provider}] to what it takes."
            )

    def cost(self, model: Model, usage: Usage) -> float:
        try:
            return self._prices_of(model).cost(usage)
        except Unavailable:
            if model not in self._earlier_prices:
                raise
            return self._earlier_prices[model].cost(usage)  # its price was removed while it answered

    def worst_case(
        self,
        model: Model,
        input_tokens: int,
        max_output: int,
        searches: int = 0,
        *,
        is_long: bool = False,
        service: Service = "normal",
    ) -> float:
        prices = self._prices_of(model)
        return prices.worst_case(input_tokens, max_output, searches, is_long=is_long, service=service)

    def cheaper_service(self, model: Model) -> Service:
        return cheaper_service(self._providers[model.provider], model, self._prices_of(model))

    def batches(self, model: Model) -> Batches:
        vendors = AnthropicBatches if self._providers[model.provider].api == "anthropic" else OpenAIBatches
        return vendors(self._connection(model), model)

    def can_refresh_cache(self, model: Model) -> bool:
        """Only Anthropic's own API is known to take a request for no output. OpenAI's cache lasts longer."""
        provider = self._providers[model.provider]
        return model.provider in VENDOR_URLS and provider.api == "anthropic" and not provider.cloud

    def cache_seconds(self, model: Model) -> float:
        return self._providers[model.provider].cache_seconds

    def has_long_cache(self, model: Model) -> bool:
        """OpenAI's has no published price, so it is not used."""
        return self._providers[model.provider].api == "anthropic" and self._prices_of(model).has_long_cache

    def can_search(self, model: Model) -> bool:
        """The vendors search, and some clouds if asked. A server that merely speaks their format does not."""
        provider = self._providers[model.provider]
        if provider.cloud:
            return provider.search
        return model.provider in VENDOR_URLS and provider.api != "chat"

    def has_computer_use(self, model: Model) -> bool:
        """Only at the vendors themselves. Clouds offer other versions, and programs only ordinary tools."""
        provider = self._providers[model.provider]
        names = computer_use.MODELS.get(provider.api)
        return bool(
            model.provider in VENDOR_URLS and not provider.cloud and names and names.match(model.name)
        )

    def takes_output_cap(self, model: Model) -> bool:
        facts = PROGRAMS.get(self._providers[model.provider].api)
        return not facts or facts.takes_output_cap

    def rates(self, model: Model) -> tuple[float, float]:
        """USD per million tokens, in and out."""
        return self._prices_of(model).rates()

    def context_window(self, model: Model) -> int:
        provider = self._providers[model.provider]
        listed = (listing.context_window for listing in listings(provider, model) if listing.context_window)
        told = self._capacities[self._served_as(model)].context
        window = provider.context_window or told or next(listed, UNLISTED_CONTEXT_WINDOW)
        tokens, until = self._rate_limits.get(self._served_as(model), (window, 0))
        return min(window, tokens) if time.monotonic() < until else window

    def max_output(self, model: Model, wanted: int) -> int:
        allowed = self._providers[model.provider].max_output_tokens or wanted
        told = self._capacities[self._served_as(model)].output or wanted
        return min(wanted, allowed, told, self.context_window(model) // WINDOW_PER_OUTPUT)

    def identity(self, model: Model) -> str:
        """A digest of the endpoint, key, model and effort, under which a preflight is remembered."""
        endpoint = self._providers.endpoint(model.provider)
        parts = (endpoint.api, endpoint.url, endpoint.key, model.name, model.effort)
        account = (endpoint.provider, endpoint.variables) if endpoint.cloud else ()
        return sha256(repr(parts + account).encode()).hexdigest()

    async def aclose(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].aclose()

    def _within_rate_limit(self, request: Request, error: OverRateLimit) -> Request:
        """A request's input and its output cap both count against the limit, so it acts as the window."""
        if error.tokens < SMALLEST_USABLE_WINDOW:
            raise error
        until = time.monotonic() + CAPACITY_REMEMBERED_SECONDS  # a new account's limit soon rises
        self._rate_limits[self._served_as(request.model)] = error.tokens, until
        if (cap := self.max_output(request.model, request.max_output)) < request.max_output:
            return replace(request, max_output=cap)
        can_be_shortened = len(request.turns) > 1 or request.can_open_shorter
        raise ContextFull(str(error)) if can_be_shortened else error

    def _is_unknown_server(self, model: Model) -> bool:
        endpoint = self._providers.endpoint(model.provider)
        return (
            not (endpoint.cloud or endpoint.provider.is_program) and endpoint.url not in VENDOR_URLS.values()
        )

    def _may_read_in_part(self, model: Model) -> bool:
        """A service whose limits are published refuses a long request, whatever it counts."""
        capacity = self._capacities[self._served_as(model)]
        is_published = capacity.context or listings(self._providers[model.provider], model)
        return capacity.drops_excess or (self._is_unknown_server(model) and not is_published)

    def _learn(self, model: Model, capacity: Capacity) -> None:
        name = self._served_as(model)
        self._capacities[name] = self._capacities[name].updated(capacity)

    def _served_as(self, model: Model) -> str:
        return f"{model.without_effort} at {self._providers[model.provider].base_url}"

    def _adapter(self, model: Model) -> Adapter:
        if program := self._program(model):
            return program
        connection = self._connection(model)
        return ADAPTERS[connection.endpoint.api](connection)

    def _program(self, model: Model) -> Program | None:
        if not self._providers[model.provider].is_program:
            return None
        endpoint = self._providers.endpoint(model.provider)
        if endpoint not in self._programs:
            self._programs[endpoint] = PROGRAM_ADAPTERS[endpoint.api](endpoint, self._settings)
        return self._programs[endpoint]

    def _connection(self, model: Model) -> Connection:
        endpoint = self._providers.endpoint(model.provider)
        if endpoint not in self._connections:
            self._connections[endpoint] = Connection(endpoint)
        return self._connections[endpoint]

    def _prices_of(self, model: Model) -> Prices:
        if model not in self._prices:
            self._prices[model] = Prices.find(self._settings, self._providers[model.provider], model)
        return self._prices[model]
