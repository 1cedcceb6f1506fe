"""The record of one task: what each round made, and the results of its audit, checks and verdicts."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import BaseModel, Field

from loopwright.domain.agents.models import ModelName, Role
from loopwright.domain.core.job import GOAL, Criterion, JobCriterion
from loopwright.domain.core.state_parts import Part
from loopwright.domain.mission.plan import WHOLE, Task
from loopwright.domain.proof.breaches import Breach, described, remedies
from loopwright.domain.proof.hunks import Hunk
from loopwright.domain.proof.reproductions import Dispute, Reproduction, Rerun
from loopwright.domain.text.strings import Ref, abridge, shorten

# The id of a tree in the run's private git repository.
Snapshot = str
EMPTY: Snapshot = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

# How a broken contract is listed among the criteria. No job or plan can give a criterion this id.
CONTRACT = JobCriterion.model_construct(id="(contract)", text="The work keeps to its task's contract")


class Tally(BaseModel, frozen=True):
    """Whether a check's tests could be collected, and how many passed. The stop rules compare these."""

    collected: bool
    passed: int


class Result(BaseModel, frozen=True):
    """One criterion, measured on one snapshot."""

    passed: bool
    judge: Literal["check", "engine", "verifier", "commander", "person"]
    summary: str
    excerpt: str = ""  # for people
    evidence: Ref | None = None  # for models, which is less when the check is hidden
    remark: str = ""  # the engine's own words, kept apart from output that could imitate them
    tally: Tally | None = None
    fingerprint: str = ""
    findings: int = 0
    flaky: bool = False
    obstacle: bool = False  # the check cannot run, and could not on the baseline either
    only_old_failures: bool = False
    failing: list[str] = Field(default_factory=list)  # at the baseline only
    seconds: float = 0  # that the check took; likewise
    removed_tests: list[str] = Field(default_factory=list)  # with permission


Results = dict[str, Result]


class Work(BaseModel, frozen=True):
    """What a maker left behind. Its summary is a claim, and counts for nothing."""

    snapshot: Snapshot
    diffstat: str
    summary: str
    impossible: bool = False
    samples: list[str] = Field(default_factory=list)
    left_out: list[str] = Field(default_factory=list)  # new files that the project's ignore rules match
    disputes: list[Dispute] = Field(default_factory=list)
    commit_message: str = ""
    verification: str = ""
    risks: list[str] = Field(default_factory=list)
    open_questions: list[str] = Field(default_factory=list)

    @property
    def report(self) -> str:
        """All that the maker said."""
        rest = {
            "Verification": self.verification,
            "Risks": " ".join(self.risks),
            "Open": " ".join(self.open_questions),
        }
        return "\n".join([self.summary, *(f"{label}: {text}" for label, text in rest.items() if text)])


class Review(BaseModel):
    verdicts: Results
    matters_of_taste: list[str] = Field(default_factory=list)
    advice: list[str] = Field(default_factory=list)
    parts: list[str] = Field(default_factory=list)  # of the goal, each passed on evidence of its own
    reproductions: list[Reproduction] = Field(default_factory=list)
    read_first: list[str] = Field(default_factory=list)  # these three come from the final review only
    risks: list[str] = Field(default_factory=list)
    commit_message: str = ""


class Round(BaseModel):
    """Each stage fills in its own field, so a resumed run sees where to go on."""

    number: int
    note: str = ""  # from the person who sent the work back
    work: Work | None = None
    breaches: list[Breach] | None = None
    checks: Results | None = None
    reruns: list[Rerun] | None = None  # of earlier verifiers' commands
    review: Review | None = None
    final: Review | None = None  # the commander's, of a mission's whole
    hunks: list[Hunk] | None = None
    maker: ModelName | None = None
    verifier: ModelName | None = None

    @property
    def audit(self) -> Results:
        """Empty unless the work breaks its contract."""
        if not (found := self.breaches):
            return {}
        summary, remark = described(found), remedies(found)
        result = Result(passed=False, judge="engine", summary=summary, remark=remark, findings=len(found))
        return {CONTRACT.id: result}

    @property
    def reproductions(self) -> list[Reproduction]:
        """The commands that this round's own judges brought."""
        return [each for review in (self.review, self.final) if review for each in review.reproductions]

    @property
    def failed_reruns(self) -> list[Rerun]:
        return [each for each in self.reruns or () if each.outcome == "fails"]

    @property
    def reproduced(self) -> Results:
        """The criteria on which an earlier verifier's command shows that a fault is there."""
        results = {}
        for criterion in dict.fromkeys(each.reproduction.criterion for each in self.failed_reruns):
            own = [each for each in self.failed_reruns if each.reproduction.criterion == criterion]
            commands = [each.reproduction for each in own]
            results[criterion] = Result(
                passed=False,
                judge="engine",
                summary="\n".join(
                    f"The command {each.id} fails. It was written to show: {shorten(each.reason, 400)}"
                    for each in commands
                ),
                excerpt=abridge("\n\n".join(each.output for each in own), 4_000),
                # Nobody has looked at the findings without a command, so their absence is not progress.
                findings=len(own) + max(each.unshown for each in commands),
            )
        return results

    @property
    def results(self) -> Results:
        """No verdict can outweigh a failed check, and the commander can fail but never pass."""
        checks = self.checks or {}
        verdicts, final = (each.verdicts if each else {} for each in (self.review, self.final))
        return checks | verdicts | failed(final) | self.reproduced | failed(checks) | self.audit


class Progress(BaseModel):
    """One task's way through the loop: its criteria, its baseline and every round so far."""

    task: Task
    criteria: list[JobCriterion]
    base: Snapshot
    role: Role
    guards: list[JobCriterion] = Field(default_factory=list)  # others' checks, which must go on passing
    inherited: list[Reproduction] = Field(default_factory=list)  # from the tasks that it takes over
    seed: Snapshot | None = None  # a merge by the engine that it starts from, instead of `base`
    is_verified: bool = True  # false on a light route
    reassignments: list[str] = Field(default_factory=list)
    repaired_by: str | None = None  # the task that redoes it, after a conflict
    baseline: Results | None = None
    rounds: list[Part[Round]] = Field(default_factory=lambda: [Round(number=1)])
    forgiven: int = 0  # rounds that no longer count against the cap, since a person granted more
    outcome: Literal["passed", "overridden"] | None = None

    @classmethod
    def start(cls, task: Task, criteria: Iterable[Criterion], base: Snapshot) -> Self:
        whose = "The job's" if task.id == WHOLE else "The task's"
        goal = Criterion(id=GOAL, text=f"{whose} goal is achieved in full, honestly and within its scope")
        everything = [JobCriterion(**criterion.model_dump()) for criterion in (*criteria, goal)]
        return cls(task=task, criteria=everything, base=base, role=task.role)

    @property
    def measured(self) -> list[JobCriterion]:
        return [*self.criteria, *self.guards]

    @property
    def owed(self) -> list[JobCriterion]:
        """The contract is listed only once it has been broken."""
        return [*self.measured, CONTRACT] if any(each.breaches for each in self.rounds) else self.measured

    @property
    def latest(self) -> Round:
        return self.rounds[-1]

    @property
    def work(self) -> Work | None:
        return next((each.work for each in reversed(self.rounds) if each.work), None)

    @property
    def head(self) -> Snapshot:
        return self.work.snapshot if self.work else self.seed or self.base

    @property
    def commit_message(self) -> str:
        """The latest that a model wrote. A mission's final review has seen more than any one maker."""
        authors = (author for each in reversed(self.rounds) for author in (each.final, each.work) if author)
        return next((each.commit_message for each in authors if each.commit_message.strip()), "")

    @property
    def dismissed(self) -> list[Rerun]:
        return [rerun for each in self.rounds for rerun in each.reruns or () if rerun.outcome == "dismissed"]

    @property
    def reproductions(self) -> list[Reproduction]:
        """The commands that the latest round must pass. Those that passed stay, in case a fault returns."""
        earlier = [*self.inherited, *(each for round in self.rounds[:-1] for each in round.reproductions)]
        dismissed = {each.reproduction.id for each in self.dismissed}
        return list({each.id: each for each in earlier if each.id not in dismissed}.values())

    @property
    def disputes(self) -> dict[str, str]:
        """The maker's reasons, by command, against those that still fail and await a person's ruling."""
        failing = {each.reproduction.id for each in self.latest.failed_reruns}
        works = (each.work for each in (*self.rounds[self.forgiven :], self.latest) if each.work)
        return {each.id: each.reason for work in works for each in work.disputes if each.id in failing}

    def unproven(self) -> list[JobCriterion]:
        """A check alone proves nothing: every criterion also needs the verifier's or a person's word."""
        verdicts = self.latest.review.verdicts if self.latest.review else {}
        failures = failed(self.latest.results)
        awaited = {each.id for each in self.criteria if self.is_verified or each.human} - verdicts.keys()
        return [each for each in self.owed if each.id in awaited or each.id in failures]

    def go_again(self, note: str = "") -> None:
        self.rounds.append(Round(number=len(self.rounds) + 1, note=note))

    def measure_again(self) -> None:
        """The same work under new terms."""
        self.take_as_done()
        self.latest.breaches = self.latest.checks = None

    def take_as_done(self) -> None:
        """The terms have changed, so it no longer matters if the maker found the old ones impossible."""
        assert self.latest.work
        self.latest.work = self.latest.work.model_copy(update={"impossible": False})

    def correct(self, checks: Mapping[str, str]) -> None:
        """Take the commands that a person has put in place of these criteria's checks."""
        for criteria in (self.criteria, self.guards):
            for index, each in enumerate(criteria):
                if each.check and (check := checks.get(each.id, each.check)) != each.check:
                    text = each.text.replace(f"`{each.check}`", f"`{check}`")
                    criteria[index], self.baseline = (
                        each.model_copy(update={"check": check, "text": text}),
                        None,
                    )

    def send_back(self, note: str) -> None:
        self.forgiven, self.outcome = len(self.rounds), None
        self.go_again(note)

    def move_to(self, base: Snapshot, merged: Work, conflicts: list[str]) -> None:
        """The work, merged onto a newer base, is proved anew in a round that uses up none of the maker's."""
        if self.latest.work:
            self.go_again()
        self.base, self.seed, self.baseline = base, merged.snapshot, None
        self.forgiven, self.outcome = len(self.rounds), None
        self.latest.work = merged
        self.latest.breaches = [Breach(rule="conflict", subject=path) for path in conflicts] or None


def alike(results: Results) -> Results:
    """Criteria that share a check share its result, which is given once, under all their ids."""
    groups: dict[object, list[str]] = {}
    for name, each in results.items():
        groups.setdefault((each.evidence or name, each.summary, each.remark), []).append(name)
    return {", ".join(f"`{name}`" for name in names): results[names[0]] for names in groups.values()}


def failed(results: Results) -> Results:
    return {criterion: result for criterion, result in results.items() if not result.passed}
