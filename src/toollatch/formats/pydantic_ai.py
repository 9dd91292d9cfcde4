"""Pydantic AI's messages, as `all_messages_json` gives them."""

from toollatch.formats.events import Events, UserMessage, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word

ROLES = {"response": "assistant", "request": "system"}  # only a part says that the user spoke

_OUTCOMES = {"": True, "success": True, "interrupted": None}


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("tool_call_id"), part.get("tool_name")
    match part.get("part_kind"):
        case "tool-call" | "builtin-tool-call" as kind:
            # Early releases boxed the arguments.
            boxed = first(inner(part, "args"), ("args_json", "args_dict"))
            arguments = part.get("args") if boxed is None else boxed
            return [tool_call(id, name, arguments, by_provider=kind != "tool-call")]
        case "tool-return" | "builtin-tool-return":
            ok = _OUTCOMES.get(word(part, "outcome"), False)
            return [tool_result(id, part.get("content"), ok, name)]
        case "retry-prompt":
            return [tool_result(id, part.get("content"), False, name)] if name else ()
        case "user-prompt":
            return [UserMessage(part.get("content"))]
    return None
