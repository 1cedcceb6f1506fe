"""OpenAI's Responses API, with nothing stored on the provider's side."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import groupby

from activities.models import computer_use
from activities.models.endpoint import Endpoint
from activities.models.failures import Failure
from activities.models.openai_family import FILTERED, OpenAIFamily, cached_but_not_stored, read_usage
from activities.models.resending import never_blank, replayable_arguments, without_trailing
from activities.models.types import Json, Reply, Request, Stop, ToolCall, ToolResult, Turn
from loopwright.domain.agents.models import Model, Usage

POLICY_CODES = (
    "misalignment_policy_violation",
    "bio_policy",
    "invalid_prompt",
    "image_content_policy_violation",
)
TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
WEB_SEARCH = {
    "type": "web_search",
    "external_web_access": False,  # or the model could have the provider open any address that a page names
    "user_location": {"type": "approximate"},  # left unsaid, it is the United States
}


class Responses(OpenAIFamily):
    async def complete(self, request: Request) -> Reply:
        items: list[Json] = []
        response: Json | None = None
        body = body_of(request, self._connection.endpoint)
        async with self._connection.stream("/responses", body, request.progress) as events:
            async for event in events:
                match event.get("type"):
                    case "response.output_item.done":  # only here is the encrypted reasoning whole
                        items.append(event["item"])
                    case "response.completed" | "response.incomplete" | "response.failed":
                        response = event["response"]
                    case "error":
                        raise Failure.read(event).as_error(self._connection.endpoint)
            if response is None:
                raise self._connection.cut_short()
            if failure := failure_in(response):
                raise failure.as_error(self._connection.endpoint)
            return reply_from(response, items or response.get("output") or [], request.model)


def failure_in(response: Json) -> Failure | None:
    """A refusal on grounds of policy is a reply."""
    error = response.get("error") or {}
    has_failed = response.get("status") == "failed" and error.get("code") not in POLICY_CODES
    return Failure.read(error) if has_failed else None


def body_of(request: Request, endpoint: Endpoint) -> Json:
    body: Json = cached_but_not_stored(request) | {
        "model": request.model.name,
        "max_output_tokens": request.max_output,
        "input": list(_transcript(request)),
    }
    if request.system:
        body["instructions"] = request.system
    if request.tools:
        # Left unsaid, `strict` is on, and every optional parameter becomes required.
        body["tools"] = [{"type": "function", "strict": False, **dict(tool)} for tool in request.tools]
    if request.computer_use:
        body["tools"].append(computer_use.OPENAI_TOOL)
    if request.searches:
        body.setdefault("tools", []).append(WEB_SEARCH)
        body["max_tool_calls"] = request.searches
    if request.model.effort:
        body["reasoning"] = {"effort": request.model.effort}
    if request.service == "flex":
        body["service_tier"] = "flex"
    if endpoint.cloud:  # OpenAI sends it unasked, but Azure may not
        body["include"] = ["reasoning.encrypted_content"]
    elif endpoint.name == "openai" and TAKES_BREAKPOINTS.match(request.model.name):
        _share_opening(body, request.shared_opening)
    return body


def _share_opening(body: Json, shared: str) -> None:
    """Conversations find each other's entries only under one key, and at a breakpoint."""
    if shared:
        own = body["input"][0]["content"].removeprefix(shared)
        marked = {"type": "input_text", "text": shared, "prompt_cache_breakpoint": {"mode": "explicit"}}
        body["input"][0] = {"role": "user", "content": [marked, {"type": "input_text", "text": own}]}
        body["prompt_cache_key"] = sha256(shared.encode(errors="replace")).hexdigest()


def _transcript(request: Request) -> Iterator[Json]:
    """A computer call's output holds no words, so any that the model needs follow the turn's outputs."""
    computer_calls: dict[str, Json] = {}
    for _, alike in groupby(request.turns, lambda turn: turn.kind):
        remarks = []
        for turn in alike:
            if turn.kind == "reply":
                computer_calls = {
                    each["call_id"]: each for each in turn.native if each["type"] == "computer_call"
                }
            if turn.kind == "result" and turn.call_id in computer_calls:
                yield _computer_output(computer_calls[turn.call_id], turn, request)
                if turn.is_error or not turn.at_stake:  # it failed, or no application is running
                    remarks.append(f"The result of {turn.call_id}: {turn.text}")
            else:
                yield from items_of(turn, request)
        if remarks:
            yield {"role": "user", "content": "\n\n".join(remarks)}


def _computer_output(call: Json, result: ToolResult, request: Request) -> Json:
    """Safety checks must be acknowledged even if the call was not carried out, which takes a person's yes."""
    picture = request.images[result.image.ref] if result.image else computer_use.NO_SCREENSHOT
    return {
        "type": "computer_call_output",
        "call_id": result.call_id,
        "output": {"type": "computer_screenshot", "image_url": picture},
    } | ({"acknowledged_safety_checks": checks} if (checks := call.get("pending_safety_checks")) else {})


def items_of(turn: Turn, request: Request) -> list[Json]:
    if turn.kind == "reply":
        return turn.native
    if turn.kind == "message":
        return [{"role": "user", "content": never_blank(turn.text)}]
    output: str | list[Json] = never_blank(turn.text)
    if turn.image:
        image = {"type": "input_image", "image_url": request.images[turn.image.ref], "detail": "high"}
        output = [{"type": "input_text", "text": output}, image]
    return [{"type": "function_call_output", "call_id": turn.call_id, "output": output}]


def reply_from(response: Json, items: list[Json], model: Model) -> Reply:
    calls = []
    for item in items:
        if item["type"] == "function_call":
            arguments = item.get("arguments") or "{}"
            calls.append(ToolCall(id=item["call_id"], name=item["name"], arguments=arguments))
            item["arguments"] = replayable_arguments(arguments)
        elif item["type"] == "computer_call":
            calls.append(computer_use.from_openai(item))
    parts = [part for item in items if item["type"] == "message" for part in item.get("content") or ()]
    stop, text = _outcome(response, parts)
    actions = [item.get("action") or {} for item in items if item["type"] == "web_search_call"]
    searches = [action for action in actions if action.get("type") == "search"]
    return Reply(
        stop=stop,
        native=without_trailing(("reasoning",), [item for item in items if _is_whole(item)]),
        text=text,
        calls=calls,
        usage=_usage(response, len(searches)),
        served_by=response.get("model") or model.name,
        searched=[
            query for each in searches for query in each.get("queries") or [each.get("query")] if query
        ],
    )


def _usage(response: Json, searches_seen: int) -> Usage | None:
    usage = read_usage(response.get("usage"), "input_tokens", "output_tokens")
    billed = (response.get("tool_usage") or {}).get("web_search") or {}
    service = "flex" if response.get("service_tier") == "flex" else "normal"  # whatever was asked for
    searches = billed.get("num_requests", searches_seen)
    return usage and usage.model_copy(update={"searches": searches, "service": service})


def _outcome(response: Json, parts: list[Json]) -> tuple[Stop, str]:
    if error := response.get("error"):
        return "refused", f"{error.get('message')} ({error.get('code')})"
    if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
        return "refused", "".join(refusals)
    if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
        return "refused", FILTERED
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    return "truncated" if response.get("status") == "incomplete" else "done", text


def _is_whole(item: Json) -> bool:
    """An item with nothing but an id would be looked for in the provider's store, where it is not."""
    return item["type"] not in ("reasoning", "message") or bool(
        item.get("encrypted_content") or item.get("content")
    )
