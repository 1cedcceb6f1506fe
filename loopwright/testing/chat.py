"""The server's side of Chat Completions."""

import json
from collections.abc import Iterator

from loopwright.testing.seen import Api, Block, Json
from loopwright.testing.wire import (
    SYSTEM_ROLES,
    THOUGHT,
    Answer,
    Setup,
    Violation,
    halves,
    images_in,
    openai_error,
    openai_usage,
    require,
    system_in,
    text_of,
)

API: Api = "chat"
TRANSCRIPT = "messages"
STOPS = {"truncated": "length", "refused": "stop", "refusal": "stop"}

error = openai_error


def setup(body: Json) -> Setup:
    return Setup(
        system=system_in(body[TRANSCRIPT]),
        tools=[tool["function"] for tool in body.get("tools", ())],
        effort=body.get("reasoning_effort"),
        max_output=body.get("max_completion_tokens") or body.get("max_tokens"),
        cache_scope=body.get("prompt_cache_key", ""),
        service="flex" if body.get("service_tier") == "flex" else "normal",
    )


def blocks(item: Json) -> list[Block]:
    text = text_of(item.get("content"))
    if images := images_in(item.get("content"), "image_url", lambda image: image["image_url"]["url"]):
        require(item["role"] == "user", "only a user message can hold images")
        return [Block("shown", text, images=images)]
    match item["role"]:
        case role if role in SYSTEM_ROLES:
            return []
        case "tool":
            return [Block("result", text, item["tool_call_id"])]
        case "assistant":
            calls = [_call(call) for call in item.get("tool_calls", ())]
            return calls if calls and not text.strip() else [Block("text", text), *calls]
        case _:
            return [Block("message", text)]


def _call(call: Json) -> Block:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    require(isinstance(json.loads(arguments), dict), "a call's arguments must be a JSON object")
    return Block("call", f"{name} {arguments}", call["id"])


def events(answer: Answer) -> Iterator[Json]:
    say = answer.say
    head = {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": answer.model,
    }

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk({"role": "assistant", "reasoning_content": THOUGHT})
    if say.stop in ("refused", "refusal"):
        yield chunk({"refusal": say.text or "I cannot help with that."})
    else:
        yield from (chunk({"content": half}) for half in halves(say.text))
    for index, (call_id, call) in enumerate(answer.calls()):
        opening = {"index": index, "id": call_id, "type": "function", "function": {"name": call.name}}
        yield chunk({"tool_calls": [opening]})
        for half in halves(call.text):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    yield chunk({}, STOPS.get(say.stop or "", say.stop) or ("tool_calls" if say.calls else "stop"))
    if counts := openai_usage(answer, "prompt_tokens", "completion_tokens"):
        yield head | {"choices": [], "usage": counts}


def whole(answer: Answer) -> Json:
    raise Violation("this server only streams chat completions")
