"""What a vendor's batches must offer, and Anthropic's. Each batch holds one request."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Literal, NamedTuple, Protocol
from urllib.parse import quote

from pydantic_core import from_json

from activities.models import messages
from activities.models.connection import Connection
from activities.models.types import Json, ProviderError, Reply, Request, Transient, Unavailable
from loopwright.domain.agents.models import Model

PATH = "/v1/messages/batches"
CLOCKS_DIFFER_SECONDS = 900  # allowed for between ours and the provider's, with the time to send a request

Outcome = Reply | Literal["pending", "unbilled", "lost"]


class Found(NamedTuple):
    batch: str


class Batches(Protocol):
    async def send(self, name: str, request: Request) -> str:
        """Returns the batch's id."""

    async def find(self, name: str, sent_at: float) -> Found | Literal["pending", "unbilled"]:
        """For a batch whose receipt never came."""

    async def outcome(self, name: str, batch: str) -> Outcome: ...

    async def cancel(self, batch: str) -> None:
        """A request that is already being answered still ends with a reply."""

    async def clear_up(self, batch: str) -> None:
        """Deletes the files of a batch that has ended."""


def may_have_been_taken(error: ProviderError) -> bool:
    return isinstance(error, Transient) and error.cause == "fault"


class AnthropicBatches:
    def __init__(self, connection: Connection, model: Model) -> None:
        self._connection, self._model = connection, model

    async def send(self, name: str, request: Request) -> str:
        body = {"requests": [{"custom_id": name, "params": messages.body_of(request)}]}
        if not (receipt := await self._connection.fetch(PATH, body)):
            raise Unavailable(f"Provider `{self._model.provider}` takes no batches.")
        return str(from_json(receipt)["id"])

    async def cancel(self, batch: str) -> None:
        await self._connection.fetch(f"{_path(batch)}/cancel", {})

    async def clear_up(self, batch: str) -> None:
        """It has none."""

    async def outcome(self, name: str, batch: str) -> Outcome:
        described = await self._connection.fetch(_path(batch))
        return await self._outcome(name, from_json(described)) if described else "lost"

    async def find(self, name: str, sent_at: float) -> Found | Literal["pending", "unbilled"]:
        """Only its results name its request, once it has ended."""
        is_pending = False
        async for batch in self._made_around(sent_at):
            if sum(batch["request_counts"].values()) == 1:
                if isinstance(outcome := await self._outcome(name, batch), Reply):
                    return Found(batch["id"])
                is_pending |= outcome == "pending"
        return "pending" if is_pending else "unbilled"

    async def _made_around(self, moment: float) -> AsyncIterator[Json]:
        after = ""
        while listed := await self._connection.fetch(f"{PATH}?limit=1000{after}"):
            page = from_json(listed)
            for batch in page["data"]:  # the newest first
                later_by = datetime.fromisoformat(batch["created_at"]).timestamp() - moment
                if later_by < -CLOCKS_DIFFER_SECONDS:
                    return
                if later_by <= CLOCKS_DIFFER_SECONDS:
                    yield batch
            if not page["has_more"]:
                return
            after = f"&after_id={quote(page['last_id'], safe='')}"

    async def _outcome(self, name: str, batch: Json) -> Outcome:
        if batch["processing_status"] != "ended":
            return "pending"
        if not batch["request_counts"]["succeeded"]:  # it failed, expired or was cancelled
            return "unbilled"
        results = await self._connection.fetch(f"{_path(batch['id'])}/results")
        if not results or (line := from_json(results))["custom_id"] != name:
            return "lost"
        return messages.reply_from(line["result"]["message"], self._model)


def _path(batch: str) -> str:
    return f"{PATH}/{quote(batch, safe='')}"
