"""The hunks of a diff, and whether the checks notice when one of them is undone."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel

from loopwright.domain.proof.protection import is_test, patterns
from loopwright.domain.text.strings import listing

Mark = Literal["guarded", "not guarded", "not tried"]

LEAST_SECONDS = 5  # that the trials get when the verifier is quicker, or there is none
MOST_HUNKS = 1_000

_NOT_CODE = patterns(
    (
        *("*.md", "*.mdx", "*.markdown", "*.rst", "*.adoc", "*.txt", "!CMakeLists.txt", "*.tex"),
        *("*.csv", "*.tsv", "*.pdf", "*.docx", "*.xlsx", "*.pptx"),
        *("*.png", "*.jpg", "*.jpeg", "*.gif", "*.webp", "*.svg", "*.ico"),
        *("*.mp3", "*.wav", "*.mp4", "*.lock", "*-lock.json", "*-lock.yaml", "go.sum", ".gitignore"),
        *("README", "LICENSE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG", "CHANGES", "NEWS"),
    )
)
_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_COMMENT = re.compile(r"[-+]\s*(?:(?:#|//[/!]?|/?\*+/?)(?:\s.*)?)?")


class Hunk(BaseModel, frozen=True):
    path: str
    header: str  # such as `@@ -1,4 +1,5 @@`, which tells it from the file's other hunks
    line: int  # of its first change
    mark: Mark = "not tried"
    why: str = "the time ran out"
    is_inconclusive: bool = False  # without it a check breaks, maybe before the tests of it can run

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def label(self) -> str:
        return f"{self.mark}: {self.why}"


class Edit(NamedTuple):
    """A hunk, and the lines that it spans. A path is None on the side that lacks the file."""

    hunk: Hunk
    old_path: str | None
    new_path: str | None
    old: slice
    new: slice

    def undone(self, old: bytes, new: bytes) -> bytes:
        before, after = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (old, new))
        after[self.new] = before[self.old]
        return b"".join(after)


def is_code(path: str) -> bool:
    """Whatever is not known to be prose, data or a picture, so that no language is left out."""
    return not _NOT_CODE.match_file(path)


def edits_of_code(diff: str) -> list[Edit]:
    """Not those of tests, nor those that change only comments and blank lines."""
    edits = []
    for section in _FILE.split(diff):
        old_path, new_path = _paths(section)
        if not (path := new_path or old_path) or is_test(path) or not is_code(path):
            continue
        headers = list(_HUNK.finditer(section))
        for header, end in zip(headers, [*(each.start() for each in headers[1:]), None], strict=True):
            lines = section[header.end() : end].split("\n")[1:]
            changed = [number for number, line in enumerate(lines) if line.startswith(("+", "-"))]
            if not all(_COMMENT.fullmatch(lines[number]) for number in changed):
                old, new = _span(header[1], header[2]), _span(header[3], header[4])
                hunk = Hunk(path=path, header=header[0], line=new.start + changed[0] + 1)
                edits.append(Edit(hunk, old_path, new_path, old, new))
    return edits[:MOST_HUNKS]


def _span(start: str, length: str | None) -> slice:
    """Git counts from 1, and names an empty span by the line before it."""
    count = int(length or 1)
    first = int(start) - bool(count)
    return slice(first, first + count)


def _paths(section: str) -> tuple[str | None, str | None]:
    head = section.partition("\n@@ ")[0]
    names = re.search(r"^--- (.*?)\t?\n\+\+\+ (.*?)\t?$", head, re.MULTILINE)
    return (_path(names[1]), _path(names[2])) if names else (None, None)


def _path(name: str) -> str | None:
    if name.startswith('"'):  # as in C
        escaped = name[1:-1].encode(errors="surrogateescape")
        name = codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="replace")
    return None if name == "/dev/null" else name[2:]


def marked(diff: str, hunks: Sequence[Hunk]) -> str:
    """Each mark goes on its hunk's `@@` line, the rest of which `git apply` and `patch` ignore."""
    labels = {(hunk.path, hunk.header): f" [{hunk.label}]" for hunk in hunks}

    def sections() -> Iterator[str]:
        for section in _FILE.split(diff):
            old_path, new_path = _paths(section)
            path, start = new_path or old_path or "", 0
            for header in _HUNK.finditer(section):
                yield section[start : header.end()] + labels.get((path, header[0]), "")
                start = header.end()
            yield section[start:]

    return "".join(sections()) if hunks else diff


def mark_on(line: str) -> str:
    """The mark that `marked` has put on this `@@` line, if any."""
    found = re.match(rf"{_HUNK.pattern} \[(?P<mark>{'|'.join(get_args(Mark))}): ", line)
    return found["mark"] if found else ""


def _tally(hunks: Sequence[Hunk]) -> str:
    counts = Counter(hunk.mark for hunk in hunks)
    noticed, tried = counts["guarded"], len(hunks) - counts["not tried"]
    if not tried:
        return "It is not known whether the checks would notice if the changes to the code were undone."
    if len(hunks) == 1:
        return f"With the change to the code undone, the checks {'fail' if noticed else 'still pass'}."
    untried = f", and {counts['not tried']} more went untried" * bool(counts["not tried"])
    broke = sum(hunk.is_inconclusive for hunk in hunks)
    share = f"{noticed} of {tried}" + f" ({broke} only by breaking)" * bool(broke)
    return f"Changes to the code were undone one at a time. The checks noticed {share}{untried}."


def facts(hunks: Sequence[Hunk]) -> list[str]:
    """For a gate or a report."""
    if not hunks:
        return []
    groups = {
        "Not guarded, since the checks still pass without it": [
            hunk for hunk in hunks if hunk.mark == "not guarded"
        ],
        "A check breaks without it before any test fails, so it is not known whether it is tested": [
            hunk for hunk in hunks if hunk.is_inconclusive
        ],
    }
    for hunk in hunks:
        if hunk.mark == "not tried":
            groups.setdefault(f"Not tried, since {hunk.why}", []).append(hunk)
    return [
        _tally(hunks),
        *(f"{title}: {listing(each.place for each in found)}" for title, found in groups.items() if found),
    ]
