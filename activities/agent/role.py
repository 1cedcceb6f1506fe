"""The base class of the roles in `activities/roles/`.

Every role runs the same loop, and varies only its prompts, tools, workspace and result.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any, Generic, TypeVar

from activities.environment.history import recent_messages
from activities.mcp.servers import configured_for
from activities.runtime.context import RunContext
from activities.tools.files import Grep, ListFiles, ReadFile
from activities.tools.mcp import CallMcp
from activities.tools.tool import Tool, ToolContext
from activities.workspace.workspace import Workspace
from loopwright.domain.agents.assignments import GaveUp, Submitted
from loopwright.domain.agents.briefings import Briefing
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import AgentTurnsInput

B = TypeVar("B", bound=Briefing)

READING: tuple[type[Tool], ...] = (ReadFile, ListFiles, Grep)


class Role(Generic[B]):
    briefing_type: type[B]
    tools: tuple[type[Tool], ...]
    acts_with: tuple[type[Tool], ...] = ()  # it may submit without reading that such a call succeeded
    max_output: int  # tokens that a reply may need; a high effort or a truncation raises the cap above it
    searches = 0  # how many web searches the provider may make within one request
    is_expendable = False  # if it gives no result, the run goes on without one
    reads_conventions = False  # the project's AGENTS.md is put before its first assignment
    mcp_tool: type[CallMcp] | None = None  # it is added to `tools` if the job has a server for this agent

    def __init__(self, run: RunContext, briefing: B, model: Model) -> None:
        self.run, self.briefing = run, briefing
        self.equip(model)
        if self.mcp_tool and configured_for(run, briefing):
            self.tools = (*self.tools, self.mcp_tool)

    def equip(self, model: Model) -> None:
        """Changes `tools` to suit this briefing and model."""

    @property
    def expected_wait(self) -> float:
        """The seconds that are likely to pass between two of its turns, at least once."""
        return 0

    @property
    def chance_of_more(self) -> float:
        """That its conversation gets another assignment, with no person to wait for."""
        return 0

    @property
    def diff_pages(self) -> int:
        """How many pages of the work's diff its first message may hold."""
        return 1

    async def facts(self, context: ToolContext) -> dict[str, Any]:
        """Extra variables for `opening.md`.

        A briefing holds only digests of long texts, so load those here.
        """
        return {}

    @asynccontextmanager
    async def workspace(self, request: AgentTurnsInput) -> AsyncIterator[Workspace]:
        """Roles that only read share one copy of each snapshot."""
        yield await self.run.workspaces.shared(self.briefing.snapshot)

    async def salvage(self, context: ToolContext, reason: str) -> Submitted | GaveUp:
        """The result when the engine stops the agent before it has submitted one."""
        return GaveUp(reason=reason)

    def tool(self, name: str) -> type[Tool] | None:
        return next((tool for tool in self.tools if tool.name == name), None)


def role_for(run: RunContext, briefing_json: str, model: Model) -> Role[Any]:
    """Imports the role from the folder in `activities/roles/` that is named after the briefing's `kind`."""
    role: type[Role[Any]] = import_module(f"activities.roles.{json.loads(briefing_json)['kind']}").ROLE
    return role(run, role.briefing_type.model_validate_json(briefing_json), model)


async def commit_log(context: ToolContext) -> list[str]:
    """The project's latest commit messages, from the history that the agent's commands can read too."""
    history = context.workspace.mounted and context.workspace.mounted.environment.history
    return await asyncio.to_thread(recent_messages, context.run.snapshots, history) if history else []
