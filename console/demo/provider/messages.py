"""The server's side of Anthropic's Messages API."""

import json
from collections.abc import Iterator

from console.demo.provider.script import Fault
from console.demo.provider.seen import Api, Block, Json
from console.demo.provider.wire import THOUGHT, Answer, Setup, halves, require, text_of

API: Api = "anthropic"
TRANSCRIPT = "messages"
STOPS = {"truncated": "max_tokens", "refused": "refusal"}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


def setup(body: Json) -> Setup:
    return Setup(
        system=text_of(body.get("system")),
        tools=[tool | {"parameters": tool["input_schema"]} for tool in body.get("tools", ())],
        effort=body.get("output_config", {}).get("effort"),
        max_output=body["max_tokens"],
        cache_scope="" if body.get("cache_control") else None,
    )


def blocks(item: Json) -> list[Block]:
    content = item["content"]
    require(content, "messages must have non-empty content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [_block(part, item["role"]) for part in parts]


def _block(part: Json, role: str) -> Block:
    match part["type"]:
        case "thinking":
            return Block("thinking", part["thinking"], part["signature"])
        case "tool_use":
            require(isinstance(part["input"], dict), "tool_use.input must be an object")
            require("partial_json" not in part, "tool_use.partial_json: extra inputs are not permitted")
            return Block("call", f"{part['name']} {json.dumps(part['input'], sort_keys=True)}", part["id"])
        case "tool_result":
            require(part.get("content") or not part.get("is_error"), "an error's content cannot be empty")
            return Block("result", text_of(part.get("content")), part["tool_use_id"])
        case _:
            return Block("message" if role == "user" else "text", part["text"])


def events(answer: Answer) -> Iterator[Json]:
    say, usage = answer.say, answer.usage
    stop = STOPS.get(say.stop or "", say.stop) or ("tool_use" if say.calls else "end_turn")
    counts = {
        "input_tokens": usage.input - usage.cache_read - usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "model": answer.model}
    opening: Json = {"content": [], "stop_reason": None, "usage": counts if say.report_usage else None}
    yield {"type": "message_start", "message": message | opening}
    for index, (block, deltas) in enumerate(_content(answer, stop)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    refusal = {"type": "refusal", "category": "general_harms", "explanation": say.text or None}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop, "stop_details": refusal if stop == "refusal" else None},
        "usage": {"input_tokens": None, "output_tokens": usage.output} if say.report_usage else None,
    }
    yield {"type": "message_stop"}


def _content(answer: Answer, stop: str) -> Iterator[tuple[Json, list[Json]]]:
    def deltas(kind: str, name: str, text: str) -> list[Json]:
        return [{"type": f"{kind}_delta", name: half} for half in halves(text)]

    say = answer.say
    cut_while_thinking = stop == "max_tokens" and not say.text and not say.calls
    signature = [] if cut_while_thinking else [{"type": "signature_delta", "signature": answer.seal}]
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    yield thinking, deltas("thinking", "thinking", THOUGHT) + signature
    if say.text:
        yield {"type": "text", "text": ""}, deltas("text", "text", say.text)
    for call_id, call in answer.calls():
        block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
        yield block, deltas("input_json", "partial_json", call.text if call.arguments else "")


def error(fault: Fault) -> Json:
    otherwise = "api_error" if fault.http_status >= 500 else "invalid_request_error"
    described: Json = {"type": ERROR_TYPES.get(fault.http_status, otherwise), "message": fault.message}
    if fault.code == "insufficient_quota":
        described["details"] = {"error_code": "enforced_spend_limit_reached"}
    return {"type": "error", "error": described}
