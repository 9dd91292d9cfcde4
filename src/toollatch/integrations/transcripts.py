"""A history in any provider's format, as a `Prompt` takes it."""

from collections.abc import Iterable
from typing import Any

from toollatch.formats.events import ToolCall, ToolResult
from toollatch.formats.fields import first, word
from toollatch.formats.messages import read_message
from toollatch.formats.outputs import as_fields
from toollatch.integrations.prompts import Step
from toollatch.outcomes.prompts import PERSONS_NAMES, text_in


def transcript(messages: str | Iterable[Any]) -> list[Step | str]:
    items = map(_item, [messages] if isinstance(messages, str) else messages)
    return [item for item in items if item is not None]


def _item(message: Any) -> Step | str | None:
    if isinstance(message, str):
        return message
    fields = as_fields(message)
    role, text = word(fields, "role"), text_in(first(fields, ("parts", "content")))
    events = read_message(fields)
    calls = [e for e in events if isinstance(e, ToolCall | ToolResult)]
    answers = role in ("assistant", "model") or fields.get("type") == "compaction"
    if answers:  # which it does even if the provider has run tools of its own for it
        calls = [call for call in calls if isinstance(call, ToolCall) and not call.by_provider]
    if calls or answers:
        return Step(f"{fields.get('id')} {text}", answer=not calls)
    if fields.get("name") not in PERSONS_NAMES:
        text = ""
    return text if role == "user" else None
