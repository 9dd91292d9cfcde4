"""OpenAI's Chat Completions and Responses APIs, and tau2-bench's variant of their messages."""

import re
from typing import Any

from toollatch.formats.events import AnswerForm, Event, Events, ToolCall, tool_call, tool_result
from toollatch.formats.fields import Fields, first, inner, word
from toollatch.outcomes.table import UNKNOWN, Ending

# Chat Completions nests a tool under the key that its type names. Responses does not.
NAMED_TYPES = ("function", "custom")
NAMESPACE = "namespace"
_HOSTED_TOOLS = (  # what their types start with
    "clock",
    "code_interpreter",
    "file_search",
    "image_generation",
    "mcp",
    "programmatic_tool_calling",
    "tool_search",
    "video_",
    "web_search",
)
_INCLUDABLE = re.compile(r"(reasoning|message|item|\w+_call(_output)?)(\.(?!json$|ya?ml$)\w+)+")

_RUN_BY_HOST: dict[str, AnswerForm | None] = {
    "apply_patch_call": "apply_patch",
    "computer_call": None,  # its answer must be a screenshot
    "local_shell_call": "local_shell",
    "shell_call": "shell",
}
_ANSWERED_APART = ("clock_call", "tool_search_call", "video_metadata_call", "video_read_call")
_HOLD_THEIR_RESULT = (
    "code_interpreter_call",
    "file_search_call",
    "image_generation_call",
    "web_search_call",
)
_OUTPUTS = frozenset(
    f"{kind}_output"
    for kind in ("function_call", "custom_tool_call", *_RUN_BY_HOST, *_ANSWERED_APART)
) | {"tool_search_output"}
_NO_CALLS = ("mcp_approval_request", "mcp_approval_response", "mcp_list_tools")
_RESULT_KEYS = ("output", "outputs", "results", "result")
_NO_ARGUMENTS = {"type", "id", "call_id", "status", "execution", "caller", *_RESULT_KEYS}


def read_part(item: Fields, kind: str) -> Events:
    """One of a Responses conversation's items, or of a chat message's `tool_calls`."""
    id = first(item, ("call_id", "id"))
    namespace = item.get("namespace") or ""
    if kind in NAMED_TYPES and isinstance(item.get(kind), dict):
        return [chat_call(item)]
    if kind == "function_call":
        name, arguments = item.get("name"), first(item, ("arguments", "input", "args"))
        return [tool_call(id, name, arguments, "function", namespace=namespace)]
    if kind == "custom_tool_call":
        return [_custom_call(id, item, "custom_tool")._replace(namespace=namespace)]
    if kind in _OUTPUTS:
        return [tool_result(id, item.get("output"), _went_well(item), item.get("name"))]
    if kind == "mcp_call":
        approved = bool(item.get("approval_request_id"))
        call = tool_call(id, item.get("name"), item.get("arguments"), by_provider=True)
        return _with_result(call._replace(approved=approved), item)
    if kind in _RUN_BY_HOST or kind in _ANSWERED_APART or kind in _HOLD_THEIR_RESULT:
        call = _built_in_call(id, item, kind)
        return _with_result(call, item) if kind in _HOLD_THEIR_RESULT else [call]
    return () if kind in _NO_CALLS else None


def is_includable(value: object) -> bool:
    """Whether a Responses request could have it in `include`, as `reasoning.encrypted_content`."""
    return isinstance(value, str) and bool(_INCLUDABLE.fullmatch(value))


def is_hosted(tool_or_call: Fields) -> bool:
    if word(inner(tool_or_call, "environment"), "type").startswith("container"):
        return True
    hosted = word(tool_or_call, "type").startswith(_HOSTED_TOOLS)
    return hosted and tool_or_call.get("execution") != "client"


def chat_call(call: Fields) -> ToolCall:
    """One of `tool_calls`. Many libraries write it without the nesting, or with other keys."""
    if custom := inner(call, "custom"):
        return _custom_call(call.get("id"), custom, "chat")
    function = inner(call, "function") or call
    name = first(function, ("name", "function"))
    arguments = first(function, ("arguments", "input", "args", "parameters"))
    return tool_call(call.get("id"), name, arguments, "chat")


def unwrap(reply: Fields) -> list[Any] | None:
    """The messages in a whole reply. Of several choices, a program goes on with the first."""
    if isinstance(choices := reply.get("choices"), list) and choices:
        message = choices[0].get("message") if isinstance(choices[0], dict) else None
        return [{"created": reply.get("created"), **message}] if isinstance(message, dict) else None
    if isinstance(output := reply.get("output"), list) and not reply.keys() & {"type", "role"}:
        return output if all(isinstance(item, dict) and "type" in item for item in output) else None
    return None


def unwrap_tau_bench(message: Fields) -> list[Any] | None:
    """The simulated user has tools too, which are not the agent's."""
    if isinstance(results := message.get("tool_messages"), list):
        return results
    calls = message.get("tool_calls")
    made = calls if isinstance(calls, list) and calls else [message]
    by_user = all(isinstance(call, dict) and call.get("requestor") == "user" for call in made)
    return [] if by_user else None


def _custom_call(id: object, fields: Fields, form: AnswerForm) -> ToolCall:
    arguments = {"input": fields.get("input") or ""}
    return tool_call(id, fields.get("name"), arguments, form, free_text=True)


def _built_in_call(id: object, item: Fields, kind: str) -> ToolCall:
    arguments = inner(item, "action", "operation", "arguments") or {
        key: value for key, value in item.items() if key not in _NO_ARGUMENTS and value is not None
    }
    name, form = kind.removesuffix("_call"), _RUN_BY_HOST.get(kind)
    return tool_call(id, name, arguments, form, by_provider=is_hosted(item), built_in=True)


def _with_result(call: ToolCall, item: Fields) -> list[Event]:
    if item.get("status") is None and first(item, (*_RESULT_KEYS, "error")) is None:
        return [call]
    return [call, tool_result(call.id, first(item, _RESULT_KEYS), _went_well(item), call.name)]


def _went_well(item: Fields) -> bool | Ending:
    status = word(item, "status")
    if status in ("failed", "error") or item.get("error") or item.get("is_error"):
        return False
    return status in ("", "completed", "success") or UNKNOWN
