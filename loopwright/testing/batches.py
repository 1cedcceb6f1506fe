"""The server's side of Anthropic's Message Batches API. A batch is worked on when it is next asked about."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from uuid import uuid4

from pydantic_core import from_json, to_json

from loopwright.testing import messages, responses
from loopwright.testing.listener import Response
from loopwright.testing.script import Fault
from loopwright.testing.seen import Json
from loopwright.testing.wire import Wire, require

PATH = "/v1/messages/batches"
COUNTED_AS = ("processing", "succeeded", "errored", "canceled", "expired")


@dataclass
class Batch:
    requests: list[Json] = field(repr=False)
    id: str = field(default_factory=lambda: f"msgbatch_{uuid4().hex}")
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    results: list[Json] | None = field(default=None, repr=False)
    lock: Lock = field(default_factory=Lock, repr=False)

    def end(self, result_of: Callable[[Json], Json]) -> None:
        with self.lock:
            self.results = self.results or [
                {"custom_id": each["custom_id"], "result": result_of(each["params"])}
                for each in self.requests
            ]

    def described(self) -> Json:
        """It does not name its requests."""
        kinds = [each["result"]["type"] for each in self.results or ()] or ["processing"] * len(self.requests)
        return {
            "id": self.id,
            "type": "message_batch",
            "created_at": self.created_at,
            "processing_status": "ended" if self.results else "in_progress",
            "request_counts": {kind: kinds.count(kind) for kind in COUNTED_AS},
        }


class Batches:
    def __init__(self, complete: Callable[[Wire, bytes], Response]) -> None:
        self._complete = complete
        self.made: dict[str, Batch] = {}
        self.are_stalled = False  # none ends unless it is cancelled
        self.on_making: Callable[[Batch], Fault | None] | None = None  # a fault replaces only the receipt
        self.hit_rate = 1.0  # the share of requests that reach the cache, which is best effort here
        self._misses_due = 0.0

    def next_one_misses(self) -> bool:
        misses, self._misses_due = divmod(self._misses_due + 1 - self.hit_rate, 1)
        return bool(misses)

    def respond(self, path: str, raw: bytes) -> Response:
        if path == PATH:
            return self._make(from_json(raw)["requests"]) if raw else self._list()
        name, _, action = path.removeprefix(f"{PATH}/").partition("/")
        if not (batch := self.made.get(name)):
            return _error(Fault("status", 404, "No such batch."))
        if action == "cancel":
            batch.end(lambda _: {"type": "canceled"})
        if action == "results":
            require(batch.results, "the batch has not ended")
            lines = b"".join(to_json(each) + b"\n" for each in batch.results or ())
            return Response(200, lines, {"content-type": "application/x-jsonl"})
        return Response(200, to_json(self.worked_on(batch)))

    def _make(self, requests: list[Json]) -> Response:
        for each in requests:
            require(re.fullmatch(r"[\w-]{1,64}", each["custom_id"]), "custom_id is not valid")
            require(not each["params"].get("stream"), "a batch cannot stream")
            require(each["params"]["max_tokens"], "a batch must ask for output")
        batch = Batch(requests)
        self.made[batch.id] = batch
        fault = self.on_making and self.on_making(batch)
        return _error(fault) if fault else Response(200, to_json(batch.described()))

    def _list(self) -> Response:
        newest_first = [
            self.worked_on(each)
            for each in reversed(list(self.made.values()))
            if _wire_of(each.requests[0]["params"]) is messages
        ]
        return Response(200, to_json({"data": newest_first, "has_more": False}))

    def worked_on(self, batch: Batch) -> Json:
        if not self.are_stalled:
            batch.end(self._result)
        return batch.described()

    def _result(self, params: Json) -> Json:
        response = self._complete(_wire_of(params), to_json(params))
        if response.status != 200:
            return {"type": "errored", "error": from_json(response.body)}
        return {"type": "succeeded", "message": from_json(response.body)}


def _wire_of(params: Json) -> Wire:
    return messages if messages.TRANSCRIPT in params else responses


def _error(fault: Fault) -> Response:
    return Response(fault.http_status, to_json(messages.error(fault)))
