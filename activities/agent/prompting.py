"""Prompts are files. This fills them in."""

import asyncio
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from activities.tools.changes import diff_pages
from activities.tools.tool import Bench
from loopwright.domain.agents import Briefing, Findings, Making, Planning, Researching, Verifying
from loopwright.domain.rounds import Results, failed
from loopwright.domain.text import abridge, digest, listing, shorten

OUTPUT_SHOWN = 8_000
FILES_SHOWN = 150


def quoted(text: str, tag: str) -> str:
    """No text can close this tag early, since it would have to hold its own digest."""
    mark = digest(text)[:6]
    return f"<{tag}-{mark}>\n{text.rstrip()}\n</{tag}-{mark}>"


_PROMPTS = Environment(
    loader=PackageLoader("activities.agent", "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_PROMPTS.filters |= {"quoted": quoted, "shorten": shorten, "listing": listing, "failed": failed}


def system_prompt(briefing: Briefing) -> str:
    return _PROMPTS.get_template(f"{briefing.kind}.md").render()


def notice(name: str, **details: object) -> str:
    return _PROMPTS.get_template("notices.md").render(notice=name, **details).strip()


async def opening(bench: Bench, *, continuing: bool) -> str:
    """The message that sets an assignment. It is short when the conversation has had one before."""
    files = await asyncio.to_thread(bench.workspace.files)
    text = _PROMPTS.get_template(f"{bench.briefing.kind}_opening.md").render(
        dict(bench.briefing) | await _from_the_store(bench),
        job=bench.site.job,
        grants=bench.grants,
        continuing=continuing,
        files=sorted(sorted(files, key=lambda path: path.count("/"))[:FILES_SHOWN]),
        file_count=len(files),
    )
    return bench.site.mask(text.strip())


async def _from_the_store(bench: Bench) -> dict[str, Any]:
    async def outputs(results: Results) -> dict[str, str]:
        refs = {criterion: result.evidence for criterion, result in results.items() if result.evidence}
        return {
            criterion: abridge(await bench.site.load(ref), OUTPUT_SHOWN) for criterion, ref in refs.items()
        }

    match briefing := bench.briefing:
        case Planning():
            refs = [each.findings for each in briefing.inquiries if each.findings]
            reports = {ref: Findings.model_validate_json(await bench.site.load(ref)) for ref in refs}
            return {"outputs": await outputs(briefing.baseline), "reports": reports}
        case Making():
            return {
                "outputs": await outputs(
                    briefing.previous.results if briefing.previous else briefing.baseline
                )
            }
        case Verifying():
            return {
                "outputs": await outputs(briefing.checks),
                "diff": await asyncio.to_thread(diff_pages, bench),
            }
        case Researching():
            return {}
