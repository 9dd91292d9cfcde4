"""One function tool or custom tool of the OpenAI Agents SDK, under a guard."""

import copy
import json
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import agents
from agents import CustomTool, FunctionTool, ModelBehaviorError, RunContextWrapper, UserError
from agents._function_tool_arguments import PreparedFunctionArguments
from agents.agent_tool_state import (
    _questions_to_offer,
    get_agent_tool_state_scope,
    peek_agent_tool_run_result,
)
from agents.mcp import MCPServer, MCPToolCustomDataContext
from agents.tool import (
    _DEFAULT_FAILURE_HANDLED_ATTR,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from toollatch.core._core import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.integrations.adapter import captured, resolved
from toollatch.integrations.arguments import converted, parameters_of, schema_text, validated
from toollatch.integrations.attempt import answered, current_attempt
from toollatch.integrations.coverage import RuleLookup
from toollatch.integrations.openai_agents.runner import REQUEST, AgentRun, this_run
from toollatch.integrations.results import result_value
from toollatch.outcomes.mcp import ending_of_exception, ending_of_text
from toollatch.outcomes.table import UNKNOWN, Ending, ending_in

if TYPE_CHECKING:
    from toollatch.integrations.openai_agents.agent import LatchedAgent


def guarded(tool: agents.Tool, agent: "LatchedAgent[Any]", rules: RuleLookup | None) -> Any:
    """A copy of the tool that asks toollatch. Without the rules, any tool may need approval."""
    if not isinstance(tool, FunctionTool | CustomTool):
        return tool
    needs_approval = not rules or rules.may_need_approval(tool.name)
    kind = _FunctionGuard if isinstance(tool, FunctionTool) else _ToolGuard
    guard, twin = kind(tool, agent, needs_approval), _twin(tool)
    twin.on_invoke_tool = guard.invoke
    if tool.needs_approval is not True and (needs_approval or tool.needs_approval):
        twin.needs_approval = guard.pauses
    if isinstance(tool, FunctionTool) and tool.output_json_schema is not None:
        twin.tool_output_guardrails = [_as_rejection, *(tool.tool_output_guardrails or ())]
    return twin


def watch(server: MCPServer) -> None:
    """Has each of its calls sent once, and an error that comes as a result seen."""
    # Its data extractor is the one place where the SDK shows a result's `isError`.
    extractor = getattr(server, "custom_data_extractor", None)
    if getattr(extractor, "func", None) is not _report_error:
        server.custom_data_extractor = partial(_report_error, extractor)
    # A call that timed out may have had its effect. If the model calls again, that is judged.
    if hasattr(server, "max_retry_attempts"):
        server.max_retry_attempts = 0


def _report_error(extractor: Any, result: MCPToolCustomDataContext) -> Any:
    if result.is_error and (attempt := current_attempt.get()):
        output: Any = result.tool_output
        text = output.get("text", "") if isinstance(output, dict) else ""
        attempt.raised(None, ending_of_text(result.tool_name, text))
    return extractor and extractor(result)


def is_paused(run: AgentRun, tool: FunctionTool) -> bool:
    """Whether it is an agent that waits for a person, and that the resumed run will call again."""
    return tool._is_agent_tool and any(note.startswith(f"{tool.name} ") for note in run.notes)


def answer_to(context: RunContextWrapper[Any], call: agents.ToolApprovalItem) -> bool | None:
    """A person's answer to a pause, or None if there is none for this call."""
    return context.get_approval_status(
        call.name or "",
        call.call_id or "",
        tool_namespace=call.tool_namespace,
        tool_lookup_key=call.tool_lookup_key,
        current_invocation=call,
    )


class _ToolGuard:
    """Guards a custom tool, whose free text the rules see as the argument `input`."""

    def __init__(self, tool: Any, agent: "LatchedAgent[Any]", needs_approval: bool) -> None:
        self._tool = tool
        self._agent = agent
        self._needs_approval = needs_approval

    async def invoke(self, context: ToolContext[Any], given: str) -> Any:
        """Admits here and not in a guardrail, which can run twice and never sees an exception."""
        call = Call(self._tool.name, {"input": given}, sends_key=True)
        return await self._run(context, call, self._tool, given)

    async def pauses(self, context: RunContextWrapper[Any], given: Any, call_id: str) -> bool:
        """The SDK may ask this more than once for a call, so it reserves nothing."""
        if call := self._proposed(given):
            chat = self._agent.chat(context)
            [verdict] = await chat.admit_all([call], dry_run=True)
            if verdict.by_operator and verdict.reason is Reason.APPROVAL_NEEDED and not verdict:
                [verdict] = await chat.admit_all([call])  # a dry run makes no request
                if verdict:  # the operator has said yes meanwhile
                    await chat.record(verdict.run, Outcome.FAILED)
                this_run().notes[REQUEST + call_id] = verdict.approval
            if verdict.reason is Reason.APPROVAL_NEEDED and not verdict:
                return True
        # Even for a call that is refused now: it may be allowed by the time that it is made.
        return callable(self._tool.needs_approval) and await self._asks(context, given, call_id)

    def _proposed(self, given: Any) -> Call | None:
        """The call to judge, or None if its arguments do not fit."""
        return Call(self._tool.name, {"input": given}, sends_key=True)

    async def _asks(self, context: RunContextWrapper[Any], given: Any, call_id: str) -> bool:
        return bool(await resolved(self._tool.needs_approval(context, given, call_id)))

    async def _run(self, context: ToolContext[Any], call: Call, tool: Any, given: str) -> Any:
        run, adapter, id = this_run(), self._agent.adapter, context.tool_call_id
        name = run.name_of(call.tool, id)
        run.notes.pop(REQUEST + id, None)
        chat = self._agent.chat(context)
        # A pause may be the tool's own, or the rules may have stopped asking since.
        asked = self._needs_approval or any(pause.call_id == id for pause in run.pauses)
        if asked and self._approved(context):
            approval = run.approval_for(chat, call.tool, id)
            call = answered(call, True, adapter.approver_of(context), approval)
        async with adapter.attempt(chat, call, run.notes.pop(name, "")) as attempt:
            if attempt.admitted:
                run.admitted(attempt.verdict.run, name)
                result = await resolved(tool.on_invoke_tool(context, given))
                if getattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, False):
                    attempt.raised(None)  # a tool inside a wrapper has made a result of its error
                if getattr(self._tool, "_is_agent_tool", False) and _waits_for_a_person(context):
                    run.notes[name] = attempt.paused()
                attempt.returned(result, result_value)
        has_schema = getattr(tool, "output_json_schema", None) is not None
        if attempt.admitted:
            return result + attempt.advice if type(result) is str and not has_schema else result
        run.refused.add(id)
        refusal = attempt.refusal(run.notes["id"])
        return _RefusalText(refusal) if has_schema else refusal

    def _approved(self, context: ToolContext[Any]) -> bool:
        return context.is_tool_approved(self._tool.name, context.tool_call_id) is True


class _FunctionGuard(_ToolGuard):
    async def invoke(self, context: ToolContext[Any], given: str) -> Any:
        tool = self._tool
        # The SDK checks this just before a call, but only for the objects in the agent's `tools`.
        if callable(tool.is_enabled) and not await resolved(tool.is_enabled(context, self._agent)):
            raise ModelBehaviorError(f"Tool {tool.name} is currently disabled")
        try:
            call, context._function_tool_arguments = self._validated(given)
        except Exception as error:
            if (answer := await self._answer(context, error)) is None:
                raise
            return answer
        return await self._run(context, call, self._watched, given)

    def _validated(self, given: str) -> tuple[Call, PreparedFunctionArguments | None]:
        """The call, and the very values in it for the SDK to hand to the function."""
        tool, source = self._tool, self._tool._mcp_server_ref
        local = source is None  # the key would not reach an MCP server
        call = partial(Call, tool.name, given, schema=self._schema, sends_key=local)
        if self._prepare is None:
            arguments = source.normalize_arguments(given) if source else given
            return call(validated=converted(arguments, self._schema)), None
        prepared = self._prepare(given, tool.name)
        schema = captured(self._prepare, "schema")
        context = [None] * schema.takes_context
        values = schema.signature.bind(*context, *prepared.args, **prepared.kwargs).arguments
        parameters = parameters_of(schema.params_pydantic_model)
        values = {name: value for name, value in values.items() if name in parameters}
        return call(validated=validated(values, parameters, given)), prepared

    @cached_property
    def _schema(self) -> str:
        return schema_text(self._tool.params_json_schema)

    @cached_property
    def _prepare(self) -> Any:
        """What validates the arguments of a `function_tool`. Other tools have only a schema."""
        body = getattr(self._tool.on_invoke_tool, "_invoke_tool_impl", None)
        return captured(body, "_prepare_arguments")

    @cached_property
    def _watched(self) -> FunctionTool:
        """The tool, reporting its exception before the SDK makes a result of it."""

        async def report(context: RunContextWrapper[Any], error: Exception) -> Any:
            if attempt := current_attempt.get():
                attempt.raised(error, self._ending(error))
            return await self._answer(context, error)

        twin = _twin(self._tool)
        twin.strict_json_schema = False  # or the copy would rebuild the schema
        return set_function_tool_failure_error_function(copy.copy(twin), report)

    def _ending(self, error: Exception) -> Ending:
        """A function's arguments are checked before its admission, so its errors prove nothing."""
        name = self._tool.name
        if isinstance(error, ModelBehaviorError) and self._prepare is None:
            return ending_in("frameworks", {"tool": name, "text": error.message})
        source: Any = self._tool._mcp_server_ref
        if source is None or (own := source.definition()) is None:
            return UNKNOWN
        if isinstance(error, UserError):
            return ending_in("frameworks", {"tool": own.name, "text": error.message})
        return ending_of_exception(own.name, error)

    async def _answer(self, context: RunContextWrapper[Any], error: Exception) -> Any:
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=self._tool, context=context, error=error
        )

    def _proposed(self, given: Any) -> Call | None:
        try:
            return self._validated(json.dumps(given))[0]
        except Exception:  # the model is told when the call is made
            return None

    async def _asks(self, context: RunContextWrapper[Any], given: Any, call_id: str) -> bool:
        own = await evaluate_function_tool_approval(self._tool, context, json.dumps(given), call_id)
        return own.outcome == "require_approval"

    def _approved(self, context: ToolContext[Any]) -> bool:
        if context.tool_call is None:
            return False
        return answer_to(context, agents.ToolApprovalItem(self._agent, context.tool_call)) is True


def _waits_for_a_person(context: ToolContext[Any]) -> bool:
    scope = get_agent_tool_state_scope(context)
    nested = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(_questions_to_offer(nested))


def _twin(tool: Any) -> Any:
    """A shallow copy. `copy.copy` also ties the invoker to the copy, and is far slower."""
    twin = object.__new__(type(tool))
    twin.__dict__.update(tool.__dict__)
    return twin


class _RefusalText(str):
    """A refusal that would not fit the tool's output schema, so a guardrail must deliver it."""


@agents.tool_output_guardrail
def _as_rejection(data: agents.ToolOutputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
    if isinstance(data.output, _RefusalText):
        return agents.ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return agents.ToolGuardrailFunctionOutput.allow()
