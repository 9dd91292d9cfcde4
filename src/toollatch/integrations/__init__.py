"""Adapters for agent frameworks. Each module imports its own framework, and no other."""

from toollatch.integrations.attempt import declare_failed

__all__ = ["declare_failed"]
