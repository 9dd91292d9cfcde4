"""Verdicts on OpenTelemetry's spans. A program that has not imported its API has no spans."""

import sys
from typing import Any

from toollatch.core.answers import Verdict


def _current_span() -> Any:
    api = sys.modules.get("opentelemetry.trace")
    # Another thread may be halfway through importing it.
    return api.get_current_span() if api and hasattr(api, "get_current_span") else None


def trace_id() -> str:
    """Empty outside a trace."""
    id = (span := _current_span()) and span.get_span_context().trace_id
    return f"{id:032x}" if id else ""


def annotate_span(verdict: Verdict) -> None:
    """Sets every attribute, so that none is left over from an earlier call in the same span."""
    if (span := _current_span()) and span.is_recording():
        span.set_attribute("toollatch.verdict", "allowed" if verdict.allowed else "refused")
        span.set_attribute("toollatch.reason", verdict.reason.name if verdict.reason else "")
        span.set_attribute("toollatch.rule", verdict.rule)
        span.set_attribute("toollatch.run", verdict.run)
