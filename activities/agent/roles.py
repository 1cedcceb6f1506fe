"""Every role is the same loop with another prompt, tool set and result."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from activities.site import Site
from activities.tools.advice import ADVISED, Consult, SubmitAdvice
from activities.tools.asking import AskHuman, AskPermission
from activities.tools.briefs import ReadArticle, SubmitLabels, SubmitReview
from activities.tools.browsing import Browser
from activities.tools.changes import ReadDiff, RestoreFile
from activities.tools.commanding import SubmitFinalReview, SubmitReassignment
from activities.tools.commands import Run
from activities.tools.conventions import ReadConventions
from activities.tools.editing import Recheck, SubmitOutline, SubmitSynthesis
from activities.tools.files import EditFile, Grep, ListFiles, ReadFile, WriteFile
from activities.tools.findings import SubmitFindings, SubmitJudgements
from activities.tools.lessons import SubmitLessons
from activities.tools.submissions import SubmitCriteria, SubmitPlan, SubmitWork
from activities.tools.tool import Bench, Tool
from activities.tools.verdicts import SubmitVerdicts
from activities.tools.web import Fetch, WebSearch
from activities.workspace.workspace import Workspace
from activities.workspace.workspaces import workspace_name
from loopwright.domain.agents import GaveUp, Submitted
from loopwright.domain.briefings import Briefing, Making, Researching, Verifying
from loopwright.domain.checks import report_path
from loopwright.domain.contracts import Stint
from loopwright.domain.models import Model

SEARCHES_A_REQUEST = 3
READING: tuple[type[Tool], ...] = (ReadFile, ListFiles, Grep)
MAKING: tuple[type[Tool], ...] = (WriteFile, EditFile, RestoreFile, ReadDiff, Run)


@dataclass(frozen=True)
class Role:
    tools: tuple[type[Tool], ...]
    max_output: int  # thinking counts too; each call reserves this much
    searches: int = 0  # that the provider may make within one request
    is_expendable: bool = False  # the run goes on without its result

    def tool(self, name: str) -> type[Tool] | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    async def salvage(self, bench: Bench, reason: str) -> Submitted | GaveUp:
        """What a maker has written is kept, and goes to a person with the reason."""
        if not isinstance(bench.briefing, Making):
            return GaveUp(reason=reason)
        return await SubmitWork(summary=f"The engine stopped it: {reason}", status="impossible").use(bench)


ROLES = {
    "commander": Role((*READING, ReadConventions, AskHuman, SubmitPlan), 24_000),
    "sharpener": Role((*READING, SubmitCriteria), 12_000, is_expendable=True),
    "outliner": Role((AskHuman, SubmitOutline), 12_000),
    "researcher": Role((*READING, Fetch, SubmitFindings), 12_000, is_expendable=True),
    "auditor": Role((SubmitJudgements,), 6_000, is_expendable=True),
    "editor": Role((Recheck, SubmitSynthesis), 24_000),
    "sorter": Role((SubmitLabels,), 24_000, is_expendable=True),
    "highlighter": Role((ReadArticle, SubmitReview), 16_000, is_expendable=True),
    "reflector": Role((SubmitLessons,), 8_000, is_expendable=True),
    "advisor": Role((*READING, SubmitAdvice), 12_000),
    "reassigner": Role((SubmitReassignment,), 4_000, is_expendable=True),
    "reviewer": Role((*READING, ReadConventions, ReadDiff, Run, SubmitFinalReview), 16_000),
    "maker": Role((*READING, ReadConventions, *MAKING, AskHuman, AskPermission, SubmitWork), 32_000),
    "verifier": Role((*READING, ReadConventions, ReadDiff, Run, SubmitVerdicts), 16_000),
}


def role_for(site: Site, briefing: Briefing, model: Model) -> Role:
    role = ROLES[briefing.kind]
    if isinstance(briefing, Making | Verifying) and briefing.task.browser:
        role = replace(role, tools=(*role.tools, Browser))
    if isinstance(briefing, Making) and briefing.is_advised:
        role = replace(role, tools=(Consult, *(ADVISED.get(tool, tool) for tool in role.tools)))
    if not (isinstance(briefing, Researching) and briefing.topic.web):
        return role
    if site.catalog.can_search(model):
        return replace(role, tools=(Fetch, SubmitFindings), searches=SEARCHES_A_REQUEST)
    return replace(role, tools=(*([WebSearch] if site.settings.web.searxng else []), Fetch, SubmitFindings))


@asynccontextmanager
async def workspace_for(site: Site, briefing: Briefing, stint: Stint) -> AsyncIterator[Workspace]:
    """A maker keeps its copy from round to round, a verifier's is thrown away, and readers share one."""
    if not isinstance(briefing, Making | Verifying):
        yield await site.workspaces.shared(briefing.snapshot)
        return
    async with site.workspaces.use(
        workspace_name(briefing.kind, briefing.task.id),
        briefing.snapshot,
        purpose=briefing.base if isinstance(briefing, Making) else stint.assignment.id,
        environment=await site.environment(stint.environment),
        committed=briefing.base if isinstance(briefing, Making) else None,
        exclude=[f"/{path}" for path in map(report_path, briefing.criteria) if path],
    ) as workspace:
        yield workspace
