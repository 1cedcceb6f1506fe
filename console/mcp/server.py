"""The tools. None answers a gate and no link carries the inbox's token, so only the person decides."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from shlex import quote
from typing import Annotated, Any, Literal, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from sqlalchemy.exc import OperationalError

from console.client import backlogs, jobs, run_files, searching, starting, steering, transcripts
from console.client import documents as run_documents
from console.client.engine import Engine
from console.client.patience import advice_at_the_start
from console.client.verify import request as verify_request
from console.mcp.skill import instructions
from console.mcp.verifications import Verifications
from loopwright.domain.core.errors import BadInput, Invalid
from loopwright.domain.core.job import BACKLOG_GOAL
from loopwright.domain.core.status import Status
from loopwright.domain.gates.gate import Gate, since_name
from loopwright.domain.text.strings import abridge, pages
from loopwright.store import runs
from loopwright.store.backends import cause_of
from worker.supervisor.inbox import inbox_url, run_path

T = TypeVar("T")
Json = dict[str, Any]

PAGE = 30_000  # characters; hosts cut a result at about 10,000 tokens
LONGEST_WAIT = 45  # seconds; Codex gives up on a call after 60
QUICK = 10  # seconds within which `verify` answers with its verdict rather than an id
MOST_JOBS_TOLD = 60  # of a backlog, for the same reason as PAGE; its report has them all
SPEND = ("cost_usd", "unconfirmed_usd", "at_list_prices")
READS = ToolAnnotations(read_only_hint=True)
ACTS = ToolAnnotations(destructive_hint=False)

Folder = Annotated[str, Field(description="The project; by default the folder in which the server started.")]
Checks = Annotated[list[str], Field(description="Shell commands that must pass, such as `pytest -q`.")]
Setup = Annotated[str | None, Field(description="A command that installs dependencies, or `auto`.")]
Patient = Annotated[
    bool, Field(description="Hours slower, at the providers' cheaper tiers; only if the person chose that.")
]
Page = Annotated[int, Field(ge=1)]


def build(engine: Engine) -> MCPServer:
    server = MCPServer(
        "loopwright", instructions=instructions(), version=version("loopwright"), log_level="ERROR"
    )
    verifications = Verifications()

    @server.tool(annotations=ACTS)
    async def start(
        goal: Annotated[str, Field(description="Complete in itself: its agents have not seen this talk.")],
        checks: Checks = [],  # noqa: B006
        kind: Literal["loop", "mission", "research"] | None = None,
        setup: Setup = None,
        usd: Annotated[float | None, Field(description="The budget; give it only if the person did.")] = None,
        mcp: Annotated[list[str], Field(description="MCP servers from Loopwright's settings.")] = [],  # noqa: B006
        patient: Patient = False,
        folder: Folder = ".",
    ) -> Json:
        """Start a job, and get its id at once. With checks it is a loop, and otherwise a mission."""
        options = jobs.Options(kind, checks, setup, usd, minutes=None, unattended=False, patient=patient)
        return await _in_thread(
            lambda: _start(engine, jobs.Goal(goal, Path(folder).expanduser(), mcp), options)
        )

    @server.tool(annotations=ACTS)
    async def start_backlog(
        goals: Annotated[list[str], Field(description="One for each job, each complete in itself.")] = [],  # noqa: B006
        issues: Annotated[str | None, Field(description="A label: its open issues become jobs.")] = None,
        checks: Checks = [],  # noqa: B006
        setup: Setup = None,
        usd: Annotated[float | None, Field(description="In all; only if the person gave it.")] = None,
        patient: Patient = False,
        folder: Folder = ".",
    ) -> Json:
        """Start many jobs under one budget, a few at a time. `status` then has the result of each."""
        options = jobs.Options("backlog", checks, setup, usd, minutes=None, unattended=False, patient=patient)
        listed = {"jobs": [{"goal": goal} for goal in goals], "issues": issues}
        whole = jobs.Goal(BACKLOG_GOAL, Path(folder).expanduser(), more=listed)
        return await _in_thread(lambda: _start(engine, whole, options))

    @server.tool(annotations=READS)
    async def status(
        id: str,
        wait: Annotated[
            float, Field(ge=0, le=LONGEST_WAIT, description="Seconds, for a gate or its end.")
        ] = 0,
    ) -> Json:
        """Where a run stands: its criteria, cost and agents, and the gates that wait for the person."""
        if id in verifications:
            with _told_to_the_model():
                return await verifications.standing(id, wait)
        return await _in_thread(lambda: _shown(engine, engine.standing(id, wait)))

    @server.tool(name="list", annotations=READS)
    async def list_runs(
        last: Annotated[int, Field(ge=1, le=100)] = 20,
        words: Annotated[str, Field(description="Each must be in the run's id, name, goal or summary.")] = "",
        kind: str = "",
        state: Annotated[str, Field(description="Such as open, waiting, accepted or failed.")] = "",
    ) -> Json:
        """The latest runs that match, newest first."""
        listed = await _in_thread(
            lambda: searching.newest(engine, searching.RunFilter(words, kind, state), last)
        )
        brief = {"id", "name", "kind", "goal", "state", "outcome", *SPEND}
        return {"runs": [run.status.model_dump(include=brief) for run in listed]}

    @server.tool(annotations=READS, structured_output=False)
    async def documents(
        id: str, name: Literal["report", "plan", "research", "brief", "log"] = "report", page: Page = 1
    ) -> str:
        """One of a run's documents, as Markdown."""
        text = await _in_thread(lambda: run_documents.read(engine, id, name))
        return _page(text or f"Run `{id}` has no {name}.", page)

    @server.tool(annotations=READS, structured_output=False)
    async def diff(
        id: str,
        since: Annotated[int | None, Field(description="Only what changed after this round.")] = None,
        page: Page = 1,
    ) -> str:
        """A run's changes so far. They reach the folder only if the person delivers them."""
        if since is None:
            text = await _in_thread(lambda: run_documents.read(engine, id, "diff"))
        else:
            text = await _in_thread(lambda: run_files.masked_diff_since(engine, id, since))
        return _page(text or "No file has changed.", page)

    @server.tool(annotations=ACTS, structured_output=False)
    async def steer(id: str, text: str) -> str:
        """Pass on something that the person said. Every agent of the run reads it as their words."""
        return await _in_thread(lambda: steering.steer(engine, id, text))

    @server.tool(annotations=ACTS)
    async def cancel(id: str) -> Json:
        """Stop a run. Its work is kept, and the person can resume it."""
        if id in verifications:
            return await verifications.cancel(id)
        return await _in_thread(lambda: _shown(engine, steering.cancel(engine, id)))

    @server.tool(annotations=ACTS)
    async def verify(
        goal: Annotated[str, Field(description="What the change was meant to do, in the person's words.")],
        checks: Checks,
        base: Annotated[
            str | None, Field(description="By default, where it left the default branch.")
        ] = None,
        setup: Setup = None,
        allow_test_changes: Annotated[bool, Field(description="Only if the person allowed that.")] = False,
        folder: Folder = ".",
    ) -> Json:
        """Prove the change in the working tree, by checks on a clean copy and an independent verifier.

        It writes nothing. If it takes long, it returns an id for `status`.
        """
        options = verify_request.Options(checks, base, setup, allow_test_changes)
        wanted = await _in_thread(
            lambda: verify_request.read(jobs.Goal(goal, Path(folder).expanduser()), options)
        )
        with _told_to_the_model():
            return await verifications.standing(verifications.begin(wanted), QUICK)

    return server


async def _in_thread(operation: Callable[[], T]) -> T:
    with _told_to_the_model():
        return await asyncio.to_thread(operation)


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    """The SDK hides the message of any other exception."""
    try:
        yield
    except Invalid as error:
        raise ToolError(str(error.naming({"limits.usd": "`usd`", "criteria": "`checks`"}))) from None
    except BadInput as error:
        raise ToolError(str(error)) from None
    except OperationalError as error:
        raise ToolError(f"The store failed: {cause_of(error)}. Try again once it is back.") from None


def _start(engine: Engine, goal: jobs.Goal, options: jobs.Options) -> Json:
    order = jobs.read(goal, options)
    started = _shown(engine, starting.start(engine, order, None))
    notes = {
        "patience": advice_at_the_start(engine.settings, order),
        "warning": order.starts_empty and jobs.STARTS_EMPTY,
    }
    return started | {name: words for name, words in notes.items() if words}


def _shown(engine: Engine, status: Status) -> Json:
    inbox = inbox_url(engine.settings)

    def for_the_person(gate: str = "") -> str:
        return (
            f"{inbox}{run_path(status.id, gate)}" if inbox else f"Type: loopwright watch {quote(status.id)}"
        )

    told = {"id", "kind", "state", "outcome", "criteria", "diffstat", *SPEND, "limit_usd", "delivery"}
    gates = [
        gate.model_dump(include={"kind", "question", "facts", "remarks", "unread"}, exclude_defaults=True)
        | _since_the_last_look(engine, status.id, gate)
        | {"link": for_the_person(gate.id)}
        for gate in status.gates
    ]
    outage = None if status.outcome else engine.outage()
    extra = {"headline": outage or status.headline, "link": for_the_person(), "waits_for_the_person": gates}
    state = None if status.outcome else engine.store.read_now(runs.state, engine.published(status.id).key)
    agents = list(map(str, transcripts.at_work(engine, state))) if state else []
    if status.kind == "backlog":
        results = backlogs.results(engine, status.id)
        brief = {"id", "title", "group", "detail", "usd"}
        listed = [job.model_dump(include=brief) for _, _, some in results.sections() for job in some]
        extra |= {"summary": results.summary, "jobs": listed[:MOST_JOBS_TOLD]}
    return status.model_dump(mode="json", include=told) | extra | {"agents": agents}


def _since_the_last_look(engine: Engine, run_id: str, gate: Gate) -> Json:
    if not (look := gate.last_look):
        return {}
    changes = abridge(run_documents.read(engine, run_id, since_name(gate.id)), 4_000) or look.news
    return {"last_look": {"round": look.round, "note": look.answer.in_full, "changes_since": changes}}


def _page(text: str, number: int) -> str:
    parts = pages(text, PAGE)
    if number > len(parts):
        raise ToolError(f"Its last page is {len(parts)}.")
    return f"{parts[number - 1]}\n[Page {number} of {len(parts)}.]" if len(parts) > 1 else text
