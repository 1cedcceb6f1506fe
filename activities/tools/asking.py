"""Tools that wait for a person. Each is used twice: once to ask, and again with the answer."""

import asyncio
from collections.abc import Awaitable, Callable

from activities.tools.commands import report
from activities.tools.tool import Bench, Tool, ToolError, ToolOutcome
from activities.workspace.versions import protected_paths
from loopwright.domain.agents import Response
from loopwright.domain.briefings import Making
from loopwright.domain.permissions import Permission, Petition, Question
from loopwright.domain.questions import words
from loopwright.domain.text import abridge, listing, shorten
from loopwright.store import claims, runs


class AskHuman(Tool, Question, frozen=True):
    """Ask the person, and wait for the answer, which may take hours.

    Only for a decision that is theirs to make and that the goal and the files do not settle.
    """

    name = "ask_human"

    async def use(self, bench: Bench) -> ToolOutcome:
        if not bench.response:
            return Question(**self.model_dump())
        return f"The person answers: {words(bench.response.answer)}"


class AskPermission(Tool, Permission, frozen=True):
    """Ask the person to allow one thing that your contract or sandbox does not, and wait for the answer.

    They see exactly what you ask for. An allowed command is run for you, once.
    """

    name = "ask_permission"

    async def use(self, bench: Bench) -> ToolOutcome:
        if not (response := bench.response):
            return await self._petition(bench)
        if reason := withheld(response):
            return reason
        if response.trouble:
            raise ToolError(f"It was allowed, but failed, so nothing changed. {response.trouble}")
        if self.action == "command":
            return await once(bench, "command", self.command or "", lambda: self._run(bench))
        done = {
            "dependency": "Installed, for your commands and for the checks. Declare it in the project too.",
            "files": "Allowed. Go ahead and make those changes.",
            "tests": "Allowed: the checks will use those files as they are now.",
        }
        return done[self.action] + _note(response)

    async def _petition(self, bench: Bench) -> Petition:
        site, asked = bench.site, Permission(**self.model_dump())
        if unset := [name for name in self.secrets if name not in site.settings.variables()]:
            raise ToolError(f"The operator has set no secret named {listing(unset)}.")
        if self.action not in ("command", "tests"):
            return Petition(permission=asked)
        making = bench.briefed(Making)
        snapshot = await asyncio.to_thread(bench.workspace.snapshot)
        if self.action == "command":  # `./publish.sh` says nothing of what the maker has written into it
            start = (await site.store.read(runs.state, site.key)).origin.snapshot
            if snapshot == start:
                return Petition(permission=asked)
            diff = await asyncio.to_thread(site.snapshots.diff, start, snapshot)
            diffstat = await asyncio.to_thread(site.snapshots.diffstat, start, snapshot)
            return Petition(
                permission=asked, diff=await site.keep(site.mask(diff)), diffstat=site.mask(diffstat)
            )
        paths = await asyncio.to_thread(protected_paths, site, making.criteria, making.base, snapshot)
        if not paths:
            raise ToolError("No protected file has changed. Make the changes first, then ask.")
        only_those = await asyncio.to_thread(site.snapshots.mix, making.base, dict.fromkeys(paths, snapshot))
        diff = site.masker.mask(await asyncio.to_thread(site.snapshots.diff, making.base, only_those))
        return Petition(
            permission=Permission(action="tests", reason=self.reason, paths=paths),
            snapshot=snapshot,
            diff=await site.keep(diff),
            excerpt=abridge(diff, 6_000),
        )

    async def _run(self, bench: Bench) -> str:
        assert self.command
        variables = bench.site.settings.variables()
        secrets = {name: variables[name] for name in self.secrets}
        return report(
            await bench.shell.run(self.command, env=secrets, services=self.services, network=self.network)
        )


def withheld(response: Response) -> str | None:
    """What to tell the model, unless the person has allowed the action."""
    if isinstance(response.asked.request, Question):
        return f"It was interrupted, and not run again. The person says: {words(response.answer)}"
    if not response.answer.approved:
        return f"The person denied this. Go on without it, or submit that it is impossible.{_note(response)}"
    return None


async def once(bench: Bench, kind: str, what: str, act: Callable[[], Awaitable[str]]) -> str | Question:
    """Carry out an approved action. If an earlier attempt began it and left no result, ask the person."""
    site, name = bench.site, f"{kind}:{bench.call_key}"
    claim = await site.store.write(claims.take, site.key, name)
    if claim.result:
        return claim.result
    if not claim.is_new:
        return Question(
            question=f"The approved {kind} `{shorten(what, 2_000)}` was interrupted, and is "
            "never repeated unasked. Did it take effect?",
            options=["It took effect", "It did not take effect"],
        )
    await site.store.write(claims.fulfil, site.key, name, result := await act())
    return result


def _note(response: Response) -> str:
    return f" Their note: {response.answer.note}" if response.answer.note else ""
