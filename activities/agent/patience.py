"""When an agent is nudged, and when it is stopped instead of being left to spin."""

from activities.agent.transcript import Transcript
from activities.models.types import Reply, ToolResult
from loopwright.domain.text import shorten

MOST_IDLE_REPLIES = 4
MOST_REJECTIONS = 4
MOST_STALE_CALLS = 8
MOST_VAIN_RESTARTS = 4


def exhausted(talk: Transcript) -> str | None:
    if isinstance(talk.last, Reply) and talk.last.stop == "refused":
        return f"the model refused: {shorten(talk.last.text, 500)}"
    if talk.rejections >= MOST_REJECTIONS:
        last_error = next(result.text for _, result in reversed(talk.observations) if result.is_error)
        return f"its result was sent back {talk.rejections} times. {shorten(last_error, 500)}"
    if talk.stale >= MOST_STALE_CALLS:
        return f"it repeated earlier actions {talk.stale} times in a row and learned nothing new"
    if talk.vain_restarts >= MOST_VAIN_RESTARTS or (talk.restarts and talk.idle >= MOST_IDLE_REPLIES):
        return "the work does not fit in the model's context window"
    if talk.idle >= MOST_IDLE_REPLIES:
        return f"{talk.idle} replies in a row held no usable tool call"
    return None


def nudge(talk: Transcript) -> str | None:
    """The name of a notice."""
    if isinstance(talk.last, Reply):
        return {"done": "no_call", "truncated": "truncated"}.get(talk.last.stop)
    if isinstance(talk.last, ToolResult) and talk.stale == MOST_STALE_CALLS // 2:
        return "repeating"
    return None
