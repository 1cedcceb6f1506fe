"""Commands that show a verifier's findings. Later rounds run them before they pay for another verifier."""

import re
import shlex
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from loopwright.domain.core.job import Line, Strict
from loopwright.domain.text.strings import digest

LONGEST_COMMAND = 12_000  # characters, with its scratch files
MOST_IN_A_REVIEW = 10

_IN_TMPDIR = re.compile(r"\$(?:TMPDIR|\{TMPDIR\})/(.*)", re.DOTALL)


class Reproduction(BaseModel, frozen=True):
    """A command that the engine saw fail on a clean copy of the work that the verifier had judged."""

    criterion: str
    reason: str
    command: str
    unshown: int = 0  # that review's findings on this criterion that came without a command

    @property
    def id(self) -> str:
        return digest(self.command)[:6]


class Rerun(BaseModel):
    """A reproduction on a later round's work."""

    reproduction: Reproduction
    outcome: Literal["passes", "fails", "flaky", "dismissed"]
    output: str = ""


class Dispute(Strict):
    id: str = Field(max_length=60)
    reason: Line


def shell_word(path: str) -> str:
    """Quoted, except that $TMPDIR still expands, since it differs from one copy of the work to the next."""
    inside = _IN_TMPDIR.fullmatch(path)
    return f'"$TMPDIR"/{shlex.quote(inside[1])}' if inside else shlex.quote(path)


def self_contained(command: str, files: Mapping[str, str]) -> str:
    """One script that writes the scratch files and then runs the command, so that anyone can paste it."""
    lines = []
    for path, content in files.items():
        folder, word = path.rpartition("/")[0], shell_word(path)
        end = f"END_{digest(content)[:6]}"  # no content holds its own digest
        if folder not in ("", ".", "/tmp", "$TMPDIR", "${TMPDIR}"):
            lines.append(f"mkdir -p {shell_word(folder)}")
        lines += [f"cat > {word} <<'{end}'", *([content.removesuffix("\n")] if content else []), end]
        if content.startswith("#!"):
            lines.append(f"chmod +x {word}")
    return "\n".join([*lines, command])
