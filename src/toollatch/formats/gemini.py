"""Google's Gemini API, in the REST spelling and in the Python SDK's."""

from typing import Any

from toollatch.formats.events import Events, ToolResult, UserMessage, tool_call, tool_result
from toollatch.formats.fields import Fields, first, fold, inner, word
from toollatch.outcomes.prompts import words_in

DECLARATIONS = fold("functionDeclarations")
BUILT_IN_TOOLS = {
    fold(name): name
    for name in (
        "code_execution",
        "computer_use",
        "enterprise_web_search",
        "exa_ai_search",
        "file_search",
        "google_maps",
        "google_search",
        "google_search_retrieval",
        "mcp_servers",
        "parallel_ai_search",
        "retrieval",
        "url_context",
    )
}
SCHEMA_KEYWORDS = {
    "additional_properties": "additionalProperties",
    "any_of": "anyOf",
    "defs": "$defs",
    "ref": "$ref",
}

_BUILT_IN_STEPS = (
    "code_execution",
    "file_search",
    "google_maps",
    "google_search",
    "mcp_server_tool",
    "processing",
    "retrieval",
    "tool_search",
    "url_context",
)
_STEP_CALLS = frozenset(f"{name}_call" for name in _BUILT_IN_STEPS)
_STEP_RESULTS = frozenset(f"{name}_result" for name in ("function", *_BUILT_IN_STEPS))


def read_part(part: Fields, kind: str) -> Events:
    if kind:
        return _read_step(part, kind)
    if call := inner(part, "functionCall", "function_call"):
        if first(call, ("partialArgs", "partial_args")):
            return None  # a piece of a stream
        return [tool_call(call.get("id"), call.get("name"), _arguments(call), "gemini")]
    if result := inner(part, "functionResponse", "function_response"):
        return [function_result(result)]
    if code := inner(part, "executableCode", "executable_code"):
        arguments = {"code": code.get("code")}
        return [tool_call(code.get("id"), "code_execution", arguments, by_provider=True)]
    if result := inner(part, "codeExecutionResult", "code_execution_result"):
        ok = word(result, "outcome") == "outcome_ok"
        return [tool_result(result.get("id"), result.get("output"), ok, "code_execution")]
    if (call := inner(part, "toolCall", "tool_call")) and (name := _built_in_name(call)):
        return [tool_call(call.get("id"), name, _arguments(call), by_provider=True)]
    if result := inner(part, "toolResponse", "tool_response"):
        return [tool_result(result.get("id"), result.get("response"), True, _built_in_name(result))]
    return None


def function_result(result: Fields) -> ToolResult:
    response = inner(result, "response")
    content = first(response, ("output", "result")) if len(response) == 1 else None
    content = result.get("response") if content is None else content
    return tool_result(result.get("id"), content, not response.get("error"), result.get("name"))


def _arguments(call: Fields) -> object:
    """The API leaves out `args` if there are none."""
    return first(call, ("args", "arguments")) or ""


def _read_step(step: Fields, kind: str) -> Events:
    """The Interactions API. Its calls have OpenAI's types, but no `call_id` or `status`."""
    if kind in _STEP_RESULTS and "call_id" in step:
        ok = not step.get("is_error")
        return [tool_result(step["call_id"], step.get("result"), ok, step.get("name"))]
    if kind == "user_input":
        return [UserMessage(step.get("content"), words_in(step.get("content")))]
    if "call_id" in step or "status" in step:
        return None
    id, arguments = step.get("id"), step.get("arguments")
    if kind == "function_call" and isinstance(arguments, dict):
        return [tool_call(id, step.get("name"), arguments, "interactions")]
    if kind in _STEP_CALLS:
        name = step.get("name") or kind.removesuffix("_call")
        return [tool_call(id, name, arguments, by_provider=True)]
    return None


def _built_in_name(call: Fields) -> str:
    kind = word(call, "toolType") or word(call, "tool_type")
    return "google_search" if kind.startswith("google_search") else kind


def unwrap(reply: Fields) -> list[Any] | None:
    """The content of a whole reply, or of an event that the Agent Development Kit stored."""
    match reply.get("candidates"):
        case [{"content": content}, *_]:
            return [content or {"parts": []}]
        case [_, *_]:
            return None
    if isinstance((content := inner(reply, "content")).get("parts"), list) and "role" not in reply:
        return [{"timestamp": reply.get("timestamp"), "name": reply.get("author"), **content}]
    return None
