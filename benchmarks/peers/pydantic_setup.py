"""pydantic-ai's agent, apart from its workflow so that Temporal's sandbox does not build it for each run."""

# Loaded first within a workflow, these would trip Temporal's deadlock detector.
import anthropic.resources.beta  # noqa: F401
import openai.resources.responses  # noqa: F401
import pydantic_ai.models.openai  # noqa: F401
from pydantic_ai import Agent
from pydantic_ai.durable_exec.temporal import TemporalDurability

from benchmarks.peers.common import CACHING, MODEL, SYSTEM, TIER, TOOLS

agent = Agent(
    MODEL,
    name="peer",
    instructions=SYSTEM,
    tools=TOOLS,
    model_settings={"cache": True} if CACHING else TIER or None,
    capabilities=[TemporalDurability()],
)
