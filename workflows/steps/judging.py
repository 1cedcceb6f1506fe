"""Judging one round's work, cheapest first: checks, contract, earlier verifiers' commands, models."""

from collections.abc import Container

from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.briefings import VerifierBriefing
from loopwright.domain.core.activity_types import RERUN_COMMANDS, RerunCommandsInput
from loopwright.domain.core.job import GOAL
from loopwright.domain.mission.plan import WHOLE, mention, prefix, title
from loopwright.domain.mission.state import plan_of
from loopwright.domain.mission.tasks import already_judged
from loopwright.domain.proof.remarks import remarks_on
from loopwright.domain.proof.reproductions import Rerun
from loopwright.domain.proof.rounds import Progress, Review, failed
from loopwright.domain.proof.state import LoopState
from loopwright.domain.text.strings import listing, shorten
from workflows.runtime.run import Run
from workflows.steps.agents import run_agent_until_done
from workflows.steps.checking import audit, run_checks
from workflows.steps.hunks import trying_hunks


async def judge(run: Run[LoopState], progress: Progress) -> None:
    """Fills in the latest round. A stage is skipped if its result is there, or an earlier one failed."""
    this = progress.latest
    assert this.work
    if this.checks is None:
        summary = shorten(this.work.summary, 300)
        claim = f"the maker claims “{summary}”" if this.maker else summary
        await enter(run, progress, "check", claim)
        this.checks = await run_checks(run, progress, this.work.snapshot)
    if this.breaches is None:
        this.breaches = await audit(run, progress)
    if this.reruns is None and not failed(this.results):
        this.reruns = await _rerun(run, progress)
    if this.work.impossible or failed(this.results):
        return
    if this.review is None and progress.is_verified:
        await enter(run, progress, "verify", "the verifier is at work.")
    async with trying_hunks(run, progress):
        if this.review is None:
            this.review = await _verify(run, progress)
        if this.final is None and not failed(this.results) and _is_final(run, progress):
            await enter(run, progress, "review", "the commander is making the final review.")
            this.final = await _review(run, progress, this.review)


async def enter(run: Run[LoopState], progress: Progress, phase: str, news: str) -> None:
    name, number = progress.task.id, progress.latest.number
    run.state.active = name
    # The documents cover every task, so a part has them rewritten only once a round has ended.
    documents = name == WHOLE or (phase == "make" and number > 1)
    await run.enter(phase, f"{title(name)}, round {number}: {news}", documents=documents)


async def _rerun(run: Run[LoopState], progress: Progress) -> list[Rerun]:
    if not progress.reproductions:
        return []
    request = RerunCommandsInput(
        run=run.state.key,
        environment=run.state.environment,
        task=progress.task.id,
        snapshot=progress.head,
        reproductions=progress.reproductions,
    )
    reruns = (
        await run.activity(RERUN_COMMANDS, request, f"Verifiers' commands on {mention(progress.task.id)}")
    ).reruns
    for each in reruns:
        news = f"Command {each.reproduction.id}, round {progress.latest.number}: {each.outcome}."
        run.log(
            f"{news} {shorten(each.reproduction.reason, 200)}",
            "step" if each.outcome == "passes" else "failure",
        )
    return reruns


def _briefing(run: Run[LoopState], progress: Progress, settled: Container[str]) -> VerifierBriefing:
    return VerifierBriefing(
        task=progress.task,
        criteria=[each for each in progress.criteria if each.id not in settled],
        settled=[each for each in progress.criteria if each.id in settled],
        base=progress.base,
        snapshot=progress.head,
        baseline=progress.baseline or {},
        checks=progress.latest.checks or {},
        failed_before={
            each.number: failures for each in progress.rounds[-6:-1] if (failures := failed(each.results))
        },
        reruns=[
            *(each for each in progress.latest.reruns or () if each.outcome != "dismissed"),
            *progress.dismissed,
        ],
        is_one_of_two=_is_final(run, progress),
    )


async def _verify(run: Run[LoopState], progress: Progress) -> Review:
    if not progress.is_verified:
        return Review(verdicts={})
    earlier, agent = already_judged(run.state, progress), AgentName("verifier", progress.task.id)
    review = await run_agent_until_done(run, agent, "verifier", _briefing(run, progress, earlier), Review)
    progress.latest.verifier = run.state.roster["verifier"]
    _log(run, progress, "verifier", review)
    standing = {name: each for name, each in earlier.items() if name not in review.matters_of_taste}
    review.verdicts = standing | review.verdicts
    return review


def _is_final(run: Run[LoopState], progress: Progress) -> bool:
    return run.state.has_commander and progress.task.id == WHOLE


async def _review(run: Run[LoopState], progress: Progress, verified: Review) -> Review:
    """The verifier has just judged every criterion on these files, so the review owes only the goal."""
    remarks = remarks_on(run.state.tasks.values())
    if (plan := plan_of(run.state)) and plan.risks:
        remarks["Risks that the plan foresaw, which the work may have settled"] = plan.risks
    heard = {"verified": verified.verdicts, "remarks": remarks}
    settled = {each.id for each in progress.criteria} - {GOAL}
    briefing = _briefing(run, progress, settled).model_copy(update={"kind": "reviewer", **heard})
    final = await run_agent_until_done(run, AgentName("final reviewer"), "commander", briefing, Review)
    for criterion in final.matters_of_taste:
        verified.verdicts.pop(criterion, None)
    _log(run, progress, "commander", final)
    return final


def _log(run: Run[LoopState], progress: Progress, who: str, review: Review) -> None:
    judge = f"{prefix(progress.task.id)}The {who}"
    for criterion, result in failed(review.verdicts).items():
        findings = " ".join(shorten(line, 300) for line in result.summary.splitlines() if line.strip())
        run.log(f"{judge} fails `{criterion}`: {findings}", "failure")
    if passed := [f"`{criterion}`" for criterion, result in review.verdicts.items() if result.passed]:
        run.log(f"{judge} passes {listing(passed)}.")
