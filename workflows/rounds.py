"""The loop: make, check, verify, until the work passes or the stop rules call for a person."""

from loopwright.domain import questions
from loopwright.domain.briefings import Making, Verifying
from loopwright.domain.contracts import EXPORT, Export
from loopwright.domain.rounds import Progress, Result, Review, Work, failed
from loopwright.domain.stop_rules import Escalation, decide
from loopwright.domain.text import listing, shorten
from workflows.agents import insist
from workflows.checking import measure
from workflows.run import Run


async def loop(run: Run, progress: Progress) -> None:
    """Each stage is skipped if the state already holds its result, so a resumed run just calls this again."""
    name = progress.task.id
    if progress.baseline is None:
        await run.enter("baseline", f"Task {name}: measuring the baseline.")
        progress.baseline = await measure(run, progress, None)
    while not progress.outcome:
        this = progress.latest
        if this.work is None:
            await run.enter("make", f"Task {name}, round {this.number}: the maker is at work.")
            this.work = await _make(run, progress)
        if this.checks is None:
            await run.enter(
                "check",
                f"The maker claims: {shorten(this.work.summary, 300)}" if this.maker else this.work.summary,
            )
            this.checks = await measure(run, progress, this.work.snapshot)
        if this.review is None and not this.work.impossible and not failed(this.checks):
            await run.enter("verify", f"Task {name}, round {this.number}: the verifier is at work.")
            this.review = await _verify(run, progress)
        if this.review and not failed(this.results) and progress.unproven():
            await _taste(run, progress, this.work, this.review)
            continue
        match decide(progress, run.state.job.limits):
            case "pass":
                progress.outcome = "passed"
                run.log(f"Task {name} passed in round {this.number}.")
            case "again":
                progress.go_again()
            case Escalation() as why:
                await _escalate(run, progress, why)


async def _make(run: Run, progress: Progress) -> Work:
    state, this = run.state, progress.latest
    briefing = Making(
        task=progress.task,
        criteria=progress.criteria,
        base=progress.base,
        snapshot=progress.head,
        baseline=progress.baseline or {},
        previous=progress.rounds[-2] if this.number > 1 else None,
        note=this.note,
        dossiers=state.inquiry and state.inquiry.web_dossiers,
        rounds_left=state.job.limits.rounds - (this.number - progress.forgiven) + 1,
    )
    work = await insist(run, f"maker of {progress.task.id}", progress.role, briefing, Work)
    this.maker = state.roster[progress.role]
    return work


async def _verify(run: Run, progress: Progress) -> Review:
    state = run.state
    briefing = Verifying(
        task=progress.task,
        criteria=progress.criteria,
        base=progress.base,
        snapshot=progress.head,
        baseline=progress.baseline or {},
        checks=progress.latest.checks or {},
        notes=[*state.clarifications, *(each.note for each in progress.rounds if each.note)],
    )
    review = await insist(run, f"verifier of {progress.task.id}", "verifier", briefing, Review)
    progress.latest.verifier = state.roster["verifier"]
    for criterion, result in failed(review.verdicts).items():
        run.log(f"The verifier fails {criterion}: {shorten(result.summary, 300)}", "failure")
    if passed := [criterion for criterion, result in review.verdicts.items() if result.passed]:
        run.log(f"The verifier passes {listing(passed)}.")
    return review


async def _taste(run: Run, progress: Progress, work: Work, review: Review) -> None:
    criteria = progress.unproven()
    order = Export(run=run.state.key, base=progress.base, snapshot=work.snapshot, paths=work.samples)
    samples = await run.act(EXPORT, order, "Lay out the samples")
    run.state.phase = "taste"
    answer = await run.decide(questions.taste(criteria, samples, work.snapshot))
    verdict = Result(
        passed=answer.approved, judge="person", summary=answer.note or "Passed at the taste gate"
    )
    review.verdicts |= {criterion.id: verdict for criterion in criteria}
    if not answer.approved:
        progress.send_back(answer.note)


async def _escalate(run: Run, progress: Progress, why: Escalation) -> None:
    state = run.state
    state.phase = "escalation"
    answer = await run.decide(questions.escalation(state, progress, why))
    match answer.choice:
        case "override":
            progress.outcome = "overridden"
        case "tolerate":
            state.grants.tolerated += failed(progress.latest.results)
            progress.measure_again()
        case _:
            if answer.choice == "stronger":
                progress.role = questions.stronger_role(state, progress.role) or progress.role
            progress.send_back(answer.note)
