"""Events as their receivers get them: JSON in the shape that Standard Webhooks recommends."""

import json
import re
from typing import Any, Final

from toollatch.core._core import toolset_name
from toollatch.engine.engine import Engine
from toollatch.engine.event_queue import Event
from toollatch.errors import InvalidArgument
from toollatch.operators.messages import timestamp
from toollatch.v1 import operator_pb2 as pb

_SENTENCES: Final = {
    "run.in_doubt": "Nobody knows whether a run of {tool} took effect.",
    "run.conflict": "A report contradicts how a run of {tool} was settled.",
    "approval.requested": "A call of {tool} awaits approval.",
    "limit.near": "A count of {rule} has passed 80% of its max.",
    "events.lost": "Events were dropped before they were delivered: {lost}.",
}


def watch(engine: Engine, request: pb.WatchRequest) -> pb.WatchResponse:
    toolset, done = toolset_name(request.toolset), request.done
    if not re.fullmatch(r"[\w.-]{1,64}", receiver := request.receiver or "watch", re.ASCII):
        raise InvalidArgument("a receiver's name is up to 64 letters, digits, dots, _ and -")
    if len(done) > 1000 or not all(re.fullmatch(r"[0-9a-f]{30}", id) for id in done):
        raise InvalidArgument("`done` takes the ids of up to 1,000 events")
    if request.forget:
        engine.forget_receiver(toolset, receiver)
    events = [] if request.forget else engine.take_events(toolset, receiver, done)
    return pb.WatchResponse(events=[json.dumps(document(toolset, one)) for one in events])


def document(toolset: str, event: Event) -> dict[str, Any]:
    data = {"toolset": toolset, **event.data}
    kind, time = data.pop("type"), timestamp(event.time).ToJsonString()
    # Chat tools read markup and mentions in the text, so it has only plain names.
    names = {name: re.sub(r"[^\w.-]", "?", str(value)) for name, value in data.items()}
    text = ("toollatch, toolset {toolset}: " + _SENTENCES[kind]).format_map(names)
    return {"type": kind, "id": event.id, "timestamp": time, "text": text, "data": data}
