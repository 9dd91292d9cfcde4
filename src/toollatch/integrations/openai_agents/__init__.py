"""The OpenAI Agents SDK: `LatchedRunner.run(LatchedAgent(..., latch=client), ..., session=...)`."""

from toollatch.integrations.openai_agents.agent import LatchedAgent
from toollatch.integrations.openai_agents.runner import LatchedRunner

__all__ = ["LatchedAgent", "LatchedRunner"]
