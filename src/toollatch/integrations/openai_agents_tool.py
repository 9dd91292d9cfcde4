"""One function tool of the OpenAI Agents SDK, under a guard."""

import copy
import json
from functools import partial
from typing import TYPE_CHECKING, Any

import agents
from agents import FunctionTool, ModelBehaviorError, RunContextWrapper
from agents.mcp import MCPServer, MCPToolCustomDataContext
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from toollatch.core.call import Call
from toollatch.core.kinds import Reason
from toollatch.integrations.adapter import resolved
from toollatch.integrations.attempt import current_attempt

if TYPE_CHECKING:
    from toollatch.integrations.openai_agents import LatchedAgent


class GuardedTools:
    """Copies of an agent's tools that ask toollatch, each kept while its original is unchanged."""

    def __init__(self, agent: "LatchedAgent[Any]") -> None:
        self._agent = agent
        self._copies: dict[tuple[str, bool], tuple[dict[str, Any], FunctionTool]] = {}

    def get(self, tool: FunctionTool, needs_approval: bool) -> FunctionTool:
        """`needs_approval` is what the rules say of the tool."""
        key = tool.name, needs_approval
        kept = self._copies.get(key)
        if kept is None or kept[0] != vars(tool):
            kept = self._copies[key] = dict(vars(tool)), _guarded(tool, self._agent, needs_approval)
        return kept[1]


def _guarded(tool: FunctionTool, agent: "LatchedAgent[Any]", needs_approval: bool) -> FunctionTool:
    hooks = _Hooks(tool, agent, needs_approval)
    twin = _twin(tool)
    twin.on_invoke_tool = hooks.invoke
    if tool.needs_approval is not True and (needs_approval or tool.needs_approval):
        twin.needs_approval = hooks.pauses
    if tool.output_json_schema is not None:
        twin.tool_output_guardrails = [_as_rejection, *(tool.tool_output_guardrails or ())]
    return twin


class _Hooks:
    __slots__ = ("_agent", "_needs_approval", "_tool")

    def __init__(self, tool: FunctionTool, agent: "LatchedAgent[Any]", needs_approval: bool):
        self._tool = tool
        self._agent = agent
        self._needs_approval = needs_approval

    async def pauses(self, context: RunContextWrapper[Any], parsed: Any, call_id: str) -> bool:
        """The SDK may ask this more than once for a call, so it reserves nothing."""
        tool, arguments = self._tool, json.dumps(parsed)
        verdict = await self._agent.chat().admit(tool.name, arguments, dry_run=True)
        if not verdict:
            return verdict.reason is Reason.APPROVAL_NEEDED
        if not callable(tool.needs_approval):
            return False
        # Like the SDK, do not trust the tool's own test with arguments that validation changes.
        prepare = getattr(tool.on_invoke_tool, "prepare_arguments", None)
        if prepare and (prepared := prepare(arguments, tool.name)) and not prepared.unchanged:
            return True
        return bool(await resolved(tool.needs_approval(context, parsed, call_id)))

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        """Admits here and not in a guardrail, which can run twice and never sees an exception."""
        tool, agent = self._tool, self._agent
        # The SDK checks this just before a call, but only for the objects in the agent's `tools`.
        if callable(tool.is_enabled) and not await resolved(tool.is_enabled(context, agent)):
            raise ModelBehaviorError(f"Tool {tool.name} is currently disabled")
        approved = self._needs_approval and self._approved(context)
        call = Call(tool.name, arguments, approved)
        async with agent.adapter.attempt(agent.chat(), call) as attempt:
            if attempt.admitted:
                return await _watched(tool).on_invoke_tool(context, arguments)
        return (str if tool.output_json_schema is None else _Refusal)(attempt.refusal())

    def _approved(self, context: ToolContext[Any]) -> bool:
        if context.tool_call is None:
            return False
        call = agents.ToolApprovalItem(self._agent, context.tool_call)
        status = context.get_approval_status(
            self._tool.name,
            context.tool_call_id,
            tool_namespace=call.tool_namespace,
            tool_lookup_key=call.tool_lookup_key,
            current_invocation=call,
        )
        return status is True


def _watched(tool: FunctionTool) -> FunctionTool:
    """The tool, reporting its exception before the SDK makes a result of it."""

    async def report(context: RunContextWrapper[Any], error: Exception) -> Any:
        attempt = current_attempt.get()
        invalid = f"Invalid JSON input for tool {tool.name}"
        if isinstance(error, ModelBehaviorError) and error.message.split(":")[0] == invalid:
            attempt.had_no_effect()
        else:
            attempt.raised(error)
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )

    twin = _twin(tool)
    twin.strict_json_schema = False  # or the copy would rebuild the schema
    return set_function_tool_failure_error_function(copy.copy(twin), report)


def _twin(tool: FunctionTool) -> FunctionTool:
    """A shallow copy. `copy.copy` also ties the invoker to the copy, and is far slower."""
    twin = object.__new__(type(tool))
    twin.__dict__.update(tool.__dict__)
    return twin


class _Refusal(str):
    """A refusal from a tool whose results must fit a schema, as a guardrail's need not."""


@agents.tool_output_guardrail
def _as_rejection(data: agents.ToolOutputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
    if isinstance(data.output, _Refusal):
        return agents.ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return agents.ToolGuardrailFunctionOutput.allow()


def watch_for_errors(server: MCPServer) -> None:
    """A server's data extractor is the one place where the SDK shows a result's `isError`."""
    extractor = getattr(server, "custom_data_extractor", None)
    if getattr(extractor, "func", None) is not _report_mcp_error:
        server.custom_data_extractor = partial(_report_mcp_error, extractor)


def _report_mcp_error(extractor: Any, result: MCPToolCustomDataContext) -> Any:
    if result.is_error and (attempt := current_attempt.get(None)):
        attempt.may_have_had_effect()
    return extractor and extractor(result)
