"""An event as its receivers get it: JSON in the shape that Standard Webhooks recommends."""

import re
from typing import Final
from urllib.parse import urlencode

import msgspec

from toollatch.engine.event_queue import Event
from toollatch_sidecar.observe.logs import timestamp

# A type's sentence, and its view in the console.
_TYPES: Final = {
    "run.in_doubt": ("Nobody knows whether a run of {tool} took effect.", "conversation"),
    "run.conflict": ("A report contradicts how a run of {tool} was settled.", "conversation"),
    "approval.requested": ("A call of {tool} awaits approval.", "overview"),
    "limit.near": ("A count of {rule} has passed 80% of its max.", "budgets"),
    "events.lost": ("Events were dropped before they were delivered: {lost}.", "overview"),
}


def event_json(toolset: str, event: Event, console: str | None) -> str:
    data = {"toolset": toolset, **event}
    kind, id, time = data.pop("type"), data.pop("id"), data.pop("time")
    sentence, view = _TYPES[kind]
    # Chat tools read markup and mentions in the text, so it has only plain names.
    names = {name: re.sub(r"[^\w.-]", "?", str(value)) for name, value in data.items()}
    text = ("toollatch, toolset {toolset}: " + sentence).format_map(names)
    document = {"type": kind, "id": id, "timestamp": timestamp(time / 1e6), "text": text}
    if console:
        place = {"id": data["conversation"]} if view == "conversation" else {}
        url = f"{console.rstrip('/')}/#/{view}?{urlencode({'toolset': toolset} | place)}"
        document |= {"text": f"{text} {url}", "url": url}
    return msgspec.json.encode(document | {"data": data}).decode()
