"""A tool is a model of its arguments that can act. Its docstring is what the agent reads."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar

from pydantic import BaseModel, model_validator

from activities.browser.session import Session
from activities.models.types import Flag, Image, ToolCall, ToolResult, ToolSpec
from activities.runtime.context import RunContext
from activities.runtime.sessions import Sessions
from activities.workspace.shell import Shell
from activities.workspace.workspace import Workspace
from loopwright.domain.agents.arguments import as_meant
from loopwright.domain.agents.assignments import Consultation, Response, Submitted
from loopwright.domain.agents.briefings import Briefing
from loopwright.domain.agents.schemas import lean
from loopwright.domain.gates.permissions import Ask, Grants

MAX_RESULT = 30_000


class TextWithImage(NamedTuple):
    text: str
    image: Image


class FlaggedText(NamedTuple):
    text: str
    flag: Flag | None


Kind = TypeVar("Kind")
Observation = tuple[ToolCall, ToolResult]
ToolReturn = str | TextWithImage | FlaggedText | Submitted | Ask | Consultation


class ToolError(Exception):
    """Goes back to the model, which can try something else."""

    def __init__(self, message: str, flag: Flag | None = None) -> None:
        super().__init__(message)
        self.flag = flag


@dataclass(frozen=True)
class ToolContext:
    """What one tool call has at hand."""

    run: RunContext
    workspace: Workspace
    briefing: Briefing
    grants: Grants
    observations: Sequence[Observation] = ()
    agent: str = ""
    sessions: Sessions = field(default_factory=Sessions)
    is_last_of_its_tool: bool = True  # no later call in the same reply is to this tool
    call_key: str = ""  # the same on every attempt at this call
    response: Response | None = None  # a person's answer to this very call
    diff_pages_given: int = 1  # in a judge's first message
    browser: Session | None = None  # if the contract has one

    def briefing_as(self, kind: type[Kind]) -> Kind:
        assert isinstance(self.briefing, kind), "a role has only the tools that suit its briefing"
        return self.briefing

    @property
    def shell(self) -> Shell:
        return Shell(self.run, self.workspace)


class Tool(BaseModel, extra="forbid", frozen=True):
    name: ClassVar[str]
    repeatable: ClassVar[bool] = True  # safe to use again when a crash lost its result
    stops_at_failure: ClassVar[bool] = (
        False  # after one call fails, the reply's other calls to it are not run
    )

    @abstractmethod
    async def use(self, context: ToolContext) -> ToolReturn: ...

    @classmethod
    async def is_of_use(cls, context: ToolContext) -> bool:
        """Whether to offer it in a new conversation, every turn of which pays for its schema."""
        return True

    @classmethod
    def needless_arguments(cls, context: ToolContext) -> set[str]:
        """Those that this conversation cannot use, and so need not be told of."""
        return set()

    @model_validator(mode="before")
    @classmethod
    def _read_as_meant(cls, arguments: Any) -> Any:
        return as_meant(arguments, cls._schema())

    @classmethod
    @cache
    def spec(cls, *without: str) -> ToolSpec:
        schema = lean(cls._schema(), without)
        return ToolSpec(name=cls.name, description=schema.pop("description"), parameters=schema)

    @classmethod
    @cache
    def _schema(cls) -> dict[str, Any]:
        return cls.model_json_schema()
