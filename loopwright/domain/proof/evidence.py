"""Whether a verifier's quotation is real, and whether it comes from something that the verifier ran."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from loopwright.domain.proof.reproductions import Reproduction
from loopwright.domain.text.strings import abridge, one_line

# Shorter quotations turn up by chance, so they must be a whole line, or whole words of some output.
SHORTEST_FRAGMENT = 12  # bytes, so that fewer characters will do in Chinese
SHORTEST_IN_OUTPUT = 4

_GAP = re.compile(r"\n|\[?(?:\.\.\.|…)\]?")
_FRAMING = re.compile(r"^\s*(?:```.*|\$ .*)$", re.MULTILINE)  # a code fence, or the command above its output
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\`$]|\\.|\$(?!\())*"|\d*>&\d""", re.DOTALL)
_SAYS = re.compile(r"(echo|printf|true|false|exit|cd|pwd|:)(\s|$)")
_READS = re.compile(
    r"(cat|head|tail|nl|sed|e?grep|rg|ls|wc|stat|sort|cut|diff|git (diff|show|log|grep|status))(\s|$)"
)


@dataclass(frozen=True)
class Source:
    text: str
    is_output: bool = False
    is_own_run: bool = False  # the verifier ran the work to get it
    command: str = ""  # the verifier's, if the text is its output
    echoed: str = ""  # the verifier's own words, which a tool's result may repeat

    @cached_property
    def _flat(self) -> str:
        return one_line(self.text)

    def holds(self, piece: str) -> bool:
        if piece not in self._flat or piece in self.echoed or not re.search(r"\w", piece):
            return False
        if len(piece.encode()) >= SHORTEST_FRAGMENT or piece in map(one_line, self.text.splitlines()):
            return True
        as_words = rf"(?<!\w){re.escape(piece)}(?!\w)"
        return self.is_output and len(piece) >= SHORTEST_IN_OUTPUT and bool(re.search(as_words, self._flat))


def readings(evidence: str) -> Iterator[list[str]]:
    """The quotation as one piece, and then as the pieces that models join with line breaks and ellipses."""
    yield [one_line(evidence)]
    pieces = [one_line(piece) for piece in _GAP.split(_FRAMING.sub("", evidence)) if re.search(r"\w", piece)]
    if pieces:
        yield pieces
        yield [piece.strip("`'\"“”") for piece in pieces]


def sources_of(evidence: str, sources: Sequence[Source]) -> list[Source]:
    """For each piece of the quotation, the first source that holds it. Empty unless every piece is found."""
    for pieces in readings(evidence):
        found = [next((each for each in sources if each.holds(piece)), None) for piece in pieces]
        if all(found):
            return list(filter(None, found))
    return []


def under_commands(evidence: str, commands: Iterable[str]) -> str:
    """The quotation as people are shown it, below the commands that printed it."""
    prompts = [_prompt(each) for each in dict.fromkeys(commands) if each]
    return "\n".join([*(each for each in prompts if each not in evidence), evidence])


def naming_commands(evidence: str, commands: Iterable[Reproduction]) -> str:
    """For a message that gives those commands in full."""
    for each in commands:
        evidence = evidence.replace(f"{_prompt(each.command)}\n", f"From the command `{each.id}`:\n")
    return evidence


def _prompt(command: str) -> str:
    return f"$ {abridge(command.strip(), 500)}"


def what_it_does(command: str) -> Literal["says", "reads", "runs"]:
    """In doubt a command runs something, so that true evidence is not sent back."""
    steps = [step.strip() for step in re.split(r"[;&|\n(`]", _QUOTED.sub("", command)) if step.strip()]
    acting = [step for step in steps if not _SAYS.match(step)]
    if not acting:
        return "says"
    return "reads" if all(_READS.match(step) for step in acting) else "runs"
