"""The loop: make, check, verify, until the work passes or the stop rules call for a person."""

from loopwright.domain.agents.assignments import AgentName, Reassignment, Submitted
from loopwright.domain.agents.briefings import MakerBriefing, ReassignerBriefing
from loopwright.domain.core.activity_types import EXPORT_SAMPLES, ExportSamplesInput
from loopwright.domain.gates import wording
from loopwright.domain.mission.plan import title
from loopwright.domain.mission.routing import promotions, stronger_role
from loopwright.domain.mission.tasks import parts_in
from loopwright.domain.proof.rounds import Progress, Result, Review, Work, failed
from loopwright.domain.proof.state import LoopState
from loopwright.domain.proof.stop_rules import Escalation, decide
from loopwright.domain.text.strings import shorten
from workflows.runtime.run import Run
from workflows.steps.agents import run_agent_until_done, try_agent
from workflows.steps.caches import keeping_cached
from workflows.steps.checking import run_checks
from workflows.steps.judging import enter, judge


async def loop(run: Run[LoopState], progress: Progress) -> None:
    """Each stage is skipped if the state already holds its result, so a resumed run just calls this again."""
    name, maker = progress.task.id, AgentName("maker", progress.task.id)
    if progress.outcome == "passed" and progress.latest.breaches is None:  # under a version without the audit
        progress.outcome = None
    while not progress.outcome:
        progress.correct(run.state.grants.checks)
        if progress.baseline is None:
            await enter(run, progress, "baseline", "measuring the baseline.")
            progress.baseline = await run_checks(run, progress, None)
            progress.guards = [guard for guard in progress.guards if progress.baseline[guard.id].passed]
        this = progress.latest
        if this.work is None:
            await enter(run, progress, "make", "the maker is at work.")
            this.work = await _make(run, progress)
        async with keeping_cached(run, maker):
            await judge(run, progress)
        if this.review and not failed(this.results) and progress.unproven():
            await _taste(run, progress, this.work, this.review)
            continue
        match decide(progress, run.state.job.limits):
            case "pass":
                progress.outcome = "passed"
                run.log(f"{title(name)} passed in round {this.number}.")
            case "again":
                run.log(f"{title(name)} failed round {this.number}, and goes back to its maker.", "retry")
                async with keeping_cached(run, maker):
                    await _reassign(run, progress)
                progress.go_again()
            case Escalation() as why:
                await _escalate(run, progress, why)
    run.state.caches.pop(str(maker), None)


async def _make(run: Run[LoopState], progress: Progress) -> Work:
    state, this = run.state, progress.latest
    briefing = MakerBriefing(
        task=progress.task,
        criteria=progress.measured,
        base=progress.base,
        snapshot=progress.head,
        is_verified=progress.is_verified,
        is_advised=state.has_advisor,
        baseline=progress.baseline or {},
        previous=progress.rounds[-2] if this.number > 1 else None,
        dossiers=state.web_dossiers,
        parts=parts_in(state, progress),
        is_merged=progress.seed is not None,
        reproductions=progress.reproductions,
        rounds_left=state.job.limits.rounds - (this.number - progress.forgiven) + 1,
    )
    work = await run_agent_until_done(
        run, AgentName("maker", progress.task.id), progress.role, briefing, Work
    )
    this.maker = state.roster[progress.role]
    return work


async def _reassign(run: Run[LoopState], progress: Progress) -> None:
    """Only after a round that a maker really failed, so never as a stand-in for a missing model."""
    if not run.state.has_commander or not (above := promotions(run.state, progress.role)):
        return
    briefing = ReassignerBriefing(
        task=progress.task,
        diffstat=progress.work.diffstat if progress.work else "",
        failures=failed(progress.latest.results),
        makers=[progress.role, *above],
    )
    end = await try_agent(run, AgentName("reassigner", progress.task.id), "commander", briefing)
    if isinstance(end, Submitted) and (move := Reassignment(**end.result)).maker != progress.role:
        progress.reassignments.append(f"from {progress.role} to {move.maker}: {shorten(move.reason, 500)}")
        progress.role = move.maker
        run.log(f"{title(progress.task.id)} moves {progress.reassignments[-1]}")


async def _taste(run: Run[LoopState], progress: Progress, work: Work, review: Review) -> None:
    criteria = progress.unproven()
    request = ExportSamplesInput(
        run=run.state.key, base=progress.base, snapshot=work.snapshot, paths=work.samples
    )
    samples = await run.activity(EXPORT_SAMPLES, request, "Lay out the samples")
    run.state.phase, run.state.active = "taste", progress.task.id
    answer = await run.decide(wording.taste(progress.task.id, criteria, samples, work.snapshot))
    verdict = Result(
        passed=answer.approved, judge="person", summary=answer.note or "Passed at the taste gate"
    )
    review.verdicts |= {criterion.id: verdict for criterion in criteria}
    if not answer.approved:
        progress.send_back(answer.in_full)


async def _escalate(run: Run[LoopState], progress: Progress, why: Escalation) -> None:
    state = run.state
    state.phase, state.active = "escalation", progress.task.id
    answer = await run.decide(wording.escalation(state, progress, why))
    match answer.choice:
        case "override":
            progress.outcome = "overridden"
        case "tolerate":
            state.grants.tolerated += failed(progress.latest.checks or {})
            progress.measure_again()
        case choice if criterion := wording.correctable(progress).get(choice):
            state.grants.checks[criterion.id] = answer.note
            progress.measure_again()
            progress.forgiven = len(progress.rounds)
        case choice if rerun := wording.dismissible(progress).get(choice):
            rerun.outcome = "dismissed"
            progress.take_as_done()
        case _:
            if answer.choice == "stronger":
                progress.role = stronger_role(state, progress.role) or progress.role
            progress.send_back(answer.in_full)
