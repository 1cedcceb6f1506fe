"""Prompts are files. This fills them in."""

import asyncio
from datetime import date
from typing import Any, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from activities.agent.roles import Role
from activities.briefs.records import load_labels, load_stories
from activities.library import load_dossier, load_dossiers
from activities.tools.changes import diff_pages
from activities.tools.conventions import select_conventions
from activities.tools.lessons import read_record
from activities.tools.tool import Bench
from activities.tools.web import WebSearch
from loopwright.domain.briefings import (
    Advising,
    Auditing,
    Briefing,
    Editing,
    Highlighting,
    Making,
    Planning,
    Reassigning,
    Reflecting,
    Researching,
    Sorting,
    Verifying,
)
from loopwright.domain.job import MissionJob
from loopwright.domain.lessons import MOST_IN_A_PROMPT, Decision
from loopwright.domain.rounds import EMPTY, Results, failed
from loopwright.domain.synthesis import Report
from loopwright.domain.text import abridge, listing, shorten, tagged
from loopwright.store import lessons

OUTPUT_SHOWN = 8_000
FILES_SHOWN = 150


_PROMPTS = Environment(
    loader=PackageLoader("activities.agent", "prompts"),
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
}


def system_prompt(briefing: Briefing) -> str:
    return _PROMPTS.get_template(f"{briefing.kind}.md").render()


def notice(name: str, **details: object) -> str:
    return _PROMPTS.get_template("notices.md").render(notice=name, **details).strip()


async def opening(bench: Bench, role: Role, *, continuing: bool) -> str:
    """The message that sets an assignment. It is short when the conversation has had one before."""
    files = [] if bench.briefing.snapshot == EMPTY else await asyncio.to_thread(bench.workspace.files)
    text = _PROMPTS.get_template(f"{bench.briefing.kind}_opening.md").render(
        dict(bench.briefing) | await _from_the_store(bench),
        job=bench.site.job,
        grants=bench.grants,
        continuing=continuing,
        today=date.today(),
        is_mission=isinstance(bench.site.job, MissionJob),
        can_search=role.searches or role.tool(WebSearch.name),
        files=sorted(sorted(files, key=lambda path: path.count("/"))[:FILES_SHOWN]),
        file_count=len(files),
    )
    if isinstance(bench.briefing, Planning | Making | Verifying) and not continuing:
        conventions = await select_conventions(bench)
        told = _PROMPTS.get_template("_conventions.md").render(
            conventions._asdict(), kind=bench.briefing.kind
        )
        text = told + text
    return bench.site.mask(text.strip())


async def _from_the_store(bench: Bench) -> dict[str, Any]:
    async def outputs(results: Results) -> dict[str, str]:
        refs = {criterion: result.evidence for criterion, result in results.items() if result.evidence}
        return {
            criterion: abridge(await bench.site.load(ref), OUTPUT_SHOWN) for criterion, ref in refs.items()
        }

    site = bench.site
    match briefing := bench.briefing:
        case Planning():
            edited = briefing.inquiry and briefing.inquiry.edited
            return {
                "outputs": await outputs(briefing.baseline),
                "dossiers": await load_dossiers(site, briefing.inquiry),
                "report": edited and Report.model_validate_json(await site.load(edited.report)).synthesis,
                "lessons": await site.store.read(lessons.newest, "accepted", most=MOST_IN_A_PROMPT),
            }
        case Reflecting():
            known = await site.store.read(lessons.newest, *get_args(Decision), most=MOST_IN_A_PROMPT)
            return {"record": await read_record(bench), "known": known}
        case Researching():
            return {"dossier": await load_dossier(site, briefing.topic.gathered.dossier)}
        case Auditing():
            return {"dossier": await load_dossier(site, briefing.dossier)}
        case Editing():
            return {"dossiers": await load_dossiers(site, briefing.inquiry)}
        case Sorting():
            return {"stories": (await load_stories(site, briefing.stories)).stories}
        case Highlighting():
            stories = await load_stories(site, briefing.edition.pile.stories)
            return {"stories": stories.stories, "labels": await load_labels(site, briefing.edition)}
        case Advising():
            changes = await asyncio.to_thread(site.snapshots.diff, briefing.base, briefing.snapshot)
            return {"changes": abridge(changes, 60_000)}
        case Reassigning():
            return {"outputs": await outputs(briefing.failures)}
        case Making():
            return {
                "outputs": await outputs(
                    briefing.previous.results if briefing.previous else briefing.baseline
                ),
                "research": [await load_dossier(site, ref) for ref in briefing.dossiers or ()],
            }
        case Verifying():
            diff = await asyncio.to_thread(diff_pages, bench)
            return {"outputs": await outputs(briefing.checks), "diff": diff}
        case _:
            return {}
