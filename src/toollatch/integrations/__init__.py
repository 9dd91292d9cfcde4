"""Adapters for agent frameworks. Each module imports its own framework, and no other."""

from toollatch.integrations.attempt import declare_failed
from toollatch.integrations.refusals import TooManyRefusals

__all__ = ["TooManyRefusals", "declare_failed"]
