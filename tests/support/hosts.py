"""MCP hosts: a bare client, and a model that makes Claude Code or Codex call one of our tools."""

import json
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from loopwright.domain.agents.models import Usage
from loopwright.testing import Call, Say, messages, responses
from loopwright.testing.listener import Listener, Response
from loopwright.testing.wire import Answer
from tests.support.stack import BIN


@asynccontextmanager
async def hosted(stack, folder):
    command = StdioServerParameters(command=str(BIN / "loopwright"), args=["mcp"], env=stack.env, cwd=folder)
    async with Client(command) as client:

        async def use(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails, result.content
            return result.structured_content or result.content[0].text

        yield client, use


class HostsModel:
    def __init__(self, tool, arguments):
        self.name, self.arguments, self.requests = f"mcp__loopwright__{tool}", arguments, []
        self._listener = Listener(self._respond)

    def __enter__(self):
        self._listener.start()
        return self

    def __exit__(self, *_):
        self._listener.stop()

    def command(self, host):
        """Each would ask the person before it calls the tool, so that is allowed ahead."""
        url = self._listener.url
        if host == "claude":
            env = {
                "ANTHROPIC_BASE_URL": url,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",  # on a busy machine it would begin without us
            }
            settings = json.dumps({"env": env})
            return f"claude -p Go --settings '{settings}' --allowedTools mcp__loopwright"
        server = "-c mcp_servers.loopwright"
        options = f"{server}.required=true {server}.default_tools_approval_mode=approve"
        return f"codex exec Go -c model_providers.scripted.base_url={url}/v1 {options}"

    def _respond(self, path, headers, raw):
        if not path.endswith(("/messages", "/responses")):
            return Response(404, b"{}")
        self.requests.append(body := json.loads(raw))
        wire, is_first = messages if "messages" in body else responses, len(self.requests) == 1
        say = Say(calls=[Call(self.name, self.arguments)]) if is_first and wire is messages else Say("Done.")
        events = list(wire.events(Answer(say, body["model"], str(len(self.requests)), "seal", Usage())))
        if is_first and wire is responses:  # Codex's models call tools from JavaScript
            script = f"text(await tools.{self.name}({json.dumps(self.arguments)}))"
            item = {"type": "custom_tool_call", "call_id": "call", "name": "exec", "input": script}
            events.insert(-1, {"type": "response.output_item.done", "item": item})
        frames = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return Response(200, frames.encode(), {"content-type": "text/event-stream"})
