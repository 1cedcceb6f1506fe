"""The scripted provider: who may ask, what exists, and how a script's answer goes out."""

import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Self, TypeVar
from urllib.parse import unquote

from pydantic_core import from_json, to_json

from loopwright.domain.agents.models import Usage
from loopwright.testing import batches, chat, messages, openai_batches, responses, rules
from loopwright.testing.billing import Bill, bill_for, has_flex_tier
from loopwright.testing.listener import Listener, Response
from loopwright.testing.prompt_cache import CacheUse, PromptCache
from loopwright.testing.script import Fault, Say, Script
from loopwright.testing.seen import Json, Seen
from loopwright.testing.unchecked import UncheckedRequest
from loopwright.testing.wire import THOUGHT, Answer, Violation, Wire

WIRES: dict[str, Wire] = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat}
ANTHROPIC_KEY, OPENAI_KEY = "scripted-anthropic-key", "scripted-openai-key"
OPENING_EVENTS = 3  # on every wire, these hold the first output

Request = TypeVar("Request")
Said = TypeVar("Said")


class ScriptedProvider:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.light_script: Callable[[UncheckedRequest], Say | None] | None = None  # asked first, for timings
        self.requests: list[Seen] = []
        self.probes: list[Seen] = []  # requests with no tools, which the script never sees
        # An outage or a `RateLimit`. It is asked before the script, and about probes too.
        self.trouble: Callable[[Seen], Fault | None] | None = None
        self.refused: list[Seen] = []
        self.violations: list[str] = []
        self.missing: set[str] = set()
        self.retired: set[str] = set()  # still described by the models API, but not served
        self.output_limits: dict[str, int] = {}  # by model; a request with a higher cap is rejected
        self.clock: Callable[[Seen], float] = lambda _: time.monotonic()  # when a request meets the cache
        self.bills: list[Bill] = []
        self.refreshes: list[Seen] = []  # requests for no output, which the script never sees either
        # For a client that cannot wait for batches: this rewrites each request, which is then served as one.
        self.relay_to_batches: Callable[[bytes], bytes] | None = None
        self.batches = batches.Batches(self._complete_batched)
        self.openai_batches = openai_batches.OpenAIBatches(self.batches)
        self._cache = PromptCache()
        self._listener = Listener(self.respond)
        self.url = self._listener.url

    def __enter__(self) -> Self:
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.stop()

    @property
    def billed_usd(self) -> float:
        return sum(bill.usd for bill in self.bills)

    def open_new_account(self) -> None:
        """With nothing billed, cached or on record."""
        self._cache, self.bills, self.requests, self.probes = PromptCache(), [], [], []
        self.batches, self.refreshes = batches.Batches(self._complete_batched), []
        self.openai_batches = openai_batches.OpenAIBatches(self.batches)

    def environment(self) -> dict[str, str]:
        return {
            "ANTHROPIC_API_KEY": ANTHROPIC_KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": OPENAI_KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def respond(self, path: str, headers: dict[str, str], raw: bytes) -> Response:
        # Both vendors describe models at the same path. Chat stands for a local server, so it needs no key.
        wire = WIRES.get(path) or (messages if "anthropic-version" in headers else chat)
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if key != (ANTHROPIC_KEY if wire.API == "anthropic" else OPENAI_KEY) and (key or wire.API != "chat"):
            return _error(wire, Fault("status", 401, f"Incorrect API key provided: {key}"))
        if path.startswith("/v1/models/"):
            return self._describe(wire, unquote(path.removeprefix("/v1/models/")))
        if path not in WIRES and not path.startswith((batches.PATH, *openai_batches.PATHS)):
            return Response(404, b'{"detail": "Not Found"}')
        try:
            if path.startswith(openai_batches.PATHS):
                return self.openai_batches.respond(path, headers, raw)
            if path not in WIRES:
                return self.batches.respond(path, raw)
            if self.relay_to_batches:
                return self._complete_batched(wire, self.relay_to_batches(raw))
            return self._answer_lightly(wire, raw) or self._complete(wire, rules.read(wire, raw, headers))
        except Violation as violation:
            self.violations.append(str(violation))
            return _error(wire, Fault("status", 400, str(violation)))

    def _describe(self, wire: Wire, model: str) -> Response:
        if model in self.missing:
            return _no_such_model(wire, model)
        retired = model in self.retired
        entry: Json = {"id": model, "object": "model", "shutdown_date": "2025-01-01" if retired else None}
        if wire.API == "anthropic":
            offered = rules.efforts(wire.API, model)
            levels = {level: {"supported": level in offered} for level in rules.EFFORTS}
            entry = {"id": model, "type": "model", "lifecycle": "retired" if retired else "active"}
            entry["capabilities"] = {"effort": {"supported": bool(offered), **levels}}
        return Response(200, to_json(entry))

    def _answer_lightly(self, wire: Wire, raw: bytes) -> Response | None:
        if not self.light_script or wire.API != messages.API:
            return None
        request = UncheckedRequest(from_json(raw), len(raw))
        say = _ask(self.light_script, request)
        return _deliver(wire, request.answer(say), request.streams) if say else None

    def _complete_batched(self, wire: Wire, raw: bytes) -> Response:
        return self._complete(wire, rules.read(wire, raw, {}, is_batched=True))

    def _complete(self, wire: Wire, prompt: rules.Prompt) -> Response:
        seen = prompt.seen
        if seen.model in self.missing | self.retired:
            return _no_such_model(wire, seen.model)
        cap = prompt.setup.max_output or 0
        if cap > (limit := self.output_limits.get(seen.model, cap)):
            return _error(wire, Fault("status", 400, f"max_tokens: {cap} > {limit}, which is the maximum"))
        if seen.service == "flex" and not has_flex_tier(seen.model):
            return _error(wire, Fault("status", 400, "Unsupported service_tier: flex"))
        misses = seen.service == "batch" and self.batches.next_one_misses()
        cache = self._cache.look_up(prompt, self.clock(seen), misses=misses)
        if (trouble := self.trouble) and (fault := trouble(seen)):
            self.refused.append(seen)
            return self._misbehave(wire, prompt, cache, fault)
        if prompt.setup.max_output == 0:
            self.refreshes.append(seen)
            answer = _answer(seen, Say(), self._charge(prompt, Say(), cache))
            return Response(200, to_json(wire.whole(answer) | {"content": [], "stop_reason": "max_tokens"}))
        (self.requests if seen.tools else self.probes).append(seen)
        said = self._ask_script(seen) if seen.tools else Say("OK")
        if isinstance(said, Fault):
            return self._misbehave(wire, prompt, cache, said)
        if 0 < cap <= said.thinking_tokens:
            said = Say(stop="truncated", thinking_tokens=cap)
        answer = _answer(seen, said, self._charge(prompt, said, cache))
        return _deliver(wire, answer, bool(seen.body.get("stream")))

    def _charge(self, prompt: rules.Prompt, say: Say, cache: CacheUse) -> Usage:
        self._cache.keep(cache)
        self.bills.append(bill := bill_for(prompt, say, cache))
        return bill.usage

    def _misbehave(self, wire: Wire, prompt: rules.Prompt, cache: CacheUse, fault: Fault) -> Response:
        if fault.kind == "status":
            return _error(wire, fault)
        if fault.kind == "events":
            return _stream(wire, fault.raw_events)
        if fault.kind == "before_output":
            announcement = next(wire.events(_answer(prompt.seen, Say(), Usage())))
            return _stream(wire, [*[announcement] * (wire.API != "chat"), wire.error(fault)])
        begun = Say("I was about to")
        events = wire.events(_answer(prompt.seen, begun, self._charge(prompt, begun, cache)))
        opening = list(events)[:OPENING_EVENTS]
        if fault.kind == "mid_stream":
            return _stream(wire, [*opening, wire.error(fault)])
        return replace(_stream(wire, opening), hang_up=fault.kind == "hang_up")

    def _ask_script(self, seen: Seen) -> Say | Fault:
        said = _ask(self.script, seen)
        if not isinstance(said, Say | Fault):
            raise Violation(f"the script returned {said!r}, which is neither a Say nor a Fault")
        if isinstance(said, Say) and len(said.searches) > seen.most_searches:
            raise Violation(f"the script searched more often than the {seen.most_searches} times allowed")
        if isinstance(said, Say) and any(call.is_computer_use for call in said.calls) > seen.offers_computer:
            raise Violation("the script used the provider's computer tool, which was not offered")
        return said


def _ask(script: Callable[[Request], Said], request: Request) -> Said:
    try:
        return script(request)
    except Exception as error:  # else it would look like an outage, and be retried in silence
        raise Violation(f"the script raised {error!r}\n{traceback.format_exc()}") from None


def _deliver(wire: Wire, answer: Answer, as_stream: bool) -> Response:
    if as_stream:
        return _stream(wire, wire.events(answer), answer.say.seconds)
    return Response(200, to_json(wire.whole(answer)))


def _answer(seen: Seen, say: Say, usage: Usage) -> Answer:
    loose_ends = say.text.isspace() + sum(search.deferred for search in say.searches)
    seal = rules.seal(
        seen.model,
        rules.binding(seen, [seen.digest])[-1],
        THOUGHT,
        loose_ends if seen.api == "anthropic" else 0,
    )
    return Answer(say, seen.model, seen.digest[:16], seal, usage, rules.waiting_searches(seen.blocks))


def _stream(wire: Wire, events: Iterable[Json], pause_seconds: float = 0) -> Response:
    if wire.API == "chat":
        frames = [*(b"data: %s\n\n" % to_json(event) for event in events), b"data: [DONE]\n\n"]
    else:
        frames = [
            b"event: %s\ndata: %s\n\n" % (event.get("type", "error").encode(), to_json(event))
            for event in events
        ]
    pause = sum(map(len, frames[:OPENING_EVENTS])), pause_seconds
    return Response(200, b"".join(frames), {"content-type": "text/event-stream"}, pause=pause)


def _error(wire: Wire, fault: Fault) -> Response:
    return Response(fault.http_status, to_json(wire.error(fault)), fault.headers)


def _no_such_model(wire: Wire, model: str) -> Response:
    return _error(wire, Fault("status", 404, f"model: {model}"))
