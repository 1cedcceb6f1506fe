"""Tools that wait for a person. Each is used twice: once to ask, and again with the answer."""

import asyncio
from collections.abc import Awaitable, Callable

from activities.tools.commands import report
from activities.tools.tool import Bench, Tool, ToolError, ToolOutcome
from activities.workspace.merging import merge
from activities.workspace.snapshots import Snapshots
from activities.workspace.versions import protected_paths
from loopwright.domain.agents import Response
from loopwright.domain.briefings import Making
from loopwright.domain.permissions import Permission, Petition, Question
from loopwright.domain.questions import words
from loopwright.domain.rounds import Snapshot
from loopwright.domain.setup import LOCK_FILES, MANIFESTS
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
            raise ToolError(
                f"It was allowed, but failed, so nothing changed. {response.trouble}{_note(response)}"
            )
        if self.action == "command":
            return await once(bench, "command", self.command or "", lambda: self._run(bench))
        if self.action == "dependency":
            return await asyncio.to_thread(_take_manifests, bench, response) + _note(response)
        done = {
            "files": "Allowed. Go ahead and make those changes.",
            "tests": "Allowed: the checks will use those files as they are now.",
        }
        return done[self.action] + _note(response)

    async def _petition(self, bench: Bench) -> Petition:
        site, asked = bench.site, Permission(**self.model_dump())
        if unset := [name for name in self.secrets if name not in site.settings.variables()]:
            raise ToolError(f"The operator has set no secret named {listing(unset)}.")
        if self.action == "files":
            return Petition(permission=asked)
        making = bench.briefed(Making)
        snapshot = await asyncio.to_thread(bench.workspace.snapshot)
        if self.action != "tests":  # `./publish.sh` says nothing of what the maker has written into it
            start = (await site.store.read(runs.state, site.key)).origin.snapshot
            if self.action == "dependency":
                snapshot = await asyncio.to_thread(_only_manifests, site.snapshots, start, snapshot)
            if snapshot == start:
                return Petition(permission=asked)
            diff = await asyncio.to_thread(site.snapshots.diff, start, snapshot)
            diffstat = await asyncio.to_thread(site.snapshots.diffstat, start, snapshot)
            return Petition(
                permission=asked,
                snapshot=snapshot,
                diff=await site.keep(site.mask(diff)),
                diffstat=site.mask(diffstat),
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


def _only_manifests(snapshots: Snapshots, baseline: Snapshot, work: Snapshot) -> Snapshot:
    """An install has the network, so it gets none of the maker's other files, which its scripts might run."""
    changed = snapshots.changes(baseline, work)
    return snapshots.mix(baseline, dict.fromkeys((MANIFESTS + LOCK_FILES).match_files(changed), work))


def _take_manifests(bench: Bench, response: Response) -> str:
    """Bring what the install changed in the project's own files into the maker's workspace."""
    snapshots, workspace, petition = bench.site.snapshots, bench.workspace, response.asked.request
    assert workspace.loan and isinstance(petition, Petition)
    environment, work = workspace.loan.environment, workspace.snapshot()
    merged, _ = merge(snapshots, petition.snapshot or environment.baseline, work, environment.manifests)
    changed = snapshots.changes(work, merged)
    for path in changed.keys() - set(snapshots.export(merged, workspace.folder, changed)):
        workspace.locate(path, writing=True).unlink(missing_ok=True)
    news = f"Its changes to {listing(changed)} are now part of your work."
    advice = "It changed no manifest, so make sure that one declares it."
    return f"Installed, for your commands and the checks. {news if changed else advice}"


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
        return claim.result + _note(bench.response)
    if not claim.is_new:
        return Question(
            question=f"The approved {kind} `{shorten(what, 2_000)}` was interrupted, and is "
            "never repeated unasked. Did it take effect?",
            options=["It took effect", "It did not take effect"],
        )
    await site.store.write(claims.fulfil, site.key, name, result := await act())
    return result + _note(bench.response)


def _note(response: Response | None) -> str:
    return f" Their note: {response.answer.note}" if response and response.answer.note else ""
