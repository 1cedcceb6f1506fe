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
STATUSES = {None: "in_progress", "canceled": "cancelled", "expired": "expired"}
KEPT_SECONDS = range(3600, 30 * 24 * 3600 + 1)


class OpenAIBatches:
    """They are kept among Anthropic's, so that a test stalls, spoils or counts both alike."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self.files: dict[str, bytes] = {}
        self._orders: dict[str, Json] = {}  # by batch
        self._ended: set[str] = set()

    def respond(self, path: str, headers: dict[str, str], raw: bytes) -> Response:
        match path.split("/")[2:]:
            case ["files"]:
                return self._store(headers["content-type"], raw)
            case ["files", name, "content"] if name in self.files:
                return Response(200, self.files[name], {"content-type": "application/octet-stream"})
            case ["files", name] if self.files.pop(name, None):
                return Response(200, to_json({"id": name, "object": "file", "deleted": True}))
            case ["batches"] if raw:
                return self._make(from_json(raw))
            case ["batches"]:
                newest_first = [self._worked_on(name) for name in reversed(list(self._orders))]
                return Response(200, to_json({"data": newest_first, "has_more": False}))
            case ["batches", name, *action] if name in self._orders:
                if action == ["cancel"]:
                    if self._batches.made[name].results:
                        return _error(Fault("status", 409, "Cannot cancel a batch that has ended."))
                    self._batches.made[name].end(lambda _: {"type": "canceled"})
                return Response(200, to_json(self._worked_on(name)))
        return _error(Fault("status", 404, "No such object."))

    def _store(self, content_type: str, raw: bytes) -> Response:
        parts = message_from_bytes(f"content-type: {content_type}\r\n\r\n".encode() + raw).walk()
        form = {part.get_param("name", header="content-disposition"): part for part in parts}
        require(form["purpose"].get_payload() == "batch", "this server stores files only for batches")
        require(str(form["file"].get_filename()).endswith(".jsonl"), "a batch's file must be JSONL")
        if "expires_after[seconds]" in form:
            require(int(str(form["expires_after[seconds]"].get_payload())) in KEPT_SECONDS, "no such expiry")
        content = form["file"].get_payload(decode=True)
        assert isinstance(content, bytes)
        self.files[name := f"file-{uuid4().hex}"] = content
        return Response(200, to_json({"id": name, "object": "file"}))

    def _make(self, order: Json) -> Response:
        require(order["completion_window"] == "24h", "the only window is 24h")
        require(order["input_file_id"] in self.files, "there is no such file")
        require(order.get("output_expires_after", {}).get("seconds", 3600) in KEPT_SECONDS, "no such expiry")
        lines = [from_json(line) for line in self.files[order["input_file_id"]].splitlines()]
        require(len(lines) == 1, "this server takes one request in a batch")
        for line in lines:
            require(line["url"] == order["endpoint"] == "/v1/responses", "a request must match its endpoint")
            require(line["method"] == "POST" and not line["body"].get("stream"), "a batch cannot stream")
        batch = Batch([{"custom_id": line["custom_id"], "params": line["body"]} for line in lines])
        self._batches.made[batch.id], self._orders[batch.id] = batch, order
        fault = self._batches.on_making and self._batches.on_making(batch)
        return _error(fault) if fault else Response(200, to_json(self._described(batch)))

    def _worked_on(self, name: str) -> Json:
        self._batches.worked_on(batch := self._batches.made[name])
        return self._described(batch)

    def _described(self, batch: Batch) -> Json:
        order, (result, *_) = self._orders[batch.id], batch.results or [{}]
        kind, output = result.get("result", {}).get("type"), f"file-{batch.id}"
        if kind and batch.id not in self._ended:
            self._ended.add(batch.id)
            self.files[output] = to_json(_line(result)) + b"\n"
        return {
            "id": batch.id,
            "created_at": int(batch.created_at.timestamp()),
            "metadata": order.get("metadata"),
            "status": STATUSES.get(kind, "completed"),
            "input_file_id": order["input_file_id"],
            "output_file_id": output if kind == "succeeded" else None,
            "error_file_id": output if kind not in (None, "succeeded") else None,
        }


def _line(result: Json) -> Json:
    body = result["result"].get("message")
    response, error = ({"status_code": 200, "body": body}, None) if body else (None, result["result"])
    return {"custom_id": result["custom_id"], "response": response, "error": error}


def _error(fault: Fault) -> Response:
    return Response(fault.http_status, to_json(openai_error(fault)))
