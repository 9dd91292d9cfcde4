"""The OpenAI Agents SDK: `LatchedRunner.run(LatchedAgent(..., latch=client), ..., session=...)`."""

import copy
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Final, TypeVar

import agents
from agents import FunctionTool, ModelBehaviorError, RunConfig, RunContextWrapper
from agents.mcp import MCPToolCustomDataContext
from agents.run_config import ToolErrorFormatterArgs
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from toollatch.conversation import AsyncConversation
from toollatch.core.kinds import Reason
from toollatch.guard import ExceptionTypes, Refused
from toollatch.integrations.attempt import current_attempt
from toollatch.integrations.gate import AnyLatch, Gate, no_conversation, resolved

_Context = TypeVar("_Context")
_REVISIONS_KEPT: Final = 256
_REMEDY: Final = "use LatchedRunner, with session=, conversation_id= or RunConfig(group_id=)"


@dataclass
class _Run:
    """What the SDK does not pass to an agent or its tools."""

    conversation: str
    hidden: dict[str, AsyncConversation] = field(default_factory=dict)  # by each tool's name


_run: ContextVar[_Run] = ContextVar("toollatch_run")
_approvals_by_revision: dict[str, dict[str, bool]] = {}  # agents are often made anew for each run


@dataclass
class LatchedAgent(agents.Agent[_Context]):
    """An agent whose function tools, its MCP servers' included, are under toollatch's rules."""

    _: KW_ONLY
    latch: AnyLatch
    toolset: str | None = None
    hide: bool = True
    clean_failures: ExceptionTypes = ()

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        self._gate = Gate(
            self.latch, toolset=self.toolset, hide=self.hide, clean_failures=self.clean_failures
        )

    async def get_system_prompt(self, run_context: RunContextWrapper[_Context]) -> str | None:
        self._chat()  # asked for on every turn and only then, so the place to insist on an id
        return await super().get_system_prompt(run_context)

    async def get_all_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        # Not `is_enabled`: it is asked once a tool, and again before execution, where a tool that
        # has since been hidden ends the run.
        tools = await super().get_all_tools(run_context)
        if (run := _run.get(None)) is None:  # a saved state is being read
            return [self._guarded(t, True) if isinstance(t, FunctionTool) else t for t in tools]
        chat = self._chat()
        listing = await chat.query()
        needs_approval = await _approvals(self._gate, listing.revision)
        shown: list[agents.Tool] = []
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                if tool.name in needs_approval:
                    raise agents.UserError(
                        f"toollatch cannot judge calls of {tool.name!r}, which is not a function "
                        "tool: take it out of the toolset, or make it one"
                    )
                shown.append(tool)
            elif not self.hide or tool.name in listing:
                shown.append(self._guarded(tool, needs_approval.get(tool.name, False)))
            else:
                run.hidden[tool.name] = chat
        return shown

    async def get_mcp_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        for server in self.mcp_servers:
            extractor = getattr(server, "custom_data_extractor", None)
            if getattr(extractor, "func", None) is not _report_mcp_error:
                server.custom_data_extractor = partial(_report_mcp_error, extractor)
        return await super().get_mcp_tools(run_context)

    def _chat(self) -> AsyncConversation:
        if (run := _run.get(None)) is None:
            raise no_conversation(_REMEDY)
        return self._gate.async_chat(run.conversation)

    def _guarded(self, tool: FunctionTool, may_need_approval: bool) -> FunctionTool:
        guarded = _twin(tool)
        guarded.on_invoke_tool = partial(self._invoke, tool)
        if tool.needs_approval is not True and (may_need_approval or tool.needs_approval):
            guarded.needs_approval = partial(self._pauses, tool)
        if tool.output_json_schema is not None:
            guarded.tool_output_guardrails = [_as_rejection, *(tool.tool_output_guardrails or ())]
        return guarded

    async def _pauses(
        self, tool: FunctionTool, context: RunContextWrapper[Any], parsed: Any, call_id: str
    ) -> bool:
        """The SDK may ask this more than once for a call, so it reserves nothing."""
        arguments = json.dumps(parsed)
        verdict = await self._chat().admit(tool.name, arguments, dry_run=True)
        if not verdict:
            return verdict.reason is Reason.APPROVAL_NEEDED
        if not callable(tool.needs_approval):
            return False
        # Like the SDK, do not trust the tool's own test with arguments that validation changes.
        prepare = getattr(tool.on_invoke_tool, "prepare_arguments", None)
        if prepare and (prepared := prepare(arguments, tool.name)) and not prepared.unchanged:
            return True
        return bool(await resolved(tool.needs_approval(context, parsed, call_id)))

    async def _invoke(self, tool: FunctionTool, context: ToolContext[Any], arguments: str) -> Any:
        # The SDK checks this just before a call, but only for the objects in `tools`.
        if callable(tool.is_enabled) and not await resolved(tool.is_enabled(context, self)):
            raise ModelBehaviorError(f"Tool {tool.name} is currently disabled")
        guard = self._chat().call(tool.name, arguments, approved=self._approved(tool, context))
        try:
            async with guard:
                with self._gate.attempt(guard):
                    return await _watched(tool).on_invoke_tool(context, arguments)
        except Refused as refusal:
            if guard.verdict:  # from a guard inside the tool
                raise
            return _Refusal(refusal) if tool.output_json_schema is not None else str(refusal)

    def _approved(self, tool: FunctionTool, context: ToolContext[Any]) -> bool:
        if context.tool_call is None:
            return False
        call = agents.ToolApprovalItem(self, context.tool_call)
        status = context.get_approval_status(
            tool.name,
            context.tool_call_id,
            tool_namespace=call.tool_namespace,
            tool_lookup_key=call.tool_lookup_key,
            current_invocation=call,
        )
        return status is True


class LatchedRunner(agents.Runner):
    """`Runner`, which also tells each `LatchedAgent` in the run which conversation it is."""

    @classmethod
    async def run(cls, *args: Any, **options: Any) -> agents.RunResult:
        with _latched(options):
            return await super().run(*args, **options)

    @classmethod
    def run_sync(cls, *args: Any, **options: Any) -> agents.RunResult:
        with _latched(options):
            return super().run_sync(*args, **options)

    @classmethod
    def run_streamed(cls, *args: Any, **options: Any) -> agents.RunResultStreaming:
        with _latched(options):  # the run's task takes a copy of the context
            return super().run_streamed(*args, **options)


@contextmanager
def _latched(options: dict[str, Any]) -> Iterator[None]:
    config = options.get("run_config") or RunConfig()
    if isinstance(config, Mapping):
        config = RunConfig(**config)
    session_id = getattr(options.get("session"), "session_id", None)
    if not (conversation := options.get("conversation_id") or session_id or config.group_id):
        raise no_conversation(_REMEDY)
    run = _Run(conversation)
    options["run_config"] = replace(
        config,
        tool_not_found_behavior="return_error_to_model",
        tool_error_formatter=partial(_explain, run, config.tool_error_formatter),
    )
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


async def _explain(run: _Run, otherwise: Any, error: ToolErrorFormatterArgs[Any]) -> str | None:
    """Answers a call of a hidden tool, which to the SDK is a tool that does not exist."""
    name = error.tool_name.rpartition(".")[2]  # without its namespace
    if error.kind != "tool_not_found" or name not in run.hidden:
        message: str | None = otherwise and await resolved(otherwise(error))
        return message
    verdict = await run.hidden[name].admit(name, approved=True, dry_run=True)
    if verdict:
        return f"{name} was not run: it was not available yet. It is now, so call it again."
    return verdict.message


async def _approvals(gate: Gate, revision: str) -> dict[str, bool]:
    """Whether each of the toolset's tools needs approval. The others are spared a dry run."""
    if (approvals := _approvals_by_revision.get(revision)) is None:
        rules = await gate.rules()
        if len(_approvals_by_revision) >= _REVISIONS_KEPT:
            _approvals_by_revision.clear()
        approvals = {tool.name: tool.needs_approval for tool in rules.tools}
        _approvals_by_revision[rules.revision] = approvals
    return approvals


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


def _report_mcp_error(extractor: Any, result: MCPToolCustomDataContext) -> Any:
    """A server's data extractor is the one place where the SDK shows a result's `isError`."""
    if result.is_error and (attempt := current_attempt.get(None)):
        attempt.may_have_had_effect()
    return extractor and extractor(result)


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
