"""Tools that wait for a person.

Each call runs twice: first it returns the request, which ends the activity and opens a gate. After the
answer, the loop runs it again with `context.response` set.
"""

import asyncio
from collections.abc import Awaitable, Callable

from activities.environment.installing import with_manifests_of
from activities.proof.versions import protected_paths, tests_edited_since
from activities.runtime.context import RunContext
from activities.tools.commands import report
from activities.tools.tool import Tool, ToolContext, ToolError, ToolReturn
from activities.workspace.merging import merge
from activities.workspace.snapshots import Snapshots
from loopwright.domain.agents.assignments import Response
from loopwright.domain.agents.briefings import MakerBriefing
from loopwright.domain.backlog.allowing import allows
from loopwright.domain.gates.permissions import Permission, PermissionRequest, Question
from loopwright.domain.gates.wording import words
from loopwright.domain.mission.plan import WHOLE
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.text.strings import abridge, listing, shorten
from loopwright.store import claims, runs


class AskHuman(Tool, Question, frozen=True):
    """Ask the person for a decision that is theirs, and that nothing here settles. It may take hours."""

    name = "ask_human"

    async def use(self, context: ToolContext) -> ToolReturn:
        if not context.response:
            return Question(**self.model_dump())
        return f"The person answers: {words(context.response.answer)}"


class AskPermission(Tool, Permission, frozen=True):
    """Ask the person to allow what you cannot do without. An allowed command is run for you, once."""

    name = "ask_permission"

    async def use(self, context: ToolContext) -> ToolReturn:
        if not (response := context.response):
            return await self._request(context)
        if reason := withheld(response):
            return reason
        if response.trouble:
            raise ToolError(
                f"It was allowed, but failed, so nothing changed. {response.trouble}{_note(response)}"
            )
        if self.action == "command":
            return await once(context, "command", self.command or "", lambda: self._run(context))
        if self.action == "dependency":
            return await asyncio.to_thread(_take_manifests, context, response) + _note(response)
        done = {
            "files": "Allowed. Go ahead and make those changes.",
            "tests": "Allowed: the checks will use those files as they are now.",
        }
        return done[self.action] + _note(response)

    async def _request(self, context: ToolContext) -> PermissionRequest:
        run, asked = context.run, Permission(**self.model_dump())
        if unset := [name for name in self.secrets if name not in run.settings.variables()]:
            raise ToolError(f"The operator has set no secret named {listing(unset)}.")
        logins = {name for site in run.settings.all_forges() for name in site.variables}
        if withheld := logins.intersection(self.secrets):
            raise ToolError(f"No command is given {listing(sorted(withheld))}, which is a forge's login.")
        if self.action == "files":
            return PermissionRequest(permission=asked)
        if self.action == "dependency" and run.backlog and allows(run.backlog.allow, asked):
            # Nobody reads the maker's changes to manifests, which could add a script, so it gets none.
            assert context.workspace.mounted
            return PermissionRequest(
                permission=asked, snapshot=context.workspace.mounted.environment.manifests
            )
        making = context.briefing_as(MakerBriefing)
        snapshot = await asyncio.to_thread(context.workspace.snapshot)
        if self.action != "tests":  # show the diff too: the command may run a script of the maker's
            start = (await run.store.read(runs.state, run.key)).origin.snapshot
            if self.action == "dependency":
                snapshot = await asyncio.to_thread(with_manifests_of, run.snapshots, start, snapshot)
            if snapshot == start:
                return PermissionRequest(permission=asked)
            diff = await asyncio.to_thread(run.snapshots.diff, start, snapshot)
            diffstat = await asyncio.to_thread(run.snapshots.diffstat, start, snapshot)
            return PermissionRequest(
                permission=asked,
                snapshot=snapshot,
                diff=await run.store_text(run.mask(diff)),
                diffstat=run.mask(diffstat),
            )
        paths = await asyncio.to_thread(_changed_tests, run, making, snapshot)
        if not paths:
            raise ToolError("No protected file has changed. Make the changes first, then ask.")
        if run.backlog:  # what is settled already, such as an allowed install's manifest, needs no pattern
            granted = (await run.store.read(runs.spec, run.key)).grants.tests
            fresh = await asyncio.to_thread(_not_yet_granted, run.snapshots, granted, paths, snapshot)
            if allows(run.backlog.allow, asked.model_copy(update={"paths": fresh})):
                paths = fresh
        only_those = await asyncio.to_thread(run.snapshots.mix, making.base, dict.fromkeys(paths, snapshot))
        diff = run.masker.mask(await asyncio.to_thread(run.snapshots.diff, making.base, only_those))
        return PermissionRequest(
            permission=Permission(action="tests", reason=self.reason, paths=paths),
            snapshot=snapshot,
            diff=await run.store_text(diff),
            excerpt=abridge(diff, 6_000),
        )

    async def _run(self, context: ToolContext) -> str:
        assert self.command
        variables = context.run.settings.variables()
        secrets = {name: variables[name] for name in self.secrets}
        return report(
            await context.shell.run(self.command, env=secrets, services=self.services, network=self.network)
        )


def _not_yet_granted(
    snapshots: Snapshots, granted: dict[str, Snapshot], paths: list[str], work: Snapshot
) -> list[str]:
    changes = {version: snapshots.changes(version, work) for version in set(granted.values())}
    return [path for path in paths if path not in granted or path in changes[granted[path]]]


def _take_manifests(context: ToolContext, response: Response) -> str:
    """Bring what the install changed in the project's own files into the maker's workspace."""
    snapshots, workspace, request = context.run.snapshots, context.workspace, response.asked.request
    assert workspace.mounted and isinstance(request, PermissionRequest)
    environment, work = workspace.mounted.environment, workspace.snapshot()
    merged, _ = merge(snapshots, request.snapshot or environment.baseline, work, environment.manifests)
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


async def once(
    context: ToolContext, kind: str, what: str, act: Callable[[], Awaitable[str]]
) -> str | Question:
    """Carry out an approved action. If an earlier attempt began it and left no result, ask the person."""
    run, name = context.run, f"{kind}:{context.call_key}"
    claim = await run.store.write(claims.take, run.key, name)
    if claim.result:
        return claim.result + _note(context.response)
    if not claim.is_new:
        return Question(
            question=f"The approved {kind} `{shorten(what, 2_000)}` was interrupted, and is "
            "never repeated unasked. Did it take effect?",
            options=["It took effect", "It did not take effect"],
        )
    await run.store.write(claims.fulfil, run.key, name, result := await act())
    return result + _note(context.response)


def _note(response: Response | None) -> str:
    return f" Their note: {response.answer.in_full}" if response and response.answer.note else ""


def _changed_tests(run: RunContext, making: MakerBriefing, snapshot: Snapshot) -> list[str]:
    """The whole of a mission is also held to the tests that its tasks wrote."""
    paths = protected_paths(run, making.criteria, making.base, snapshot)
    for _, work in making.parts if making.task.id == WHOLE else ():
        paths += tests_edited_since(run, making.criteria, making.base, work, snapshot)
    return list(dict.fromkeys(paths))
