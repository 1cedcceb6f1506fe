"""Sources of which only a part is protected: their own tests, and lines that tamper with a framework."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from activities.workspace.snapshots import Snapshots
from loopwright.domain.proof import tampering
from loopwright.domain.proof.doctests import with_doctests_of
from loopwright.domain.proof.inline_tests import tests_in, with_tests_of
from loopwright.domain.proof.protection import is_test, moves
from loopwright.domain.proof.rounds import Snapshot


class Source(NamedTuple):
    path: str
    origin: str  # its path at the baseline
    old: str  # a file that is not there has no text
    new: str

    def judged(self, allowed: str) -> str:
        """The new code, with the inline tests of an `allowed` version and no more tampering than that has."""
        text = with_doctests_of(self.path, self.new, allowed)
        if self.path.endswith(".rs") and (tests := tests_in(allowed)) and tests != tests_in(text):
            text = with_tests_of(text, allowed)
        return tampering.without_tampering(self.path, text, allowed)

    def reference(self, allowed: str) -> str:
        """The old code, with those tests."""
        text = with_doctests_of(self.path, self.old, allowed)
        differs = text and self.path.endswith(".rs") and tests_in(allowed) != tests_in(text)
        return with_tests_of(text, allowed) if differs else text


def changed(
    snapshots: Snapshots, base: Snapshot, snapshot: Snapshot, protected: Collection[str]
) -> list[Source]:
    """The sources whose protected parts the work has changed. It skips those `protected` whole."""
    changes = snapshots.changes(base, snapshot)
    origins = {new: old for old, new in moves(changes).items()}
    pairs = [
        (path, origins.get(path, path))
        for path, how in changes.items()
        if how != "moved" and PurePosixPath(path).suffix in tampering.SUFFIXES
        if path not in protected and not is_test(path)
    ]
    texts = snapshots.read_many([at for path, origin in pairs for at in ((base, origin), (snapshot, path))])
    sources = (Source(path, origin, next(texts), next(texts)) for path, origin in pairs)
    return [source for source in sources if source.judged(source.old) != source.new]
