"""The mixtures of baseline and submitted files on which checks run."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from activities.proof import protected_parts
from activities.runtime.context import RunContext
from activities.workspace.merging import merge
from activities.workspace.snapshots import Snapshots
from loopwright.domain.core.job import Criterion
from loopwright.domain.gates.permissions import Grants
from loopwright.domain.mission.plan import Task
from loopwright.domain.proof import early_exits, helper_files, version_numbers
from loopwright.domain.proof.doctests import loses_an_example
from loopwright.domain.proof.protection import (
    is_test,
    mentions,
    moves,
    patterns,
    protected_changes,
    working_folders,
)
from loopwright.domain.proof.rounds import Snapshot
from loopwright.domain.proof.source_lists import BUILD_FILES, Sources
from loopwright.domain.text.strings import listing

# How each framework is told to skip. The bare word is common in honest code.
_ADDS_A_SKIP = re.compile(
    r"(?m)^\+.*(?:\b(?:pytest|unittest)\b.*(?i:skip)|\b(?:from|import) _?pytest|[sS]kipTest|xfail"
    r"|\bSkip(?:Now|f)?\(|\.(?:skip|todo|only)\w*\(\s*[)'\"`]|#\[.*\bignore\b"
    r"|\bAssum(?:e\.|ption)|TestAborted|@(?:Disabled|Ignore))"
)
_ABOUT_SKIPPING = (
    "skip|xfail|expectedFailure|todo|pending|ignore|disabled|assum|enabled(On|If|For)|x(it|test|describe)[(]"
)


def protected_paths(
    run: RunContext, criteria: Sequence[Criterion], base: Snapshot, snapshot: Snapshot
) -> list[str]:
    whole = _protected_files(run, criteria, base, snapshot)
    return [*whole, *(source.path for source in _protected_parts(run, base, snapshot, whole))]


def moved(snapshots: Snapshots, work: Snapshot, old_base: Snapshot, base: Snapshot) -> Snapshot:
    """`work` on a newer base. A file in conflict is as that base has it, and so is protected by the base."""
    merged, conflicts = merge(snapshots, old_base, base, work)
    return snapshots.mix(merged, dict.fromkeys(conflicts, base))


def tests_edited_since(
    run: RunContext, criteria: Sequence[Criterion], base: Snapshot, work: Snapshot, snapshot: Snapshot
) -> list[str]:
    """The protected files that `work` changed and `snapshot` changes again. `base` cannot vouch for those."""
    twice = run.snapshots.changes(base, work).keys() & run.snapshots.changes(work, snapshot).keys()
    return sorted(twice.intersection(protected_paths(run, criteria, work, snapshot))) if twice else []


def _protected_files(
    run: RunContext, criteria: Sequence[Criterion], base: Snapshot, snapshot: Snapshot
) -> list[str]:
    changes, existing = run.snapshots.changes(base, snapshot), run.snapshots.files(base)
    may_hide_a_target = "added" in changes.values() and any(
        mentions(each.check or "", "make") for each in criteria
    )
    return protected_changes(
        changes,
        protect=run.job.protect,
        criteria=criteria,
        goal=run.job.goal,
        existing=existing,
        makefiles={
            folder: run.snapshots.read(base, f"{folder}Makefile")
            for folder in working_folders(criteria)
            if may_hide_a_target and f"{folder}Makefile" in existing
        },
        helpers=_helpers(run, criteria, base, snapshot),
    )


def _helpers(run: RunContext, criteria: Sequence[Criterion], base: Snapshot, snapshot: Snapshot) -> set[str]:
    """Those that the baseline's configuration names, in the folders above, and tests under unusual names."""
    read, files = partial(run.snapshots.read, base), run.snapshots.files(base)
    changes = run.snapshots.changes(base, snapshot)
    changed = [path for path in changes if path in files]
    folders = {
        "/".join(parts[:end]) for path in changed for parts in [path.split("/")] for end in range(len(parts))
    }
    nearby = [path for path in files if posixpath.dirname(path) in folders]
    named = {
        helper
        for path in filter(helper_files.NAMING_FILES.match_file, nearby)
        for helper in helper_files.named_in(path, read(path))
    }
    if run.job.protect is not None:
        return named
    unusual = (path for path in changed if helper_files.may_hold_tests(path) and not is_test(path))
    tests = {path for path in unusual if helper_files.holds_tests(read(path))}
    texts = [
        path for path in changed if changes[path] == "modified" and path.endswith(helper_files.TEXT_FILES)
    ]
    settings = chain(
        (each.check or "" for each in criteria), map(read, helper_files.DOCTEST_SETTINGS.match_files(nearby))
    )
    if texts and any(map(helper_files.RUNS_TEXT_FILES.search, settings)):
        tests |= {path for path in texts if loses_an_example(read(path), run.snapshots.read(snapshot, path))}
    return named | tests


def _protected_parts(
    run: RunContext, base: Snapshot, snapshot: Snapshot, whole: Sequence[str]
) -> list[protected_parts.Source]:
    return [] if run.job.protect == [] else protected_parts.changed(run.snapshots, base, snapshot, set(whole))


@dataclass(frozen=True)
class Versions:
    """The snapshots that one round's checks run on. They mix the work with the baseline's protected files."""

    snapshots: Snapshots
    submitted: Snapshot
    judged: Snapshot  # the submitted code under the protected files of the baseline, or as approved
    reference: Snapshot  # the baseline's code under those same files: it shows which tests must run
    base: Snapshot
    restored: list[str]  # the protected files whose changes `judged` lacks
    moves: dict[str, str]  # of sources, by their old paths

    @classmethod
    def of(
        cls,
        run: RunContext,
        task: Task,
        criteria: Sequence[Criterion],
        grants: Grants,
        base: Snapshot,
        snapshot: Snapshot,
    ) -> "Versions":
        snapshots, planned = run.snapshots, patterns(task.changes_tests)
        whole = _protected_files(run, criteria, base, snapshot)
        sources = _protected_parts(run, base, snapshot, whole)
        protected = [*whole, *(source.path for source in sources)]
        approved = {path: grants.tests[path] for path in protected if path in grants.tests}
        approved |= {path: snapshot for path in protected if planned.match_file(path)}
        restored = [path for path in protected if path not in approved]
        judged = snapshots.mix(snapshot, {path: approved.get(path, base) for path in whole})
        reference = snapshots.mix(base, {path: approved[path] for path in whole if path in approved})

        in_judged, in_reference = _source_lists(snapshots, base, snapshot, restored), {}
        bumped = _version_numbers(snapshots, base, snapshot, restored)
        in_judged |= bumped
        restored = [
            path for path in restored if path not in bumped or bumped[path] != snapshots.read(snapshot, path)
        ]
        for source in sources:
            allowed = source.old
            if version := approved.get(source.path):
                allowed = (
                    snapshots.read(version, source.path) if source.path in snapshots.files(version) else ""
                )
            if (text := source.judged(allowed)) != source.new:
                in_judged[source.path] = text
            if (text := source.reference(allowed)) != source.old:
                in_reference[source.origin] = text
        return cls(
            snapshots=snapshots,
            submitted=snapshot,
            judged=_with_texts(snapshots, judged, in_judged),
            reference=_with_texts(snapshots, reference, in_reference),
            base=base,
            restored=restored,
            moves={
                old: new for old, new in moves(snapshots.changes(base, snapshot)).items() if old not in whole
            },
        )

    @property
    def edited(self) -> list[str]:
        """`restored` without the new tests, which work seldom needs in order to pass."""
        changes = self.snapshots.changes(self.base, self.submitted)
        return [path for path in self.restored if changes[path] != "added" or not is_test(path)]

    @property
    def remark(self) -> str:
        files = listing(self.restored, 30)
        return f"The check first ran with these protected files as at the baseline: {files}." * bool(
            self.restored
        )

    def with_makers_tests(self) -> "Versions":
        """Judged by those, though still under the baseline's configuration."""
        tests = [path for path in self.restored if is_test(path) or path.endswith(".rs")]
        judged = self.snapshots.mix(self.judged, dict.fromkeys(tests, self.submitted))
        return replace(self, judged=judged, restored=[path for path in self.restored if path not in tests])

    def with_failing_exits(self, goal: str, suffixes: tuple[str, ...]) -> tuple[Snapshot, list[str]]:
        """`judged` with a failure in place of each successful exit that it adds, and those files."""
        if mentions(goal, "exit") or mentions(goal, "exits"):
            return self.judged, []
        read, origins = self.snapshots.read, {new: old for old, new in self.moves.items()}
        texts: dict[str, str] = {}
        for path, how in self.snapshots.changes(self.base, self.submitted).items():
            if how in ("added", "modified") and path.endswith(suffixes) and not is_test(path):
                origin = path if how == "modified" else origins.get(path)
                old = read(self.base, origin) if origin else ""
                if text := early_exits.made_to_fail(path, old, read(self.submitted, path)):
                    texts[path] = text
        return _with_texts(self.snapshots, self.judged, texts), list(texts)

    def rewritten_tests(self) -> str:
        """The lines that approved changes took out of protected files."""
        diff = self.snapshots.diff(self.base, self.reference) if self.base != self.reference else ""
        return "\n".join(re.findall(r"(?m)^-.*", diff))

    def tests_skip_by_themselves(self) -> bool:
        """Whether a skip in a test that the baseline never reached can be put down to the tests."""
        if _ADDS_A_SKIP.search(self.snapshots.diff(self.reference, self.judged)):
            return False
        found = self.snapshots.git.paths("grep", "-lziIE", "-e", _ABOUT_SKIPPING, self.reference, ok=(0, 1))
        paths = (name.partition(":")[2] for name in found)
        return any(is_test(path) or path.endswith((".rs", "conftest.py", "CMakeLists.txt")) for path in paths)


def _source_lists(
    snapshots: Snapshots, base: Snapshot, snapshot: Snapshot, restored: Sequence[str]
) -> dict[str, str]:
    """The baseline's build files that must be changed to name the work's sources."""
    changes = snapshots.changes(base, snapshot)
    edited = [path for path in BUILD_FILES.match_files(restored) if changes[path] == "modified"]
    if not edited:
        return {}
    sources, texts = Sources(snapshots.files(base), snapshots.files(snapshot), restored), {}
    for path in edited:
        old = snapshots.read(base, path)
        if (text := sources.carried_over(path, old, snapshots.read(snapshot, path))) != old:
            texts[path] = text
    return texts


def _version_numbers(
    snapshots: Snapshots, base: Snapshot, snapshot: Snapshot, restored: Sequence[str]
) -> dict[str, str]:
    """The baseline's manifests that must be changed to give the work's version."""
    changes, texts = snapshots.changes(base, snapshot), {}
    for path in filter(version_numbers.is_manifest, restored):
        if changes[path] == "modified":
            old = snapshots.read(base, path)
            if (text := version_numbers.with_version_of(path, old, snapshots.read(snapshot, path))) != old:
                texts[path] = text
    return texts


def _with_texts(snapshots: Snapshots, snapshot: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    return snapshots.with_files(snapshot, {path: text.encode() for path, text in texts.items()})
