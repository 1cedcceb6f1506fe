"""Searching a workspace. Git runs the pattern, in a process that can be stopped if the pattern runs away."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from activities.workspace.encodings import HEAD, LARGEST_TEXT, NOT_PLAIN_UTF8, decode, is_binary
from activities.workspace.git import Git
from activities.workspace.workspace import Workspace

SECONDS = 30
MOST_GLOBS = 1_000
EMPTY_FILE = "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
# A line of context has no column, and `--` parts one group of lines from the next.
_MATCH = re.compile(rb"(?:--\n)?([^\0]+)\0(\d+)\0(?:(\d+)\0)?([^\n]*)\n")


class Match(NamedTuple):
    path: str
    number: int
    before: str  # the line up to the match
    line: str
    is_context: bool


def expand_braces(glob: str) -> list[str]:
    """`*.{c,h}` as `*.c` and `*.h`, since git knows no braces. It stays as well, for a name that has them."""
    parts = re.split(r"\{([^{}]*,[^{}]*)\}", glob)
    choices = (part.split(",") if index % 2 else [part] for index, part in enumerate(parts))
    expanded = map("".join, islice(product(*choices), MOST_GLOBS))
    return list(dict.fromkeys([glob, *filter(None, expanded)]))


def search(
    workspace: Workspace, pattern: str, where: str, most: int, around: int = 0
) -> tuple[list[Match], int]:
    """The first lines that match or are `around` a match, and their number, for `most` matches a file."""
    # (*ANYCRLF) lets $ match before \r\n.
    grep = (
        "grep",
        "-z",
        "-n",
        "--column",
        "-I",
        "-P",
        f"-m{most}",
        f"-C{around}",
        "-e",
        f"(*ANYCRLF){pattern}",
    )
    globs = expand_braces(where.replace("**/", "{,*/}"))  # to git, `**/` is one folder or more
    with TemporaryDirectory() as scratch:
        git = _over(workspace.git, workspace.folder, Path(scratch, "index"), _own_files(workspace))
        others = git.using(LC_ALL="C").paths("grep", "-lzaP", "-e", NOT_PLAIN_UTF8, "--", *globs, ok=(0, 1))
        copies, searches = Path(scratch, "utf-8"), [git]
        if copied := [path for path in others if _copy_as_utf8(workspace.folder / path, copies / path)]:
            git.feed(copied, "update-index", "--force-remove", "-z", "--stdin")
            searches.append(_over(git, copies, Path(scratch, "copies"), copied))
        outputs = [each.run(*grep, "--", *globs, ok=(0, 1), seconds=SECONDS) for each in searches]
    first = (
        found.groups()
        for output in outputs
        for _, found in zip(range(most), _MATCH.finditer(output), strict=False)
    )
    matches = sorted(
        Match(os.fsdecode(path), int(number), _shown(line[: int(column or 1) - 1]), _shown(line), not column)
        for path, number, column, line in first
    )
    return matches[:most], sum(1 for output in outputs for _ in _MATCH.finditer(output))


def _own_files(workspace: Workspace) -> list[str]:
    """A tracked folder may have become a link, which git would follow out of the workspace."""

    @cache
    def is_linked(folder: str) -> bool:
        return bool(folder) and (
            is_linked(folder.rpartition("/")[0]) or (workspace.folder / folder).is_symlink()
        )

    return [path for path in workspace.files() if not is_linked(path.rpartition("/")[0])]


def _over(git: Git, folder: Path, index: Path, paths: Iterable[str]) -> Git:
    """Git with an index that names these files. `grep` takes the names from it, and reads the folder."""
    git = replace(git.using(GIT_WORK_TREE=folder, GIT_INDEX_FILE=index), folder=folder)
    git.feed((f"{EMPTY_FILE}\t{path}" for path in paths), "update-index", "-z", "--index-info")
    return git


def _copy_as_utf8(file: Path, copy: Path) -> bool:
    with file.open("rb") as opened:
        head = opened.read(HEAD)
        if is_binary(head) or file.stat().st_size > LARGEST_TEXT:
            return False
        found = decode(head + opened.read())
    if found:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(found.text.encode())
    return bool(found)


def _shown(line: bytes) -> str:
    return line.decode(errors="replace").removesuffix("\r")
