"""pydantic-ai's agent, apart from its workflow so that Temporal's sandbox does not build it for each run."""

import anthropic.resources.beta  # noqa: F401  Loaded first within a workflow, it trips the deadlock detector.
from pydantic_ai import Agent
from pydantic_ai.durable_exec.temporal import TemporalDurability

from benchmarks.peers.common import CACHING, MODEL, SYSTEM, TOOLS

agent = Agent(
    MODEL,
    name="peer",
    instructions=SYSTEM,
    tools=TOOLS,
    model_settings={"cache": True} if CACHING else None,
    capabilities=[TemporalDurability()],
)
