"""The fixed mission that is billed: who talks, for how long, and what they read, run and write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from benchmarks.corpus import pieces
from benchmarks.reading import ABOUT
from benchmarks.timeline import CHECK_SECONDS, StageName, Timeline, with_refreshes
from loopwright.testing import Call, Say, Seen, call
from tests.support.missions import named
from tests.support.scripts import ScriptedRoles, approves, criteria_in, finally_, finds, plans, reports, role

GOAL = "Rebuild the old modules as four packages."
TASKS = {"parser": ("deep", 30), "store": ("deep", 24), "pages": ("craft", 24), "names": ("routine", 20)}
REPAIRED, REPAIR_TURNS = "pages", 8
JUDGES_OF_ALL = ("verifier whole", "reviewer")
QUESTIONS = [f"How does area {number} work?" for number in range(4)]
REVISION, REPAIR = ("commander", 1), (f"maker {REPAIRED}", 1)
PLANNING_TURNS, RESEARCH_TURNS, JUDGING_TURNS = 8, 12, 6
SOURCES, READ_BYTES, WRITTEN_BYTES, REMARK_BYTES, REPORT_BYTES = 60, 5000, 2500, 400, 1500


@dataclass(frozen=True)
class Stage:
    """One message to an agent, the agent's work, and its report."""

    prompt: str  # a peer's; Loopwright writes its own
    work: Sequence[Say]
    report: str

    @property
    def written(self) -> str:
        return "\n".join(say.calls[0].arguments.get("content", "") for say in self.work)


class Mission:
    def __init__(self) -> None:
        sources, self._numbers = pieces(READ_BYTES), count()
        self._remarks, self._modules = pieces(REMARK_BYTES, seed=1), pieces(WRITTEN_BYTES, seed=2)
        self._reports = pieces(REPORT_BYTES, seed=3)
        self.files = {f"old/part{number}.py": next(sources) for number in range(SOURCES)}
        self.files |= {"README.md": ABOUT} | {f"{task}/__init__.py": "" for task in TASKS}

        research = {question: [self._stage(question, RESEARCH_TURNS)] for question in QUESTIONS}
        findings = "\n".join(stages[0].report for stages in research.values())
        self.talks = research | {
            "commander": [self._stage("Plan.", PLANNING_TURNS), self._stage(findings, 2)]
        }
        for task, (_, turns) in TASKS.items():
            made = self._stage(f"Build the {task} package.", turns, task)
            self.talks[f"maker {task}"] = [made]
            self.talks[f"verifier {task}"] = [self._stage(made.written, JUDGING_TURNS)]
        repairing = self.talks[f"maker {REPAIRED}"]
        repairing.append(self._stage(self.talks[f"verifier {REPAIRED}"][0].report, REPAIR_TURNS, REPAIRED))
        repaired = "".join(stage.written for stage in repairing)
        self.talks["verifier again"] = [self._stage(repaired, JUDGING_TURNS)]
        everything = "".join(stage.written for stages in self.talks.values() for stage in stages)
        self.talks |= {name: [self._stage(everything, JUDGING_TURNS)] for name in JUDGES_OF_ALL}

    def _stage(self, prompt: str, turns: int, package: str = "") -> Stage:
        """Of four turns, two read, one runs a command, and one writes if there is a package to write in."""
        work = []
        for turn in range(turns):
            number = next(self._numbers)
            source = f"old/part{number % SOURCES}.py"
            action = Call("read_file", {"path": source})
            if turn % 4 == 2:
                action = Call("run", {"command": f"head -n 40 {source}"}) if package else action
            elif turn % 4 == 3 and package:
                action = Call(
                    "write_file", {"path": f"{package}/m{number}.py", "content": next(self._modules)}
                )
            work.append(Say(next(self._remarks), [action]))
        return Stage(prompt, work, next(self._reports))

    @property
    def turns(self) -> int:
        return sum(len(stage.work) + 1 for stages in self.talks.values() for stage in stages)

    @property
    def prompts(self) -> dict[str, list[str]]:
        return {
            name: [f"{name}\n{GOAL}\n{stage.prompt}" for stage in stages]
            for name, stages in self.talks.items()
        }

    @property
    def work(self) -> dict[StageName, Sequence[Say]]:
        return {
            (name, n): stage.work for name, stages in self.talks.items() for n, stage in enumerate(stages)
        }

    def clock(self, *, of_a_peer: bool, is_all_batched: bool = False) -> Callable[[Seen], float]:
        timeline = Timeline(self.work, _order(), is_all_batched=is_all_batched)

        def time_of(seen: Seen) -> float:
            if not seen.tools:  # preflight
                return 0
            if name := _peers_talk(seen) if of_a_peer else self.talk_of(seen):
                return timeline.of_turn((name, len(seen.messages) - 1), seen.turn_since_message, seen)
            return timeline.of_aside(role(seen), REPAIR if role(seen) == "reassigner" else REVISION, seen)

        return with_refreshes(time_of)

    def for_peers(self, seen: Seen) -> Say:
        return self.reply(_peers_talk(seen), seen, Say())

    def for_loopwright(self, seen: Seen) -> Say:
        name = self.talk_of(seen)
        planned = [
            {"id": task, "goal": f"Build the {task} package.", "tier": tier, "writes": [f"{task}/"]}
            | {"criteria": [{"id": task, "text": "It has modules", "check": f"ls {task}/m*.py"}]}
            for task, (tier, _) in TASKS.items()
        ]
        scripted = ScriptedRoles(
            commander=plans(planned, QUESTIONS),
            researcher=reports((ABOUT, "README.md", ABOUT)),
            maker=call("submit", summary="Done."),
            verifier=finds("A case is missing.") if name == f"verifier {REPAIRED}" else approves,
            reviewer=finally_(approves),
        )
        return self.reply(name, seen, scripted(seen)) if name else scripted(seen)

    def for_loopwright_in_time(self, seen: Seen) -> Say:
        say, name = self.for_loopwright(seen), self.talk_of(seen)
        stage = (name, len(seen.messages) - 1) if name else None
        return Timeline(self.work, _order()).taking_its_time(say, stage, seen.turn_since_message)

    def talk_of(self, seen: Seen) -> str | None:
        """None for the roles that only Loopwright has."""
        match who := role(seen):
            case "commander" | "reviewer":
                return who
            case "researcher":
                return seen.messages[0].strip().rpartition("\n")[2]
            case "maker":
                return f"maker {named(seen)}"
            case "verifier":
                task, *others = (task for task in TASKS if task in criteria_in(seen))
                repair = self.talks[f"maker {REPAIRED}"][-1].work[-1].calls[0].arguments["path"]
                return f"verifier {'whole' if others else 'again' if repair in seen.messages[0] else task}"
        return None

    def reply(self, name: str, seen: Seen, ending: Say) -> Say:
        stage, turn = self.talks[name][len(seen.messages) - 1], seen.turn_since_message
        assert turn <= len(stage.work), f"the result of {name} was sent back: {seen.results[-1]}"
        if turn and (path := stage.work[turn - 1].calls[0].arguments.get("path")) in self.files:
            assert seen.results[-1] == self.files[path], f"{name} did not get {path}"
        return stage.work[turn] if turn < len(stage.work) else Say(stage.report, ending.calls)


def _peers_talk(seen: Seen) -> str:
    return seen.messages[0].partition("\n")[0]


def _order() -> dict[StageName, tuple[Sequence[StageName], float]]:
    """What each stage waits for: other stages, and then so many seconds of checks."""
    research, verdicts = [(each, 0) for each in QUESTIONS], [(f"verifier {task}", 0) for task in TASKS]
    return {
        **dict.fromkeys(research, ([("commander", 0)], 0)),
        REVISION: (research, 0),
        **{(f"maker {task}", 0): ([REVISION], CHECK_SECONDS) for task in TASKS},
        **{(f"verifier {task}", 0): ([(f"maker {task}", 0)], CHECK_SECONDS) for task in TASKS},
        REPAIR: ([(f"verifier {REPAIRED}", 0)], 0),
        ("verifier again", 0): ([REPAIR], CHECK_SECONDS),
        ("verifier whole", 0): ([*verdicts, ("verifier again", 0)], CHECK_SECONDS),
        ("reviewer", 0): ([("verifier whole", 0)], 0),
    }
