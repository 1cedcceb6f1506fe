"""OpenAI's Batch API, with one request in each batch. It is for models that have no flex tier."""

from contextlib import suppress
from typing import Literal
from urllib.parse import quote

from pydantic_core import from_json

from activities.models import responses
from activities.models.batches import CLOCKS_DIFFER_SECONDS, Found, Outcome, may_have_been_taken
from activities.models.connection import Connection
from activities.models.types import Json, ProviderError, Rejected, Request, Unavailable
from loopwright.domain.agents.models import Model

ENDPOINT = "/v1/responses"
ENDED = ("completed", "failed", "expired", "cancelled")
FILES = ("input_file_id", "output_file_id", "error_file_id")
DAY = 24 * 3600
# For files that a crash or a stopped run leaves behind. Such a run can collect its reply for this long.
REQUEST_KEPT_SECONDS, REPLY_KEPT_SECONDS = 2 * DAY, 7 * DAY


class OpenAIBatches:
    def __init__(self, connection: Connection, model: Model) -> None:
        self._connection, self._model = connection, model

    async def send(self, name: str, request: Request) -> str:
        body = responses.body_of(request, self._connection.endpoint)
        line = {"custom_id": name, "method": "POST", "url": ENDPOINT, "body": body}
        file = await self._connection.upload_for_a_batch(line, REQUEST_KEPT_SECONDS)
        try:
            return await self._order(name, file)
        except ProviderError as error:
            if not may_have_been_taken(error):
                await self._connection.delete_file(file)
            raise

    async def _order(self, name: str, file: str) -> str:
        batch = {
            "input_file_id": file,
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "metadata": {"loopwright": name},
            "output_expires_after": {"anchor": "created_at", "seconds": REPLY_KEPT_SECONDS},
        }
        if not (receipt := await self._connection.fetch("/batches", batch)):
            raise Unavailable(f"Provider `{self._model.provider}` takes no batches.")
        return str(from_json(receipt)["id"])

    async def cancel(self, batch: str) -> None:
        with suppress(Rejected):  # it is ending already
            await self._connection.fetch(f"{_path(batch)}/cancel", {})

    async def outcome(self, name: str, batch: str) -> Outcome:
        described = await self._connection.fetch(_path(batch))
        return await self._outcome(from_json(described)) if described else "lost"

    async def clear_up(self, batch: str) -> None:
        described = from_json(await self._connection.fetch(_path(batch)) or "{}")
        if described.get("status") in ENDED:
            for file in filter(None, map(described.get, FILES)):
                await self._connection.delete_file(file)

    async def find(self, name: str, sent_at: float) -> Found | Literal["unbilled"]:
        after = ""
        while listed := await self._connection.fetch(f"/batches?limit=100{after}"):
            page = from_json(listed)
            for batch in page["data"]:  # the newest first
                if (batch.get("metadata") or {}).get("loopwright") == name:
                    return Found(batch["id"])
            if not page["has_more"] or page["data"][-1]["created_at"] < sent_at - CLOCKS_DIFFER_SECONDS:
                break
            after = f"&after={quote(page['data'][-1]['id'], safe='')}"
        return "unbilled"

    async def _outcome(self, batch: Json) -> Outcome:
        if batch["status"] not in ENDED:
            return "pending"
        if not (file := batch.get("output_file_id")):  # which holds only requests that were carried out
            return "unbilled"
        line = await self._connection.fetch(f"/files/{quote(file, safe='')}/content")
        response = ((from_json(line).get("response") or {}).get("body") or {}) if line else {}
        if not response.get("status") or responses.failure_in(response):
            return "lost"
        reply = responses.reply_from(response, response.get("output") or [], self._model)
        return reply.model_copy(
            update={"usage": reply.usage and reply.usage.model_copy(update={"service": "batch"})}
        )


def _path(batch: str) -> str:
    return f"/batches/{quote(batch, safe='')}"
