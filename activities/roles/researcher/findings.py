"""How a researcher hands in findings, and how the engine checks each against its source."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError

from activities.sources.fetcher import FetchError
from activities.sources.library import Library, keep_dossier, load_dossier
from activities.tools.submit import SUBMIT, submitted
from activities.tools.tool import Tool, ToolContext, ToolError
from activities.tools.web import Fetch, library_of
from loopwright.domain.agents.assignments import Submitted
from loopwright.domain.agents.briefings import ResearcherBriefing
from loopwright.domain.core.job import Line, Strict
from loopwright.domain.research.citing import Citable
from loopwright.domain.research.derivation import derive
from loopwright.domain.research.findings import (
    MCP_RESULT,
    Dossier,
    Finding,
    Source,
    urls_in,
    with_sound_inputs,
    without_urls,
)
from loopwright.domain.research.inquiry import Researched
from loopwright.domain.text.strings import shorten

Passage = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_500)]


def _asking_for_column(schema: dict[str, Any]) -> None:
    """Models leave out what is optional. A finding that lacks it all the same is still checked."""
    schema["required"].append("column")
    del schema["properties"]["column"]["default"]


class Citation(Strict, json_schema_extra=_asking_for_column):
    claim: Passage = Field(description="One fact, complete in itself. It names a table's row word for word.")
    url: Line = Field(description="Or a file's path.")
    quote: Passage = Field(description="A passage or a table's row, copied exactly.")
    column: str = Field("", max_length=1_000, description="The cited cell's exact header. Empty for prose.")


class Derivation(Strict):
    claim: Passage
    formula: Passage = Field(description="On plain numbers, in full: `5000000 * 12`.")
    inputs: list[int | str] = Field(
        min_length=1,
        description="Positions in `findings`, from 1 and on through `derived`, or earlier rounds' ids.",
    )


class SubmitFindings(Tool, frozen=True):
    """Hand in your findings."""

    name = SUBMIT
    answer: Line = Field("", description="In a few sentences.")
    findings: list[Citation] = Field(max_length=40)
    derived: list[Derivation] = Field(
        default_factory=list, max_length=10, description="Figures you computed."
    )
    unknown: list[Line] = Field(
        default_factory=list, max_length=20, description="What remains open, each naming its subject in full."
    )
    language: str = Field("", max_length=20, description="Of your claims, such as en or de.")

    async def use(self, context: ToolContext) -> Submitted:
        topic = context.briefing_as(ResearcherBriefing).topic
        earlier = (await load_dossier(context.run, topic.gathered.dossier)).findings
        library = library_of(context)
        checker = Checker(library, topic.question, self.language)
        await checker.read({each.url for each in self.findings})
        ids = (f"{topic.number}.{number}" for number in count(len(earlier) + 1))
        found = await asyncio.to_thread(checker.check, ids, self.findings, self.derived, earlier)
        failures = [f"- “{shorten(each.claim, 80)}”: {each.problem}" for each in found if each.problem]
        if failures and not any(result.flag == "findings_failed" for _, result in context.observations):
            advice = (
                "Correct or drop them, and submit everything again. What fails again will not count as fact."
            )
            lines = ["These findings failed the engine's check:", *failures, advice]
            raise ToolError("\n".join(lines), "findings_failed")
        read = checker.addresses
        dossier = Dossier(
            answer=without_urls(self.answer, read),
            findings=[*earlier, *found],
            unknown=[without_urls(each, read) for each in self.unknown],
        )
        walls = [*checker.walls, *_walls_met(context)]
        tried = [*(each.url for each in self.findings), *_fetched(context)]
        researched = Researched(
            gathered=await keep_dossier(context.run, dossier),
            walls=walls[:20],
            language=self.language,
            passed_a_sign_in=topic.web and any(map(library.sign_in_at, tried)),
        )
        return submitted(researched)


def _fetched(context: ToolContext) -> Iterator[str]:
    for call, _ in context.observations:
        if call.name == Fetch.name:
            with suppress(ValidationError):  # the call was refused for this
                yield Fetch.model_validate_json(call.arguments).url


def _walls_met(context: ToolContext) -> list[str]:
    return [
        Fetch.model_validate_json(call.arguments).url
        for call, result in context.observations
        if result.flag == "needs_login"
    ]


class Checker:
    def __init__(self, library: Library, question: str, language: str) -> None:
        # A model may have written the question, so only the job's own text can vouch for an address or for a
        # number in a formula.
        self._library, self._question, self._asked = library, question, library.run.job.asked
        self._language = language
        self._read: dict[str, tuple[Source, Citable]] = {}
        self._unread: dict[str, FetchError] = {}

    async def read(self, urls: set[str]) -> None:
        async def one(url: str) -> None:
            try:
                source = await self._library.open(url)
                self._read[url] = source, await self._library.citable(source)
            except FetchError as error:
                self._unread[url] = error

        await asyncio.gather(*map(one, urls))

    @property
    def addresses(self) -> list[str]:
        return [*(source.url for source, _ in self._read.values()), *urls_in(self._asked)]

    @property
    def walls(self) -> list[str]:
        return sorted(url for url, error in self._unread.items() if error.kind == "login")

    def check(
        self, ids: Iterator[str], citations: list[Citation], derived: list[Derivation], earlier: list[Finding]
    ) -> list[Finding]:
        found = [self._cited(next(ids), each) for each in citations]
        usable = {each.id: each for each in earlier if each.verified}
        for each in derived:
            usable |= {str(position): finding for position, finding in enumerate(found, 1)}
            claim = without_urls(each.claim, self.addresses)
            unchecked = Finding(id=next(ids), claim=claim, formula=each.formula)
            found.append(derive(unchecked, list(map(str, each.inputs)), usable, self._asked, self._language))
        return with_sound_inputs(found)

    def _cited(self, name: str, citation: Citation) -> Finding:
        finding = Finding(
            id=name,
            claim=without_urls(citation.claim, self.addresses),
            url=citation.url,
            quote=citation.quote,
        )
        if citation.url in self._unread:
            return finding.doubted(
                "unread", without_urls(f"its source could not be read. {self._unread[citation.url]}")
            )
        source, text = self._read[citation.url]
        claim = without_urls(citation.claim, urls_in(citation.quote) + self.addresses)
        title = (
            "" if source.url.startswith(MCP_RESULT) else source.title
        )  # a call's title is the model's words
        known = f"{self._asked}\n{self._question}\n{title}"
        support = text.support(
            claim,
            citation.quote,
            column=citation.column,
            known=known,
            language=self._language,
            dated=source.dates(),
        )
        finding = finding.model_copy(update={"source": source, "url": source.url, "quote": support.quote})
        if support.problem:
            return finding.doubted("mismatch", without_urls(support.problem))
        return finding.model_copy(update={"claim": claim, "context": support.context, "cells": support.cells})
