"""A person's answers, from a resumed run's state. The SDK calls no hook for a rejected call."""

from typing import TYPE_CHECKING, Any

from agents import RunContextWrapper, ToolApprovalItem

from toollatch.core._core import Call
from toollatch.integrations.approvals import answered
from toollatch.integrations.openai_agents.runner import Run

if TYPE_CHECKING:
    from toollatch.integrations.openai_agents.agent import LatchedAgent


def answer_to(context: RunContextWrapper[Any], call: ToolApprovalItem) -> bool | None:
    """None if nobody has answered for this call."""
    return context.get_approval_status(
        call.name or "",
        call.call_id or "",
        tool_namespace=call.tool_namespace,
        tool_lookup_key=call.tool_lookup_key,
        current_invocation=call,
    )


async def send_denials(
    agent: "LatchedAgent[Any]", context: RunContextWrapper[Any], run: Run
) -> None:
    """As an agent resumes, before any of its calls runs."""
    for pause in [pause for pause in run.pauses if pause.agent.name == agent.name]:
        if (shown := _shown(pause)) and answer_to(context, pause) is False:
            run.pauses.remove(pause)
            chat = agent.chat(context)
            name = run.approval_for(chat, shown.tool, pause.call_id or "")
            call = answered(shown, False, agent.adapter.approver(context), name)
            async with agent.adapter.attempt(chat, call) as attempt:
                attempt.refusal(run.notes["id"], run.count_denial(call))


def _shown(pause: ToolApprovalItem) -> Call | None:
    """None for a kind of tool that is not judged."""
    raw: Any = pause.raw_item
    fields = raw if isinstance(raw, dict) else vars(raw)
    if fields.get("type") == "function_call":
        return Call(fields["name"], fields["arguments"])
    if fields.get("type") == "custom_tool_call":
        return Call(fields["name"], {"input": fields["input"]})
    return None
