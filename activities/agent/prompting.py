"""Prompts are files. This fills them in."""

import asyncio
from collections import defaultdict
from datetime import date
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json

from activities.agent.role import Role
from activities.agent.transcript import Note
from activities.mcp.servers import Server, configured
from activities.tools.conventions import select_conventions
from activities.tools.files import FILES_SHOWN
from activities.tools.tool import ToolContext
from activities.tools.web import WebSearch
from loopwright.domain.agents.briefings import (
    Briefing,
    ResearcherBriefing,
    VerifierBriefing,
)
from loopwright.domain.core.job import Job, MissionJob
from loopwright.domain.proof.evidence import naming_commands
from loopwright.domain.proof.rounds import EMPTY, alike, failed
from loopwright.domain.text.strings import abridge, listing, shorten, tagged

LONGEST_LIST_OF_TOOLS = 20_000  # characters; a longer one is given without the schemas


def _by_folder(paths: list[str]) -> str:
    """Each folder is spelt out once."""
    folders = defaultdict(list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders[folder or "."].append(name)
    return "\n".join(f"{folder}/: {', '.join(names)}" for folder, names in sorted(folders.items()))


_PROMPTS = Environment(
    loader=ChoiceLoader([PackageLoader("activities", "roles"), PackageLoader("activities.agent", "prompts")]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_PROMPTS.filters |= {
    "tagged": tagged,
    "abridge": abridge,
    "shorten": shorten,
    "listing": listing,
    "failed": failed,
    "alike": alike,
    "naming_commands": naming_commands,
    "by_folder": _by_folder,
    "json": lambda value: to_json(value).decode(),
}


def system_prompt(briefing: Briefing, job: Job) -> str:
    """It varies only with the kind of work, so that agents of one kind share a cached prefix."""
    template = _PROMPTS.get_template(f"{briefing.kind}/system.md")
    return template.render(dict(briefing), job=job, is_mission=isinstance(job, MissionJob))


def notice(name: str, **details: object) -> str:
    return _PROMPTS.get_template("notices.md").render(notice=name, **details).strip()


async def opening(context: ToolContext, role: Role[Any], *, continuing: bool) -> Note:
    """The message that sets an assignment. It is short when the conversation has had one before."""
    briefing, run, diff_pages = context.briefing, context.run, role.diff_pages
    listed = context.run.snapshots.files
    files = () if briefing.snapshot == EMPTY else await asyncio.to_thread(listed, briefing.snapshot)
    facts = dict(briefing) | await role.facts(context)
    facts |= {
        "job": run.job,
        "mcp_servers": configured(run),
        "signed_in": [login.site for login in run.fetcher.sign_ins(run.job.sources).logins],
        "grants": context.grants,
        "continuing": continuing,
        "today": date.today(),
        "is_mission": isinstance(run.job, MissionJob),
        "can_search": role.searches or role.tool(WebSearch.name),
        "files": sorted(sorted(files, key=lambda path: path.count("/"))[:FILES_SHOWN]),
        "file_count": len(files),
        "diff_pages": diff_pages,
    }
    first = "" if continuing else await _background(context, role)
    if isinstance(briefing, VerifierBriefing):
        first += _PROMPTS.get_template("verifier/work.md").render(facts) + "\n"
    first = run.mask(first.lstrip())
    rest = run.mask(_PROMPTS.get_template(f"{briefing.kind}/opening.md").render(facts).strip())
    is_shared = isinstance(briefing, VerifierBriefing) and briefing.is_one_of_two
    return Note(why="assignment", text=first + rest, shared=len(first) * is_shared, diff_pages=diff_pages)


async def _background(context: ToolContext, role: Role[Any]) -> str:
    """What comes before the first assignment of a conversation."""
    briefing, run, text = context.briefing, context.run, ""
    is_judge = isinstance(briefing, VerifierBriefing)
    if role.reads_conventions:
        conventions = await select_conventions(context)
        text += _PROMPTS.get_template("_conventions.md").render(conventions._asdict(), kind=briefing.kind)
        if run.earlier:
            text += _PROMPTS.get_template("_earlier_work.md").render(earlier=run.earlier, is_judge=is_judge)
    is_on_the_web = isinstance(briefing, ResearcherBriefing) and briefing.topic.web
    if run.job.material and not is_on_the_web:  # it may be private
        text += _PROMPTS.get_template("_material.md").render(material=run.job.material, is_judge=is_judge)
    if role.mcp_tool and (servers := await role.mcp_tool.offered(context)):
        text += _mcp_servers(servers, cites=isinstance(briefing, ResearcherBriefing))
    return text


def _mcp_servers(servers: dict[str, Server], *, cites: bool) -> str:
    template = _PROMPTS.get_template("_mcp.md")
    in_full = template.render(servers=servers, cites=cites, in_full=True)
    if len(in_full) <= LONGEST_LIST_OF_TOOLS:
        return in_full
    return template.render(servers=servers, cites=cites, in_full=False)
