"""Pydantic AI's messages, as `all_messages_json` gives them."""

from toollatch.formats.events import Events, UserMessage, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word
from toollatch.outcomes.prompts import words_in
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED, UNKNOWN

ROLES = {"response": "assistant", "request": "system"}  # only a part says that the user spoke

_ENDINGS = {"": SUCCEEDED, "success": SUCCEEDED, "failed": ERROR, "denied": FAILED}


def read_part(part: Fields, kind: str) -> Events:
    id, name = part.get("tool_call_id"), part.get("tool_name")
    match part.get("part_kind"):
        case "tool-call" | "builtin-tool-call" as kind:
            # Early releases boxed the arguments.
            boxed = first(inner(part, "args"), ("args_json", "args_dict"))
            arguments = (part.get("args") or "") if boxed is None and "args" in part else boxed
            return [tool_call(id, name, arguments, by_provider=kind != "tool-call")]
        case "tool-return" | "builtin-tool-return":
            ending = _ENDINGS.get(word(part, "outcome"), UNKNOWN)
            return [tool_result(id, part.get("content"), ending, name)]
        case "retry-prompt":
            # A list is of the errors that were found in the arguments, before the tool started.
            ending = FAILED if isinstance(part.get("content"), list) else ERROR
            return [tool_result(id, part.get("content"), ending, name)] if name else ()
        case "user-prompt":
            return [UserMessage(part.get("content"), words_in(part.get("content")))]
    return None
