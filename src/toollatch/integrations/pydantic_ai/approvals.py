"""A person's answers, from a run's history and nodes. No hook is called for a denied call."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_ai import (
    CallToolsNode,
    ModelMessage,
    ModelResponse,
    RunContext,
    ToolCallPart,
    ToolDenied,
    ToolReturnPart,
    UserPromptPart,
)

from toollatch.integrations.arguments import parsed
from toollatch.integrations.attempt import approval_name


def name_for(ctx: RunContext[Any], toolset: str, call: ToolCallPart) -> str:
    """The name of this call's pause. Providers repeat call ids, so it also has the call's turn."""
    response = _paused_response(ctx)
    if response is not None and response.run_id:
        conversation, turn = response.conversation_id, response.timestamp.timestamp()
    else:  # rebuilt from a browser's messages, with new timestamps on each request
        responses = (m for m in ctx.messages if isinstance(m, ModelResponse))
        ids = [other.tool_call_id for each in responses for other in each.tool_calls]
        conversation, turn = None, ids.count(call.tool_call_id)
    return approval_name(toolset, conversation, call.tool_name, f"{call.tool_call_id} {turn}")


def was_asked_elsewhere(ctx: RunContext[Any]) -> bool:
    """Whether the history that is resumed paused in another conversation, as in a fork."""
    response = _paused_response(ctx)
    return response is not None and response.conversation_id not in (None, ctx.conversation_id)


def denied_on_resuming(node: CallToolsNode[Any, Any]) -> dict[str, str | None]:
    """By call id, with who answered."""
    return {
        id: (node.tool_call_answered_by or {}).get(id)
        for id, result in (node.tool_call_results or {}).items()
        if isinstance(result, ToolDenied)
    }


def denied_by_a_handler(
    node: CallToolsNode[Any, Any], results: ModelMessage
) -> Mapping[str, str | None]:
    """The same, for the answers that came while the node ran."""
    return {
        part.tool_call_id: part.answered_by
        for part in results.parts
        if isinstance(part, ToolReturnPart) and part.outcome == "denied"
        if part.tool_call_id not in (node.tool_call_results or ())
    }


def times_denied(messages: Sequence[ModelMessage], call: ToolCallPart) -> int:
    """This time and those before it, back to the user's last message or a call that ran."""
    denied, times = set(), 1
    for part in (part for message in reversed(messages) for part in message.parts):
        if isinstance(part, UserPromptPart):
            break
        if isinstance(part, ToolReturnPart):
            if part.outcome == "success":
                break
            if part.outcome == "denied":
                denied.add(part.tool_call_id)
        elif isinstance(part, ToolCallPart) and part.tool_call_id in denied and part is not call:
            times += (part.tool_name, parsed(part.args)) == (call.tool_name, parsed(call.args))
    return times


def _paused_response(ctx: RunContext[Any]) -> ModelResponse | None:
    return next((m for m in reversed(ctx.messages) if isinstance(m, ModelResponse)), None)
