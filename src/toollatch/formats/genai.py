"""The messages of OpenTelemetry's GenAI conventions."""

from toollatch.formats.events import Events, tool_call, tool_result
from toollatch.formats.fields import Fields, first


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("id"), part.get("name")
    if kind in ("tool_call", "server_tool_call"):
        arguments = first(part, ("arguments", "args", "server_tool_call"))
        by_provider = kind != "tool_call" or bool(part.get("builtin"))
        return [tool_call(id, name, arguments, by_provider=by_provider)]
    if kind in ("tool_call_response", "server_tool_call_response"):
        content = first(part, ("response", "result", "server_tool_call_response"))
        return [tool_result(id, content, not part.get("error"), name)]
    return None
