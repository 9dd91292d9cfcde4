"""Codex's session logs, which hold the Responses API's items."""

from toollatch.formats.events import Entry, id_text
from toollatch.formats.fields import Fields, first, inner, time_of

_REPORTS = (
    "compacted",
    "event_msg",
    "turn_context",
    "world_state",
)  # they repeat what the items hold


def entries(record: Fields) -> list[Entry] | None:
    kind, payload = record.get("type"), inner(record, "payload")
    if kind == "session_meta":
        return [Entry([], id_text(first(payload, ("id", "session_id"))))]
    if kind == "response_item" and payload:
        return [Entry([payload], time=time_of(record))]
    if kind is None and record.keys() >= {"id", "timestamp", "instructions"}:  # in early releases
        return [Entry([], id_text(record["id"]))]
    return [] if kind in _REPORTS or record.get("record_type") == "state" else None
