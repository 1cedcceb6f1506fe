"""What a branch would be: its commit, what it would hold besides the work, and what it would lack."""

from collections.abc import Iterator

from pydantic import BaseModel

from loopwright.domain.forges.pull_requests import PullOffer
from loopwright.domain.text.strings import counted, listing

WITH_SECRETS = "branch_with_secrets"
MOST_NAMED = 200  # at a gate; a file names them all


def printable(path: str) -> str:
    """A file's name need not be UTF-8, which a message must be."""
    return path.encode(errors="backslashreplace").decode()


class BranchFiles(BaseModel, frozen=True):
    edited: list[str] = []  # by the person, and not yet committed
    untracked: list[str] = []
    jobs: list[str] = []  # untracked job files, which would make `git merge` refuse the branch
    persons_secrets: list[str] = []
    works_secrets: list[str] = []  # files that the work added or changed

    def left_off(self, choice: str | None) -> list[str]:
        return self.jobs + self.persons_secrets + ([] if choice == WITH_SECRETS else self.works_secrets)

    def facts(self, most: int = MOST_NAMED) -> Iterator[str]:
        lists = {
            "A branch holds your uncommitted changes as a commit": self.edited,
            "A branch commits these untracked files of yours": self.untracked,
            "Left off a branch, as they are job files that git does not track": self.jobs,
            "Left off a branch, as they hold secrets of yours": self.persons_secrets,
            "Left off a branch, as they look secret, though they are part of the work": self.works_secrets,
        }
        yield from (f"{title}: {listing(paths, most)}" for title, paths in lists.items() if paths)
        if self.persons_secrets or self.works_secrets:
            yield "The checks ran with what is left off, so a fresh checkout of the branch may need it."

    @property
    def longest(self) -> int:
        return max(len(paths) for _, paths in self)


class BaseMove(BaseModel, frozen=True):
    """How the branch that the work started from has changed since, in commits."""

    ref: str
    gained: int
    lost: int
    is_the_folder: bool  # the run read the folder, and this branch is still checked out there

    @property
    def name(self) -> str:
        return printable(self.ref.split("/", 2)[-1])

    def __str__(self) -> str:
        changes = {"gained": self.gained, "lost": self.lost}
        told = " and ".join(
            f"{verb} {counted(number, 'commit')}" for verb, number in changes.items() if number
        )
        return f"The base has moved: {self.name} has {told} since the run read it."


class BranchOffer(BaseModel, frozen=True):
    """What `branch` will do. The run keeps it while its gate is open, so that what was shown is done."""

    message: str
    author: str = ""  # empty if git has no identity
    key_kind: str = ""  # of the key that signs it; empty if none does
    moved: BaseMove | None = None
    adds_to: str = ""  # the branch of the run that this one follows
    why_new: str = ""  # why the commit cannot go on that branch
    behind: int = 0  # commits of its base that that branch lacks
    pull: PullOffer | None = None  # None if no remote is on a forge, or the pull request's branch has moved

    @property
    def newer_base(self) -> str | None:
        """What `update` reads, unless that is the folder."""
        return self.moved.ref if self.moved and not self.moved.is_the_folder else None

    def facts(self) -> Iterator[str]:
        if self.moved:
            yield f"{self.moved} The proof and `branch` rest on the old commit, and `update` catches up."
        if self.why_new:
            yield f"{self.why_new} So `branch` makes a new one."
        if self.behind:
            yield (
                f"The branch lacks {counted(self.behind, 'commit')} of its base. "
                "After this delivery, `run --from` with `--merge` brings them in and proves the result."
            )
        yield from self.pull.facts() if self.pull else ()
        signed = self.key_kind and f", and is signed with your {self.key_kind} key"
        if self.author:
            yield f"The commit is by {self.author}{signed}."
        else:
            yield (
                f"Git has no identity here, so the commit is by Loopwright{signed}. "
                "To make it yours, set `user.name` and `user.email` with `git config` before you approve."
            )
