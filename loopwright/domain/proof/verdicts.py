"""From a verifier's verdicts to a result for each criterion."""

from collections.abc import Sequence

from pydantic import Field

from loopwright.domain.core.job import GOAL, Criterion, Line, Strict
from loopwright.domain.proof.reproductions import LONGEST_COMMAND, Reproduction
from loopwright.domain.proof.rounds import Result, Review
from loopwright.domain.text.strings import abridge, listing, shorten


class Verdict(Strict):
    # The rules for these fields are in the judges' system prompts, so the schema does not repeat them.
    criterion: str = Field(description="Its id.")
    part: str = Field("", max_length=1_000)
    passed: bool = Field(strict=True)
    reason: Line
    evidence: str = Field("", max_length=8_000)
    command: str = Field("", max_length=LONGEST_COMMAND)
    files: list[Line] = Field(
        default_factory=list, max_length=10, description="Scratch files for `command`: a.py, $TMPDIR/b."
    )
    perceptual: bool = Field(False, description="It turns on looks, sound or prose, so a person decides.")


def omissions(verdicts: Sequence[Verdict], criteria: Sequence[Criterion]) -> str | None:
    named, known = {each.criterion for each in verdicts}, [each.id for each in criteria]
    if strays := sorted(named - set(known)):
        return f"These are not criteria: {listing(strays)}. Use {listing(known, 100)}, or `advice`."
    if missing := [each.id for each in criteria if each.id not in named and not each.human]:
        return f"Every criterion needs a verdict. Missing: {listing(missing, 100)}."
    return None


def decisive(verdicts: Sequence[Verdict], criteria: Sequence[Criterion]) -> list[Verdict]:
    """Those that decide a criterion. A matter of taste the verifier can only hand to a person."""
    deciding = []
    for criterion in criteria:
        own = [each for each in verdicts if each.criterion == criterion.id and not criterion.human]
        blocking = [each for each in own if not each.passed and not each.perceptual]
        deciding += blocking or ([] if any(each.perceptual for each in own) else own)
    return deciding


def review(verdicts: Sequence[Verdict], criteria: Sequence[Criterion], advice: Sequence[str]) -> Review:
    """`verdicts` are the decisive ones, with only the evidence and commands that the engine has confirmed."""
    outcome = Review(verdicts={}, advice=[shorten(remark, 1_000) for remark in advice])
    for criterion in criteria:
        if not (own := [each for each in verdicts if each.criterion == criterion.id]):
            outcome.matters_of_taste.append(criterion.id)
            continue
        outcome.verdicts[criterion.id] = result = _result(own)
        if criterion.id == GOAL and result.passed:
            outcome.parts = list(dict.fromkeys(shorten(each.part, 200) for each in own[:50]))
        unshown = sum(not each.command for each in own)
        outcome.reproductions += [
            Reproduction(
                criterion=criterion.id,
                reason=abridge(each.reason, 1_000),
                command=each.command,
                unshown=unshown,
            )
            for each in own
            if each.command
        ]
    return outcome


def _result(verdicts: Sequence[Verdict]) -> Result:
    passed = verdicts[0].passed
    room = 1_000 if passed else 6_000  # for each verdict; a maker has only the failures' words to go on
    reasons = (
        f"{each.part.rstrip(':. ')} — {each.reason}" if each.part else each.reason for each in verdicts
    )
    quotations = (each.evidence for each in verdicts if each.evidence)
    return Result(
        passed=passed,
        judge="verifier",
        summary=abridge("\n".join(abridge(each, room) for each in reasons), 6_000),
        excerpt=abridge("\n\n".join(abridge(each, room) for each in quotations), 3_000),
        findings=0 if passed else len(verdicts),
    )
