"""The server's side of OpenAI's Responses API."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from loopwright.testing.seen import Api, Block, Json
from loopwright.testing.wire import (
    SYSTEM_ROLES,
    THOUGHT,
    Answer,
    Setup,
    halves,
    images_in,
    openai_error,
    openai_usage,
    require,
    system_in,
    text_of,
)

API: Api = "responses"
TRANSCRIPT = "input"
INCOMPLETE = ("max_output_tokens", "max_messages", "content_filter", "steered", "reasoning_deadline_exceeded")
REFUSED = ("refused", "refusal")

error = openai_error


def setup(body: Json) -> Setup:
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
    opening = list(takewhile(lambda item: item.get("role") in SYSTEM_ROLES, body[TRANSCRIPT]))
    tools = [tool for holder in (body, *opening) for tool in _tools_in(holder)]
    own = [tool for tool in tools if tool["type"] not in ("function", "custom")]
    searches = [tool for tool in own if tool["type"] == "web_search"]
    computers = [tool for tool in own if tool == {"type": "computer"}]
    require(len(searches + computers) == len(own), "this server's only tools are search and the computer")
    return Setup(
        system=(body.get("instructions") or "") + system_in([item for item in opening if "content" in item]),
        tools=tools,
        effort=body.get("reasoning", {}).get("effort"),
        max_output=body.get("max_output_tokens"),
        cache_scope=body.get("prompt_cache_key", ""),
        most_searches=body["max_tool_calls"] if searches else 0,
        offers_computer=bool(computers),
        service="flex" if body.get("service_tier") == "flex" else "normal",
    )


def _tools_in(holder: Json) -> Iterator[Json]:
    """Codex lists them in an item of the input, and within a namespace."""
    for tool in holder.get("tools", ()):
        yield from _tools_in(tool) if tool["type"] == "namespace" else [tool]


def blocks(item: Json) -> list[Block]:
    match item.get("type", "message"):
        case "reasoning":
            return [Block("thinking", text_of(item["summary"]), item["encrypted_content"])]
        case "function_call":
            return [Block("call", f"{item['name']} {item['arguments']}", item["call_id"])]
        case "custom_tool_call":
            return [Block("call", f"{item['name']} {item['input']}", item["call_id"])]
        case "web_search_call":
            query = "\n".join(item["action"]["queries"])
            return [Block("search", query, item["id"]), Block("found", item["status"], item["id"])]
        case "function_call_output" | "custom_tool_call_output":
            images = images_in(item["output"], "input_image", lambda image: image["image_url"])
            return [Block("result", text_of(item["output"]), item["call_id"], images)]
        case "computer_call":
            call = Block("call", f"computer {json.dumps(item['actions'], sort_keys=True)}", item["call_id"])
            return [_of_the_computer(call, item["pending_safety_checks"])]
        case "computer_call_output":
            require(item["output"]["type"] == "computer_screenshot", "the output must be a screenshot")
            images = images_in([item["output"]], "computer_screenshot", lambda image: image["image_url"])
            result = Block("result", "", item["call_id"], images)
            return [_of_the_computer(result, item.get("acknowledged_safety_checks") or [])]
        case _ if item["role"] in SYSTEM_ROLES:
            return []
        case _ if item["role"] == "assistant":
            require(item.get("phase"), "an assistant message must keep its phase")
            return [Block("text", text_of(item["content"]))]
        case _:
            return list(_up_to_each_breakpoint(item["content"]))


def _up_to_each_breakpoint(content: str | list[Json]) -> Iterator[Block]:
    for end, part in enumerate([] if isinstance(content, str) else content[:-1], 1):
        if "prompt_cache_breakpoint" in part:
            require(part["prompt_cache_breakpoint"]["mode"] == "explicit", "a breakpoint is explicit")
            yield Block("message", text_of(content[:end]), breakpoint="short")
            yield from _up_to_each_breakpoint(content[end:])
            return
    yield Block("message", text_of(content))


def _of_the_computer(block: Block, checks: list[Json]) -> Block:
    return replace(block, is_computer_use=True, safety_checks=frozenset(check["id"] for check in checks))


def events(answer: Answer) -> Iterator[Json]:
    response = {"id": f"resp_{answer.id}", "object": "response", "model": answer.model}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    items = list(_output(answer))
    for index, (item, unfinished, kind, text) in enumerate(items):
        place = {"output_index": index}
        yield {"type": "response.output_item.added", "item": item | unfinished, **place}
        for half in halves(text) if kind else ():
            yield {"type": f"response.{kind}.delta", "item_id": item["id"], "delta": half, **place}
        yield {"type": "response.output_item.done", "item": item, **place}
    ending = _ending("max_output_tokens" if answer.say.stop == "truncated" else answer.say.stop)
    ending |= {
        "output": [item for item, *_ in items],
        "usage": openai_usage(answer, "input_tokens", "output_tokens"),
        "service_tier": "flex" if answer.usage.service == "flex" else "default",
        "tool_usage": {"web_search": {"num_requests": answer.usage.searches}},
    }
    yield {"type": f"response.{ending['status']}", "response": response | ending}


def whole(answer: Answer) -> Json:
    *_, ending = events(answer)
    return {"created_at": 0, **ending["response"]}


def _output(answer: Answer) -> Iterator[tuple[Json, Json, str, str]]:
    """Each item, how it differs when first announced, and the kind and text of its deltas."""
    say = answer.say
    summary = [{"type": "summary_text", "text": THOUGHT}]
    item: Json = {
        "type": "reasoning",
        "id": f"rs_{answer.id}",
        "summary": summary,
        "encrypted_content": answer.seal,
    }
    yield (
        item,
        {"summary": [], "encrypted_content": halves(answer.seal)[0]},
        "reasoning_summary_text",
        THOUGHT,
    )
    for search_id, search in answer.searches():
        item = {
            "type": "web_search_call",
            "id": search_id,
            "status": "failed" if search.failed else "completed",
        }
        yield (
            item | {"action": {"type": "search", "queries": [search.query]}},
            {"status": "in_progress"},
            "",
            "",
        )
    if say.text or say.stop in REFUSED:
        citations = [{"type": "url_citation", "url": url, "title": url} for url in answer.cited_urls]
        part: Json = {"type": "output_text", "text": say.text, "annotations": citations}
        if say.stop in REFUSED:
            part = {"type": "refusal", "refusal": say.text or "I cannot help with that."}
        item = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant", "status": "completed"}
        item |= {"phase": "commentary" if say.calls else "final_answer", "content": [part]}
        yield item, {"content": []}, part["type"], say.text
    for call_id, call in answer.calls():
        if call.is_computer_use:
            item = {"type": "computer_call", "id": f"cu_{call_id}", "call_id": call_id, "status": "completed"}
            yield item | {"pending_safety_checks": []} | json.loads(call.text), {"actions": []}, "", ""
            continue
        if call.is_freeform:
            item = {"type": "custom_tool_call", "id": f"ct_{call_id}", "call_id": call_id, "name": call.name}
            yield item | {"input": call.text}, {"input": ""}, "custom_tool_call_input", call.text
            continue
        item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": call.name}
        yield item | {"arguments": call.text}, {"arguments": ""}, "function_call_arguments", call.text


def _ending(stop: str | None) -> Json:
    if stop in INCOMPLETE:
        return {"status": "incomplete", "incomplete_details": {"reason": stop}}
    if stop in (None, "completed", *REFUSED):
        return {"status": "completed"}
    return {"status": "failed", "error": {"code": stop, "message": "The response failed."}}
