"""Pydantic AI: `Agent(..., capabilities=[LatchCapability(client)])`."""

from toollatch.integrations.pydantic_ai.capability import LatchCapability

__all__ = ["LatchCapability"]
