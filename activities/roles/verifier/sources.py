"""What a verifier may quote: its own tool results, the engine's words, the diff and the work's files."""

import json
import re
from collections.abc import Iterator

from activities.desktop.session import DesktopSession
from activities.roles.verifier.documents import text_changes
from activities.tools import images
from activities.tools.browsing import Browser
from activities.tools.commands import RunCommand
from activities.tools.desktop import Desktop
from activities.tools.submit import SUBMIT
from activities.tools.tool import ToolContext
from loopwright.domain.agents.briefings import VerifierBriefing
from loopwright.domain.proof.evidence import Source, readings, sources_of, what_it_does
from loopwright.domain.proof.rounds import alike
from loopwright.domain.text.strings import one_line

MOST_SEARCHES, MOST_FILES = 5, 50  # for one quotation


async def gather(context: ToolContext, diff: str) -> list[Source]:
    """Own runs come first, so that a line which the code printed counts as a run even if the diff has it."""
    verifying = context.briefing_as(VerifierBriefing)
    checks = [*verifying.checks.values(), *verifying.baseline.values()]
    outputs = [await context.run.load_text(result.evidence) for result in checks if result.evidence]
    diff = "\n".join([diff, *(await text_changes(context.run, verifying)).values()])
    return [
        *sorted(own_runs(context), key=lambda source: not source.is_own_run),
        *_other_results(context),
        *(Source(text, is_output=True) for text in (*_engines_lines(verifying), *outputs)),
        Source(diff),
        Source(re.sub(r"(?m)^-.*\n|^[+ ]", "", diff)),
        Source(re.sub(r"(?m)^\+.*\n|^[- ]", "", diff)),
    ]


def own_runs(context: ToolContext) -> Iterator[Source]:
    """A command that only prints the verifier's own words shows nothing."""
    for call, result in context.observations:
        if call.name == RunCommand.name and not result.is_error:
            command = RunCommand.model_validate_json(call.arguments).command
            if (action := what_it_does(command)) != "says":
                runs = action == "runs"
                yield Source(result.text, is_output=runs, is_own_run=runs, command=command)


def _other_results(context: ToolContext) -> Iterator[Source]:
    for call, result in context.observations:
        if call.name == Browser.name:
            yield Source(result.text, is_output=True, is_own_run=not result.is_error)
        elif call.name not in (SUBMIT, RunCommand.name):
            yield Source(result.text, echoed=_words_in(call.arguments))


def _words_in(arguments: str) -> str:
    try:
        return "\n".join(one_line(str(value)) for value in json.loads(arguments).values())
    except (ValueError, AttributeError):  # the call was refused for this
        return arguments


def _engines_lines(verifying: VerifierBriefing) -> Iterator[str]:
    """As `opening.md` words them."""
    for names, result in alike(verifying.checks).items():
        line = f"{names} passed: {result.summary}"
        yield f"{line}\n{result.remark}\n{line.replace('`', '')}"
    for result in verifying.baseline.values():
        yield f"At the baseline it {'passed' if result.passed else 'failed'}: {result.summary}"
    for rerun in verifying.reruns:
        if rerun.outcome == "passes":
            yield f"The command `{rerun.reproduction.id}` passes now."


def find(evidence: str, sources: list[Source], context: ToolContext) -> list[Source]:
    """Where the quotation stands; empty if nowhere. An image is cited by its path, once it has been seen."""
    path = evidence.strip()
    for call, result in context.observations:
        if result.image and result.image.path == path:
            return [Source(path, is_own_run=call.name == Browser.name or shows_an_application(path, context))]
    if "\0" in evidence or (path.lower().endswith(images.SUFFIXES) and " " not in path):
        return []  # the diff names the image too, which shows nothing of what is in it
    return sources_of(evidence, sources) or sources_of(
        evidence, [*sources, *_likely_files(evidence, context)]
    )


def shows_an_application(evidence: str, context: ToolContext) -> bool:
    """Whether this is the path of a screenshot of the verifier's own desktop, after it started something."""
    return any(
        call.name == Desktop.name and DesktopSession.__name__ in (result.at_stake or ())
        for call, result in context.observations
        if result.image and result.image.path == evidence.strip()
    )


def _likely_files(evidence: str, context: ToolContext) -> list[Source]:
    run, snapshot = context.run, context.briefing.snapshot
    *_, pieces = readings(evidence)
    words = dict.fromkeys(max(piece.split(), key=len) for piece in pieces[:MOST_SEARCHES] if piece.strip())
    paths = dict.fromkeys(
        path for word in words for path in run.snapshots.holding(snapshot, word)[:MOST_FILES]
    )
    return [Source(run.mask(run.snapshots.read(snapshot, path))) for path in paths]
