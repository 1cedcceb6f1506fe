"""The server's side of OpenAI's Batch API, and of the files that go into it and come out."""

from email import message_from_bytes
from uuid import uuid4

from pydantic_core import from_json, to_json

from loopwright.testing.batches import Batch, Batches
from loopwright.testing.listener import Response
from loopwright.testing.script import Fault
from loopwright.testing.seen import Json
from loopwright.testing.wire import openai_error, require

PATHS = ("/v1/batches", "/v1/files")
STATUSES = {None: "in_progress", "canceled": "cancelled"}


class OpenAIBatches:
    """They are kept among Anthropic's, so that a test stalls, spoils or counts both alike."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._files: dict[str, bytes] = {}
        self._metadata: dict[str, Json | None] = {}

    def respond(self, path: str, headers: dict[str, str], raw: bytes) -> Response:
        match path.split("/")[2:]:
            case ["files"]:
                return self._store(headers["content-type"], raw)
            case ["files", name, "content"] if name in self._files:
                return Response(200, self._files[name], {"content-type": "application/octet-stream"})
            case ["batches"] if raw:
                return self._make(from_json(raw))
            case ["batches"]:
                newest_first = [self._worked_on(name) for name in reversed(list(self._metadata))]
                return Response(200, to_json({"data": newest_first, "has_more": False}))
            case ["batches", name, *action] if name in self._metadata:
                if action == ["cancel"]:
                    self._batches.made[name].end(lambda _: {"type": "canceled"})
                return Response(200, to_json(self._worked_on(name)))
        return _error(Fault("status", 404, "No such object."))

    def _store(self, content_type: str, raw: bytes) -> Response:
        parts = message_from_bytes(f"content-type: {content_type}\r\n\r\n".encode() + raw).walk()
        form = {part.get_param("name", header="content-disposition"): part for part in parts}
        require(form["purpose"].get_payload() == "batch", "this server stores files only for batches")
        require(str(form["file"].get_filename()).endswith(".jsonl"), "a batch's file must be JSONL")
        content = form["file"].get_payload(decode=True)
        assert isinstance(content, bytes)
        self._files[name := f"file-{uuid4().hex}"] = content
        return Response(200, to_json({"id": name, "object": "file"}))

    def _make(self, order: Json) -> Response:
        require(order["completion_window"] == "24h", "the only window is 24h")
        lines = [from_json(line) for line in self._files[order["input_file_id"]].splitlines()]
        for line in lines:
            require(line["url"] == order["endpoint"] == "/v1/responses", "a request must match its endpoint")
            require(line["method"] == "POST" and not line["body"].get("stream"), "a batch cannot stream")
        batch = Batch([{"custom_id": line["custom_id"], "params": line["body"]} for line in lines])
        self._batches.made[batch.id], self._metadata[batch.id] = batch, order.get("metadata")
        fault = self._batches.on_making and self._batches.on_making(batch)
        return _error(fault) if fault else Response(200, to_json(self._described(batch)))

    def _worked_on(self, name: str) -> Json:
        self._batches.worked_on(batch := self._batches.made[name])
        return self._described(batch)

    def _described(self, batch: Batch) -> Json:
        results = batch.results or []
        answered = [
            {"custom_id": each["custom_id"], "response": {"status_code": 200, "body": body}, "error": None}
            for each in results
            if (body := each["result"].get("message"))
        ]
        self._files[output := f"file-{batch.id}"] = b"".join(to_json(each) + b"\n" for each in answered)
        return {
            "id": batch.id,
            "created_at": int(batch.created_at.timestamp()),
            "metadata": self._metadata[batch.id],
            "status": STATUSES.get(results[0]["result"]["type"] if results else None, "completed"),
            "output_file_id": output if answered else None,
        }


def _error(fault: Fault) -> Response:
    return Response(fault.http_status, to_json(openai_error(fault)))
