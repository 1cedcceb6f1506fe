"""Commands' output for an agent. It is paid for on every later turn, so the agent gets it short, and can
page through the whole with `read_file`.
"""

import asyncio
from collections.abc import Sequence

from activities.tools.tool import ToolContext
from loopwright.domain.core.job import Criterion
from loopwright.domain.proof.rounds import Results, alike
from loopwright.domain.text.repeats import Repeats
from loopwright.domain.text.strings import abridge, fingerprint
from loopwright.store import texts

PREFIX = "output:"
FOR_A_FAILURE, FOR_A_PASS = 6_000, 1_500  # characters, of a check in an agent's first message
FOR_ALL_CHECKS, AT_LEAST = 16_000, 600


async def shortened(context: ToolContext, output: str, room: int, repeats: Repeats | None = None) -> str:
    folded = await asyncio.to_thread((repeats or Repeats()).fold, output)
    # The folds point back to the first failure, which a cut must therefore spare.
    short = abridge(folded, room) if folded == output else abridge(folded, room, head_share=0.7)
    if short == output:
        return output
    # Not a digest, or one error at two times of day would no longer count as the same error.
    path = PREFIX + (await asyncio.to_thread(fingerprint, output))[:8]
    await context.run.own_rows.write(texts.remember, _memo(context, path), output, context.run.key)
    return f"{short.rstrip()}\n[For the whole output, use read_file on `{path}`.]"


async def in_full(context: ToolContext, path: str) -> str | None:
    return (
        await context.run.store.read(texts.recall, _memo(context, path)) if path.startswith(PREFIX) else None
    )


async def check_outputs(
    context: ToolContext, results: Results, listed: Sequence[Criterion] = ()
) -> dict[str, str]:
    """What each check printed, keyed as by `alike`. Show them all and in order: one may refer to another.

    Each begins with its command, unless that is among those `listed` in the same message.
    """
    printed = {name: (each.evidence, each.passed) for name, each in alike(results).items() if each.evidence}
    commands = sorted((f"$ {each.check}\n" for each in listed if each.check), key=len, reverse=True)
    share, repeats = max(FOR_ALL_CHECKS // max(len(printed), 1), AT_LEAST), Repeats()
    outputs = {}
    for name, (evidence, passed) in printed.items():
        room = min(share, FOR_A_PASS if passed else FOR_A_FAILURE)
        output = await context.run.load_text(evidence)
        command = next((each for each in commands if f"{output}\n".startswith(each)), "")
        outputs[name] = await shortened(context, output[len(command) :], room, repeats)
    return outputs


def _memo(context: ToolContext, path: str) -> str:
    """By workspace, so that a verifier cannot open what a maker's command printed."""
    return f"{path}:{context.run.key}:{context.workspace.root.parent.name}"
