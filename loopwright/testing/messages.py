"""The server's side of Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from loopwright.testing.script import Fault, Search
from loopwright.testing.seen import Api, Block, Breakpoint, Json, Kind
from loopwright.testing.wire import THOUGHT, Answer, Setup, encrypted, halves, images_in, require, text_of

API: Api = "anthropic"
TRANSCRIPT = "messages"
MOST_BREAKPOINTS = 4
BILLING_HEADER = "x-anthropic-billing-header:"  # Claude Code's, which is not part of the prompt
COMPUTER = "computer_toolset_20260801"
COMPUTER_MEMBERS = """key hold_key type cursor_position mouse_move left_mouse_down left_mouse_up left_click
    left_click_drag right_click middle_click double_click triple_click scroll wait screenshot zoom"""
LIFETIMES: dict[str, Breakpoint] = {"5m": "short", "1h": "long"}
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


def _as_a_function(tool: Json) -> Json:
    """With its schema once, since all of it is billed."""
    return {"parameters" if name == "input_schema" else name: value for name, value in tool.items()}


def setup(body: Json) -> Setup:
    marked_tools, system = body.get("tools", ()), body.get("system")
    tools = [
        {name: value for name, value in tool.items() if name != "cache_control"} for tool in marked_tools
    ]
    fixed = _breakpoints([*marked_tools, *_parts(system or [])])
    said = (part for message in body[TRANSCRIPT] for part in _parts(message["content"]))
    breakpoints = fixed + _breakpoints([*said, body])
    require(len(breakpoints) <= MOST_BREAKPOINTS, f"at most {MOST_BREAKPOINTS} blocks may have cache_control")
    require(("short", "long") not in pairwise(breakpoints), "a 1h breakpoint must not follow a 5m one")
    if not body["max_tokens"]:
        _check_request_for_no_output(body)
    names = ["computer" if tool.get("type") == COMPUTER else tool["name"] for tool in tools]
    require(len(set(names)) == len(tools), "tool names must be unique")
    own = [tool for tool in tools if "input_schema" not in tool]
    searches = [tool for tool in own if tool["type"] == "web_search_20250305"]
    computers = [tool for tool in own if tool["type"] == COMPUTER]
    require(len(searches + computers) == len(own), "this server's only tools are search and the computer")
    for toolset in computers:
        require(toolset.keys() <= {"type", "configs"}, f"{COMPUTER}: extra inputs are not permitted")
        require(toolset.get("configs", {}).keys() <= set(COMPUTER_MEMBERS.split()), "no such member")
        require(not re.search(r"-4(-|$)", body["model"]), f"{body['model']} does not support {COMPUTER}")
    return Setup(
        system=text_of(
            [part for part in _parts(system or []) if not part["text"].startswith(BILLING_HEADER)]
        ),
        tools=[_as_a_function(tool) for tool in tools if tool not in own] + own,
        effort=body.get("output_config", {}).get("effort"),
        max_output=body["max_tokens"],
        cache_scope="",
        setup_breakpoint=fixed[-1] if fixed else None,
        end_breakpoint=_breakpoint(body),
        most_searches=sum(tool["max_uses"] for tool in searches),
        offers_computer=bool(computers),
    )


def _check_request_for_no_output(body: Json) -> None:
    for setting, is_used in {
        "stream": body.get("stream"),
        "a thinking budget": body.get("thinking", {}).get("type") == "enabled",
        "output_config.format": body.get("output_config", {}).get("format"),
        "a forced tool_choice": body.get("tool_choice", {}).get("type") in ("any", "tool"),
    }.items():
        require(not is_used, f"max_tokens: 0 cannot be combined with {setting}")


def blocks(item: Json) -> list[Block]:
    if item["role"] == "system":  # with which Claude Code sets the effort, or adds a reminder
        return []
    require(item["content"], "messages must have non-empty content")
    return [
        replace(
            _block(part, item["role"]),
            breakpoint=_breakpoint(part),
            is_computer_use=part.get("toolset_name") == "computer",
        )
        for part in _parts(item["content"])
    ]


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _breakpoint(part: Json) -> Breakpoint:
    return LIFETIMES[control.get("ttl", "5m")] if (control := part.get("cache_control")) else None


def _breakpoints(parts: list[Json]) -> list[Breakpoint]:
    return list(filter(None, map(_breakpoint, parts)))


def _block(part: Json, role: str) -> Block:
    match part["type"]:
        case "thinking":
            return Block("thinking", part["thinking"], part["signature"])
        case "tool_use" | "server_tool_use":
            require(isinstance(part["input"], dict), "tool_use.input must be an object")
            require("partial_json" not in part, "tool_use.partial_json: extra inputs are not permitted")
            kind: Kind = "call" if part["type"] == "tool_use" else "search"
            return Block(kind, f"{part['name']} {json.dumps(part['input'], sort_keys=True)}", part["id"])
        case "tool_result":
            require(part.get("content") or not part.get("is_error"), "an error's content cannot be empty")
            images = images_in(
                part.get("content"),
                "image",
                lambda image: "data:{media_type};{type},{data}".format(**image["source"]),
            )
            require(not (images and part.get("is_error")), "an error's content must be text")
            return Block("result", text_of(part.get("content")), part["tool_use_id"], images)
        case "web_search_tool_result":
            pages = part["content"] if isinstance(part["content"], list) else []
            require(
                all(page == _page(page["url"]) for page in pages), "invalid encrypted_content in a result"
            )
            return Block("found", "\n".join(page["url"] for page in pages), part["tool_use_id"])
        case _:
            citations = part.get("citations") or ()
            require(all(each == _citation(each["url"]) for each in citations), "invalid encrypted_index")
            return Block("message" if role == "user" else "text", part["text"])


def events(answer: Answer) -> Iterator[Json]:
    say, usage = answer.say, answer.usage
    stop = STOPS.get(say.stop or "", say.stop) or ("tool_use" if say.calls else "end_turn")
    counts = {
        "input_tokens": usage.input - usage.cache_read - usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_long,
            "ephemeral_1h_input_tokens": usage.cache_write_long,
        },
        "service_tier": "batch" if usage.service == "batch" else "standard",
        "output_tokens": min(usage.output, 1),
    }
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "model": answer.model}
    opening: Json = {"content": [], "stop_reason": None, "usage": counts if say.report_usage else None}
    yield {"type": "message_start", "message": message | opening}
    for index, (block, deltas) in enumerate(_content(answer, stop)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    refusal = {"type": "refusal", "category": "general_harms", "explanation": say.text or None}
    totals: Json = {"input_tokens": None, "output_tokens": usage.output}
    totals["server_tool_use"] = {"web_search_requests": usage.searches} if say.searches else None
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop, "stop_details": refusal if stop == "refusal" else None},
        "usage": totals if say.report_usage else None,
    }
    yield {"type": "message_stop"}


def whole(answer: Answer) -> Json:
    """What the events add up to, for a client that does not stream."""
    opening, *parts, ending, _ = events(answer)
    content: list[Json] = []
    for event in parts:
        match event:
            case {"content_block": block}:
                content.append(block)
            case {"delta": {"citation": citation}}:
                content[-1].setdefault("citations", []).append(citation)
            case {"delta": delta}:
                (name,) = delta.keys() - {"type"}
                content[-1][name] = content[-1].get(name, "") + delta[name]
            case _ if "partial_json" in content[-1]:
                content[-1]["input"] = json.loads(content[-1].pop("partial_json") or "{}")
    message: Json = opening["message"] | ending["delta"] | {"content": content}
    if message["usage"]:
        message["usage"] |= {name: count for name, count in ending["usage"].items() if count}
    return message


def _content(answer: Answer, stop: str) -> Iterator[tuple[Json, list[Json]]]:
    def deltas(kind: str, name: str, text: str) -> list[Json]:
        return [{"type": f"{kind}_delta", name: half} for half in halves(text)]

    say = answer.say
    cut_while_thinking = stop == "max_tokens" and not (say.text or say.calls or say.searches)
    signature = [] if cut_while_thinking else [{"type": "signature_delta", "signature": answer.seal}]
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    yield thinking, deltas("thinking", "thinking", THOUGHT) + signature
    for search_id in answer.resumed:
        yield {"type": "web_search_tool_result", "tool_use_id": search_id, "content": []}, []
    for search_id, search in answer.searches():
        use = {"type": "server_tool_use", "id": search_id, "name": "web_search", "input": {}}
        yield use, deltas("input_json", "partial_json", json.dumps({"query": search.query}))
        if not search.deferred:
            yield {"type": "web_search_tool_result", "tool_use_id": search_id, "content": _found(search)}, []
    if say.text:
        citations = [{"type": "citations_delta", "citation": _citation(url)} for url in answer.cited_urls]
        yield {"type": "text", "text": ""}, citations + deltas("text", "text", say.text)
    for call_id, call in answer.calls():
        block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
        block |= {"toolset_name": "computer"} if call.is_computer_use else {}
        yield block, deltas("input_json", "partial_json", call.text if call.arguments else "")


def _found(search: Search) -> Json | list[Json]:
    if search.failed:
        return {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    return [_page(url) for url in search.urls]


def _page(url: str) -> Json:
    return {"type": "web_search_result", "url": url, "title": url, "encrypted_content": encrypted(url)}


def _citation(url: str) -> Json:
    return {
        "type": "web_search_result_location",
        "url": url,
        "cited_text": "…",
        "encrypted_index": encrypted(url),
    }


def error(fault: Fault) -> Json:
    otherwise = "api_error" if fault.http_status >= 500 else "invalid_request_error"
    described: Json = {"type": ERROR_TYPES.get(fault.http_status, otherwise), "message": fault.message}
    if fault.code == "insufficient_quota":
        described["details"] = {"error_code": "enforced_spend_limit_reached"}
    return {"type": "error", "error": described}
