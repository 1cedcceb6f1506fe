"""A provider for timing clients. It skips the checks and the bill, which cost more than a client's turn."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic_core import from_json

from console.demo.provider import messages
from console.demo.provider.listener import Response
from console.demo.provider.script import Say
from console.demo.provider.seen import BYTES_PER_TOKEN, Json
from console.demo.provider.server import ScriptedProvider, ask, deliver
from console.demo.provider.wire import Answer, Wire, encrypted, text_of
from loopwright.domain.models import Usage

OUTPUT_TOKENS = 30


@dataclass(frozen=True)
class Glimpse:
    """A Messages request, of which only what is asked for is read."""

    body: Json
    size: int

    @property
    def opening(self) -> str:
        return text_of(self.body["messages"][0]["content"]).strip()

    @property
    def turn(self) -> int:
        return len(self.body["messages"]) // 2

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    def results(self, last: int) -> list[str]:
        """Those of the last few turns."""
        answers = self.body["messages"][2::2][-last:]
        return [block.text for answer in answers for block in messages.blocks(answer)]


class LightProvider(ScriptedProvider):
    """What `light_script` leaves unanswered gets the strict treatment."""

    def __init__(self) -> None:
        super().__init__(lambda _: Say("OK"))
        self.light_script: Callable[[Glimpse], Say | None] = lambda _: None

    def complete(self, wire: Wire, raw: bytes, headers: dict[str, str]) -> Response:
        request = Glimpse(from_json(raw), len(raw))
        if wire.API != messages.API or not (say := ask(self.light_script, request)):
            return super().complete(wire, raw, headers)
        tokens, name = len(raw) // BYTES_PER_TOKEN, encrypted(request.opening, str(request.turn))
        new = tokens // (request.turn + 1)
        usage = Usage(input=tokens, cache_read=tokens - new, cache_write=new, output=OUTPUT_TOKENS)
        return deliver(wire, Answer(say, request.body["model"], name[:16], name, usage), request.streams)
