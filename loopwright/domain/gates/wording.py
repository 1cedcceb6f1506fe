"""The wording of every gate. Each says what happened, and what each choice would do."""

from collections import Counter
from collections.abc import Iterator, Mapping

from loopwright.domain.agents.assignments import AgentName
from loopwright.domain.agents.models import Model, ModelName
from loopwright.domain.core.activity_types import DeliverResult, ExportSamplesResult, InspectResult, Resource
from loopwright.domain.core.job import JobCriterion, MissionJob
from loopwright.domain.core.state import RunState
from loopwright.domain.core.status import Status
from loopwright.domain.core.steering import PersonMessage
from loopwright.domain.gates.gate import NOTE, Answer, Comparison, Gate
from loopwright.domain.gates.permissions import McpCall, PermissionRequest, Question, SiteWrite
from loopwright.domain.mission.plan import title
from loopwright.domain.mission.routing import stronger_role
from loopwright.domain.project.branches import WITH_SECRETS
from loopwright.domain.proof import hunks
from loopwright.domain.proof.breaches import described
from loopwright.domain.proof.checks import check_mention, check_title
from loopwright.domain.proof.reproductions import Rerun
from loopwright.domain.proof.rounds import Progress, Review, failed
from loopwright.domain.proof.state import LoopState
from loopwright.domain.proof.stop_rules import Escalation
from loopwright.domain.text.strings import counted, digest, listing, shorten


def escalation(run: LoopState, progress: Progress, why: Escalation) -> Gate:
    limits, failures = run.job.limits, failed(progress.latest.results)
    claim = progress.work.summary if progress.work else ""
    cause = {
        "impossible": f"The maker stopped: {shorten(claim, 1_500)}",
        "dispute": f"The maker disputes a verifier's command: {listing(progress.disputes)}.",
        "stall": f"No progress on {listing(why.stalled)} in {counted(limits.stall, 'round')}.",
        "obstacle": f"{listing(map(check_title, why.stalled))} cannot run, and could not before the change.",
        "cap": f"Still failing after {counted(limits.rounds, 'round')}.",
    }[why.cause]
    meanings = {"retry": f"Up to {counted(limits.rounds, 'more round')}; a note goes to the maker"}
    if role := stronger_role(run, progress.role):
        meanings["stronger"] = f"The same, with {run.roster[role]} as the maker"
    meanings["override"] = "Take the work with its failures on record; delivery still asks"
    failed_checks = failed(progress.latest.checks or {}).values()
    if failed_checks and all(result.only_old_failures for result in failed_checks):
        meanings["tolerate"] = "Let tests that already failed at the baseline go on failing"
    if why.cause == "dispute":
        meanings["retry"] = f"The command stands. {meanings['retry']}"
    meanings |= {
        choice: f"The command {each.reproduction.id} is wrong: drop it, and judge the same work without it"
        for choice, each in dismissible(progress).items()
    }
    corrections = correctable(progress)
    meanings |= {
        choice: f"Replace `{shorten(each.check or '', 200)}` with the command in the note, and check again"
        for choice, each in corrections.items()
    }
    return Gate.offering(
        meanings,
        needs_note=list(corrections),
        kind="escalation",
        question=f"{title(progress.task.id)} needs you. {cause}",
        facts=[
            *_attempts(progress),
            *_breaches(progress),
            *_failing_commands(progress),
            *hunks.facts(progress.latest.hunks or []),
        ],
        agent=str(AgentName("maker", progress.task.id)),
        task=progress.task.id,
        comparisons=[_side_by_side(progress, each) for each in (why.stalled or tuple(failures))[:10]],
        subject=progress.head,
    )


def correctable(progress: Progress) -> dict[str, JobCriterion]:
    """The criteria whose checks fail, by the choice that corrects each."""
    failing = [each for each in progress.measured if each.id in failed(progress.latest.checks or {})]
    return {"correct" if len(failing) == 1 else f"correct:{each.id}": each for each in failing}


def dismissible(progress: Progress) -> dict[str, Rerun]:
    """The verifiers' commands that fail, by the choice that dismisses each."""
    failing = progress.latest.failed_reruns
    return {"dismiss" if len(failing) == 1 else f"dismiss:{each.reproduction.id}": each for each in failing}


def _failing_commands(progress: Progress) -> Iterator[str]:
    for command in (each.reproduction for each in progress.latest.failed_reruns):
        yield f"The command {command.id} fails. The verifier says: {command.reason}"
        yield f"The command {command.id} is: {command.command}"
        if objection := progress.disputes.get(command.id):
            yield f"The maker disputes {command.id}: {shorten(objection, 1_500)}"


def _attempts(progress: Progress) -> Iterator[str]:
    for each in progress.rounds[-5:]:
        if each.work:
            failures = listing(failed(each.results))
            ending = f" Failed: {failures}." if failures else ""
            yield f"Round {each.number}, in the maker's words: {shorten(each.work.summary, 300)}{ending}"


def _breaches(progress: Progress) -> list[str]:
    found = progress.latest.breaches
    return [f"{title(progress.task.id)} breaks its contract. {described(found)}"] if found else []


def _side_by_side(progress: Progress, criterion: str) -> Comparison:
    evidence = {
        f"Round {each.number}": f"{result.summary}\n\n{result.excerpt}".strip()
        for each in progress.rounds[-2:]
        if (result := each.results.get(criterion))
    }
    return Comparison(criterion=criterion, evidence=evidence)


def taste(task: str, criteria: list[JobCriterion], samples: ExportSamplesResult, snapshot: str) -> Gate:
    return Gate.offering(
        {"pass": "It meets these criteria"},
        kind="taste",
        agent=str(AgentName("maker", task)),
        task=task,
        question=f"Only a person can judge {listing(each.id for each in criteria)}. Do the samples pass?",
        facts=[
            *(f"{criterion.id}: {criterion.text}" for criterion in criteria),
            f"Samples in {samples.folder}: {listing(samples.paths, 20) or 'no file was changed'}",
        ],
        subject=snapshot,
    )


def question(agent: AgentName, asked: Question) -> Gate:
    meanings = dict.fromkeys(asked.options, "") or {NOTE: "Answer in the note"}
    return Gate.offering(
        meanings, kind="question", agent=str(agent), question=f"{agent.spoken} asks: {asked.question}"
    )


def words(answer: Answer) -> str:
    said = answer.note if answer.choice == NOTE else f"{answer.choice}\n{answer.note}".strip()
    return said or "Decide for yourself, and say what you assumed."


def said_at(gate: Gate, answer: Answer) -> PersonMessage | None:
    """What every agent is to be told of this answer, if anything."""
    said = PersonMessage(
        text=answer.note, lines=answer.lines, gate=answer.gate, approved=answer.approved, agent=gate.agent
    )
    if gate.is_agents_question and (answer.approved or answer.note):
        return said.model_copy(update={"text": words(answer), "question": gate.question})
    return said if said.text and answer.choice not in gate.needs_note else None


def permission(agent: AgentName, request: PermissionRequest) -> Gate:
    asked = request.permission
    wish = {
        "command": "run a command that reaches outside its sandbox",
        "dependency": "add a command to the set-up, which runs with network",
        "files": "change or delete files that its contract does not cover",
        "tests": "be judged by tests or runner configuration that it changed",
    }[asked.action]
    details = {
        "Command": asked.command,
        "Network": asked.network and "the internet",
        "Secrets": ", ".join(asked.secrets),
        "Services": ", ".join(asked.services),
        "Files": ", ".join(asked.paths),
        "Its reason": asked.reason,
        "Its way back": asked.way_back,
        "What it changes in manifests and lock files": asked.action == "dependency" and "joins the work",
        "It runs among the maker's changes": request.diffstat,
        "The change": request.excerpt,
    }
    return _request(
        {"once": "Allow exactly this, once"},
        {label: value for label, value in details.items() if value},
        agent=str(agent),
        question=f"{agent.spoken} asks to {wish}. Allow it?",
        subject=digest(request.model_dump_json()),
        attachment=request.diff,
        attached_detail="The change",
    )


def site_write(agent: AgentName, write: SiteWrite) -> Gate:
    records, meanings = "; ".join(write.records) or "none", {"once": "Send exactly this, once"}
    if write.reading:
        meanings["reads"] = f"It only reads, so send all {write.reading.words} for the rest of the run"
    return _request(
        meanings,
        {"The request": write.excerpt, "Records that its contract lets change": records},
        agent=str(agent),
        question=f"{agent.spoken} asks to send a request that may change an outside site. Allow it?",
        subject=write.held,
        attachment=write.shown,
        attached_detail="The request",
    )


def mcp_call(agent: AgentName, call: McpCall) -> Gate:
    return _request(
        {"once": "Make exactly this call, once"},
        {"Server": call.server, "Tool": call.tool, "Its arguments": call.excerpt},
        agent=str(agent),
        question=f"{agent.spoken} asks to call a tool that may change something in {call.server}. Allow it?",
        subject=digest(call.model_dump_json()),
        attachment=call.shown,
        attached_detail="Its arguments",
    )


def _request(meanings: dict[str, str], details: Mapping[str, object], **fields: object) -> Gate:
    facts = [f"{label}: {value}" for label, value in details.items()]
    return Gate.offering(meanings, kind="permission", facts=facts, details=details, **fields)


def budget(run: RunState, resource: Resource, reason: str) -> Gate:
    limits = run.job.limits
    more = f"${limits.usd:g}" if resource == "usd" else f"{limits.minutes:g} minutes"
    if resource == "backlog":
        left = max(run.budget.usd - run.budget.usd_spent, 0)
        more = f"up to ${left:.2f} beyond the backlog's budget, for this job alone"
    current = run.current if isinstance(run, LoopState) else None
    progress = current if current and not current.outcome else None
    tried = list(_attempts(progress)) if progress else []
    remaining = listing(each.id for each in progress.unproven()) if progress else ""
    return Gate.offering(
        {"extend": f"Add {more}, or the `amount` that you give"},
        kind="budget",
        lacking=resource,
        question=f"{reason} Extend the budget?",
        facts=[
            f"Done: {listing(run.finished_steps, 60) or 'nothing is finished yet'}.",
            *(f"Tried: {attempt}" for attempt in tried or ["no round of the current step has ended."]),
            f"Blocked: while {Status.of(run).doing}.{remaining and f' Still to prove: {remaining}.'}",
        ],
    )


def blocked(reason: str, model: ModelName | None) -> Gate:
    facts = ["Nothing is spent while this waits, and nothing is substituted."]
    if model:
        facts.append(f"To replace {model}, give another provider:model[@effort] as the choice.")
    return Gate.offering(
        {"retry": "Try again, once the cause is fixed"},
        kind="blocked",
        question=reason,
        facts=facts,
        takes_model=model is not None,
        lacking=model or "a fix",
    )


def deliver(run: LoopState, whole: Progress, inspected: InspectResult, refused: DeliverResult | None) -> Gate:
    moved = run.offer and run.offer.moved
    newer = moved.name if moved and not moved.is_the_folder else "your folder"
    meanings = {
        "branch": "Create a loopwright/ branch; your checkout stays as it is",
        "apply": f"Write the changes into {inspected.folder}",
        WITH_SECRETS: "Create the branch, with the work's own files that look secret",
        "update": f"Prove the work again on {newer} as it is now; the maker mends what fails",
    }
    if run.offer and run.offer.adds_to:
        meanings["branch"] = f"Add a commit to {run.offer.adds_to}; if that is checked out, update its files"
        meanings[WITH_SECRETS] = "Add that commit, with the work's own files that look secret"
    if pull := run.offer and run.offer.pull:
        meanings["pr"] = pull.meaning
    if "apply" not in inspected.routes:
        meanings["branch"] = f"Only commit it to a branch in the worker's clone, {inspected.folder}"
    ending = "did not finish" if refused and refused.is_unfinished else "was refused, and changed nothing"
    facts = [f"The last delivery {ending}: {refused.refusal}"] if refused else []
    facts += [*outside_actions(run), *assurance(run, whole)]
    facts.append(f"Changes: {inspected.diffstat.splitlines()[-1].strip()}")
    if left_out := sorted({path for each in run.tasks.values() if each.work for path in each.work.left_out}):
        facts.append(f"Left out, since git ignores them: {listing(left_out, 30)}")
    facts += run.offer.facts() if run.offer else ()
    facts += inspected.branch.facts()
    if pull and (inspected.branch.edited or inspected.branch.untracked):
        facts.append("`pr` also publishes those uncommitted files of yours that a branch would hold.")
    facts += [f"Every one of those files is named in {inspected.all_files}"] * bool(inspected.all_files)
    choices = [
        *inspected.routes,
        *["pr"] * bool(pull),
        *[WITH_SECRETS] * bool(inspected.branch.works_secrets),
    ]
    choices += ["update"] * bool(moved or (refused and inspected.folder_changed))
    if isinstance(run.job, MissionJob) and run.job.documents:
        facts.append(f"PLAN.md and RESEARCH.md are delivered with it, in {run.job.documents}")
    standing = "passed" if whole.is_verified else "is not independently verified"
    standing = "has failures on record" if run.overridden else standing
    is_proven = whole.outcome == "passed" and bool(whole.latest.verifier) and not run.overridden
    is_whole = "branch" in choices and not inspected.branch.works_secrets
    if inspected.why_no_branch:
        facts.append(inspected.why_no_branch)
    if inspected.folder_changed and run.origin.folder_now:
        facts.append(
            "Your folder differs from the base, so `apply` merges only this run's changes into it, "
            "and runs the checks on the result first."
        )
    elif inspected.folder_changed:
        facts.append(
            "Your folder has changed since the run read it. The proof covers it as it was then, "
            "so `apply` first runs the checks on the merged result."
        )
    return Gate.offering(
        {choice: meanings[choice] for choice in choices},
        kind="deliver",
        question=f"The work {standing}. Deliver it?",
        facts=facts,
        comparisons=[
            Comparison(criterion=name, evidence={"Merged": f"{result.summary}\n\n{result.excerpt}".strip()})
            for name, result in list(refused.failures.items() if refused else ())[:10]
        ],
        task=whole.task.id,
        subject=whole.head,
        is_routine=is_proven and is_whole and not refused,
        commit_message=run.offer.message if run.offer else "",
        pull_request_text=pull.shown if pull else "",
    )


def outside_actions(run: RunState) -> list[str]:
    """What may have changed already, whether or not the work is delivered."""
    times = Counter(action for actions in run.grants.outside.values() for action in actions)
    told = listing(action + f" ({count} times)" * (count > 1) for action, count in times.items())
    return [f"Allowed outside the workspace, and not undone by rejecting the work: {told}"] * bool(times)


def assurance(run: LoopState, whole: Progress, *, in_detail: bool = True) -> list[str]:
    """How the work was verified, and how it was not. The details are each check and each part of the goal."""
    last = whole.latest
    facts = [
        f"Overridden: {title(each.task.id)} did not pass {listing(c.id for c in each.unproven())}."
        for each in run.overridden
    ]
    facts += [fact for each in run.overridden for fact in _breaches(each)]
    if last.checks:
        passed = len(last.checks) - len(failed(last.checks))
        facts.append(f"{passed} of {counted(len(last.checks), 'check')} passed, run on a clean copy.")
        checks = last.checks.items() if in_detail else ()
        facts += [f"{check_title(name)}: {shorten(each.summary, 400)}" for name, each in checks]
    else:
        facts.append("No criterion has a command to check it.")
    facts += hunks.facts(last.hunks or [])
    if passing := [each for each in last.reruns or () if each.outcome == "passes"]:
        facts.append(f"Commands that showed a fault in an earlier round, and pass now: {len(passing)}")
    facts += [
        f"You dismissed a command that was to show: {shorten(each.reproduction.reason, 300)}"
        for task in run.tasks.values()
        for each in task.dismissed
    ]
    facts += [
        f"You corrected {check_mention(name)} to `{check}`." for name, check in run.grants.checks.items()
    ]
    if not last.verifier:
        return [*facts, "Not independently verified: no verifier has judged this work."]
    facts.append(f"Judged by {last.verifier}, which never saw the maker's conversation.")
    facts += _parts_proved(last.review) * in_detail
    if last.final:
        facts.append(f"The commander, {run.roster['commander']}, reviewed it against your goal.")
        facts += _parts_proved(last.final) * in_detail
        facts += [f"Read for yourself: {listing(last.final.read_first)}"] * bool(last.final.read_first)
        facts += [f"Risk: {risk}" for risk in last.final.risks]
    makers = {each.maker for task in run.tasks.values() for each in task.rounds if each.maker}
    if Model.parse(last.verifier).name in {Model.parse(maker).name for maker in makers}:
        facts.append("The verifier is the same model as the maker, so they may share blind spots.")
    if run.grants.tests:
        facts.append(f"You allowed changes to these tests or manifests: {listing(run.grants.tests)}")
    if run.grants.installs:
        facts.append(f"The checks ran after these installs: {listing(run.grants.installs)}")
    return facts


def _parts_proved(review: Review | None) -> list[str]:
    parts = "; ".join(review.parts) if review else ""
    return [f"It gave evidence for these parts of the goal: {parts}"] * bool(parts)
