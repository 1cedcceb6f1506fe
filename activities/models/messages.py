"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator

from activities.models import computer_use
from activities.models.connection import Connection
from activities.models.resending import (
    THINKING,
    awaits_search,
    never_blank,
    parse_arguments,
    without_trailing,
)
from activities.models.types import Json, Reply, Request, Stop, ToolCall, Turn, Unavailable
from activities.models.usage_estimate import CallProgress
from loopwright.domain.agents.models import Model, Usage

CACHED, CACHED_LONG = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
# Later versions run code on the provider's side to filter results. This one only searches.
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "pause_turn": "paused",
    "max_tokens": "truncated",
    "refusal": "refused",
    "model_context_window_exceeded": "context_full",
    "schema_enforcement_failed": "discarded",
}
STREAMED_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Messages:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def complete(self, request: Request) -> Reply:
        body = body_of(request)
        if not request.max_output:  # it only renews the cache, and may not stream
            if not (answer := await self._connection.fetch("/v1/messages", body)):
                raise Unavailable(f"{request.model.without_effort} was not found.")
            return reply_from(json.loads(answer), request.model)
        if self._connection.endpoint.cloud and request.cache != "none":
            _move_breakpoint_to_last_words(body)
        async with (
            self._connection.shared_prompts.turn_of(request) as let_others_follow,
            self._connection.stream("/v1/messages", body, request.progress) as events,
        ):
            let_others_follow()
            message = await assemble(events, request.progress)
            if not message.get("stop_reason"):
                raise self._connection.cut_short()
            return reply_from(message, request.model)

    async def look_up(self, model: Model) -> bool:
        entry = await self._connection.describe(model.name)
        if entry is None:
            return False
        if entry.get("lifecycle") == "retired":
            raise Unavailable(f"{model.without_effort} is retired. Choose another model.")
        if model.effort is None:
            return True
        efforts = (entry.get("capabilities") or {}).get("effort")
        if not efforts:
            return False
        offered = [name for name, level in efforts.items() if isinstance(level, dict) and level["supported"]]
        if model.effort not in offered:
            fix = f"Use one of: {', '.join(offered)}" if offered else f"Leave out @{model.effort}"
            raise Unavailable(f"{model.without_effort} does not take the effort `{model.effort}`. {fix}.")
        return True


def body_of(request: Request) -> Json:
    cached = CACHED_LONG if request.cache == "long" else CACHED
    body: Json = {
        "model": request.model.name,
        "max_tokens": request.max_output,
        "messages": transcript(request),
    }
    if request.cache != "none":
        body["cache_control"] = cached
    if shared := request.shared_opening:
        first = body["messages"][0]["content"]
        own = {"type": "text", "text": first[0]["text"].removeprefix(shared)}
        first[:1] = {"type": "text", "text": shared, "cache_control": cached}, own
    if request.system.strip():
        # A breakpoint of its own lets conversations in the same role share the tools and the system prompt.
        body["system"] = [{"type": "text", "text": request.system, "cache_control": cached}]
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    if request.computer_use:
        body["tools"].append(computer_use.ANTHROPIC_TOOL)
    if request.searches:
        body.setdefault("tools", []).append(WEB_SEARCH | {"max_uses": request.searches})
    if request.model.effort:
        body["output_config"] = {"effort": request.model.effort}
    return body


def _move_breakpoint_to_last_words(body: Json) -> None:
    """Bedrock and Vertex reject `cache_control` on the request as a whole."""
    last = next(message for message in reversed(body["messages"]) if message["role"] == "user")
    last["content"][-1]["cache_control"] = body.pop("cache_control")


def transcript(request: Request) -> list[Json]:
    messages: list[Json] = []
    toolsets: dict[str, str] = {}  # by call, since a result must name its call's toolset
    for turn in request.turns:
        role, blocks = "assistant" if turn.kind == "reply" else "user", _blocks(turn, request)
        if turn.kind == "reply":
            toolsets = {block["id"]: block["toolset_name"] for block in blocks if block.get("toolset_name")}
        elif turn.kind == "result" and turn.call_id in toolsets:
            blocks[0]["toolset_name"] = toolsets[turn.call_id]
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"].extend(blocks)
        elif blocks:
            messages.append({"role": role, "content": list(blocks)})
    return messages


def _blocks(turn: Turn, request: Request) -> list[Json]:
    if turn.kind == "reply":
        return turn.native
    text = never_blank(turn.text)
    if turn.kind == "message":
        return [{"type": "text", "text": text}]
    content = [{"type": "text", "text": text}, _image(request.images[turn.image.ref])] if turn.image else text
    return [
        {"type": "tool_result", "tool_use_id": turn.call_id, "content": content, "is_error": turn.is_error}
    ]


def _image(data_url: str) -> Json:
    media_type, _, data = data_url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


async def assemble(events: AsyncIterator[Json], progress: CallProgress) -> Json:
    """The whole message, with each call's input still as text in `partial_json`."""
    message: Json = {}
    counts: Json = {}
    blocks: dict[int, Json] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    async for event in events:
        match event["type"]:
            case "content_block_delta" if name := STREAMED_FIELDS.get(event["delta"]["type"]):
                pieces[event["index"], name].append(event["delta"][name])
            case "content_block_delta" if citation := event["delta"].get("citation"):
                block = blocks[event["index"]]
                block["citations"] = [*(block.get("citations") or ()), citation]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "message_start":
                message = event["message"]
                counts = message.get("usage") or {}
                progress.count_input(_usage(counts))
            case "message_delta":
                message |= event["delta"]
                counts |= {name: count for name, count in (event.get("usage") or {}).items() if count}
    for (index, name), parts in pieces.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
    return message | {"content": list(blocks.values()), "usage": counts}


def reply_from(message: Json, model: Model) -> Reply:
    blocks, calls = message["content"], []
    for block in blocks:
        if "input" in block:
            arguments = block.pop("partial_json", "") or json.dumps(block["input"])
            block["input"] = parse_arguments(arguments) or {}
            if block["type"] == "tool_use":
                call = ToolCall(id=block["id"], name=block["name"], arguments=arguments)
                is_computer_use = block.get("toolset_name") == computer_use.TOOLSET
                calls.append(computer_use.from_anthropic(call) if is_computer_use else call)
    stop = STOPS.get(message["stop_reason"], "discarded")
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    native = _to_send_back(blocks, stop)
    searches = [block for block in blocks if block["type"] == "server_tool_use"]
    return Reply(
        stop="done" if stop == "paused" and calls else stop,  # calls cannot go back unanswered
        native=native,
        text=_refusal(message.get("stop_details") or {}) if stop == "refused" else text,
        calls=calls if native else [],
        usage=_usage(message["usage"]),
        served_by=message.get("model") or model.name,
        searched=[str(query) for block in searches if (query := block["input"].get("query"))],
    )


def _to_send_back(blocks: list[Json], stop: Stop) -> list[Json]:
    """Thinking is bound to its whole turn, so such a turn goes back as it came or not at all."""
    said = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    if all(block["type"] in THINKING for block in said):
        return []
    if stop == "truncated" and (blocks[-1]["type"] in THINKING or awaits_search(blocks)):
        return []  # nothing may follow either
    has_thinking = any(block["type"] in THINKING for block in blocks)
    return without_trailing(THINKING, blocks) if has_thinking else said  # only there may a text be blank


def _refusal(details: Json) -> str:
    reason = details.get("explanation") or "The model declined to answer."
    return f"{reason} (category: {details['category']})" if details.get("category") else reason


def _usage(counts: Json) -> Usage | None:
    if not counts:
        return None
    read, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
    return Usage(
        input=(counts.get("input_tokens") or 0) + read + written,
        cache_read=read,
        cache_write=written,
        cache_write_long=(counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
        output=counts.get("output_tokens") or 0,
        searches=(counts.get("server_tool_use") or {}).get("web_search_requests") or 0,
        service="batch" if counts.get("service_tier") == "batch" else "normal",
    )
