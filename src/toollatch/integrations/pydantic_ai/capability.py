"""The capability: a hook on each way in which a tool's call can run, or leave the run."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, Unpack

from pydantic_ai import (
    AbstractToolset,
    AgentRunResult,
    ApprovalRequired,
    CallDeferred,
    CallToolsNode,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRequestNode,
    ModelRetry,
    PartEndEvent,
    RunContext,
    ToolCallPart,
    ToolDefinition,
    ToolFailed,
    UserError,
)
from pydantic_ai._run_context import get_current_run_context
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.tool_manager import _ValidationDeferral

from toollatch.api.conversation import AsyncConversation
from toollatch.core._core import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.integrations.adapter import AdapterContext, AnyLatch, Options
from toollatch.integrations.arguments import parsed, schema_text
from toollatch.integrations.attempt import Attempt, answered
from toollatch.integrations.coverage import RuleLookup, cannot_judge
from toollatch.integrations.prompts import Prompt
from toollatch.integrations.pydantic_ai import approvals, calls, offers
from toollatch.integrations.pydantic_ai.conversations import NO_ID, conversation_id
from toollatch.integrations.pydantic_ai.prompts import prompt_of
from toollatch.outcomes.table import UNKNOWN

_Handler = Callable[[Any], Awaitable[Any]]


@dataclass
class _Run:
    prompt: Callable[[], Prompt] = Prompt  # until the run's first request
    deferred: list[tuple[ToolCallPart, str]] = field(default_factory=list)  # with each one's run
    streams_external_in: int | None = None  # the last step whose stream has an external call


class _Execution(AsyncExitStack):
    """One call. A `wrap_` hook opens it, and our `before_` hook, which runs last, admits it."""

    attempt: Attempt | None = None

    async def judge(self, attempt: Attempt) -> Attempt:
        if self.attempt:  # a capability inside ours is trying again
            self.attempt.report(UNKNOWN)
            await self.aclose()
        self.attempt = await self.enter_async_context(attempt)
        return attempt

    def advised(self, content: Any) -> Any:
        """What the model is given, once the call has ended."""
        return content + self.attempt.advice if self.attempt and type(content) is str else content


class LatchCapability(AbstractCapability[Any]):
    """Puts an agent's tools, from every toolset, and its output functions under the rules."""

    def __init__(self, latch: AnyLatch, **options: Unpack[Options]) -> None:
        self._adapter = AdapterContext(latch, **options)
        self._execution = ContextVar[_Execution]("toollatch_execution")
        self._run = _Run()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # a spec file cannot hold a client

    def get_ordering(self) -> CapabilityOrdering:
        # Nearest the tool, so that another capability's retry is judged as a new call.
        return CapabilityOrdering(position="innermost")

    def get_default_conversation_id(self, run_id: str) -> str:
        return NO_ID

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return offers.DeferringToolset(toolset)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        """Notes the prompt and the history as the host gave them, before any hook changes them."""
        if ctx.in_durable_context:
            raise UserError(
                "a durable workflow is replayed, and LatchCapability would count its calls twice: "
                "take it off, and guard each tool inside its own step with `conversation.call`"
            )
        own = copy.copy(self)
        own._run = _Run()
        if get_current_run_context() is None:  # or another run's tool or hook has started this one
            own._run.prompt = partial(prompt_of, ctx.prompt, list(ctx.messages))
        return own

    @property
    def _has_prepare_model_request(self) -> bool:
        return False  # True only has every tool's schema copied, in case the hook changes one

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # The agent itself refuses a tool that `prepare_tools` or `before_model_request` drops,
        # which spends the retry budget and does not tell the model why.
        id, prompt = conversation_id(ctx), self._run.prompt
        listing, rules = await self._adapter.begin_turn(id, ctx, ctx.run_id, prompt)
        self._run.prompt = Prompt
        offers.check_coverage(request_context.model_request_parameters, rules)
        if self._adapter.hide:
            offers.hide(request_context, listing, rules)
        return request_context

    # Calls that a person denied

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, CallToolsNode):
            await self._deny(ctx, node, approvals.denied_on_resuming(node))
        return node

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if isinstance(node, CallToolsNode):
            results = result.request if isinstance(result, ModelRequestNode) else ctx.messages[-1]
            await self._deny(ctx, node, approvals.denied_by_a_handler(node, results))
        return result

    async def _deny(
        self, ctx: RunContext[Any], node: CallToolsNode[Any, Any], by: Mapping[str, str | None]
    ) -> None:
        for part in node.model_response.tool_calls if by else ():
            if part.tool_call_id in by:
                approver = by[part.tool_call_id] or self._adapter.approver_of(ctx)
                chat = self._chat(ctx)
                name = approvals.name_for(ctx, chat.toolset, part)
                call = answered(Call(part.tool_name, part.args), False, approver, name)
                async with self._adapter.attempt(chat, call) as attempt:
                    attempt.refusal(ctx.run_id, approvals.times_denied(ctx.messages, part))

    # Function tools

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: _Handler, **_: Any
    ) -> Any:
        execution = _Execution()
        try:
            return execution.advised(await self._execute(ctx, execution, handler, args))
        except CallDeferred as deferral:
            await self._hand_out(ctx, call, args, deferral, execution.attempt)
            raise
        except (ToolRetryError, ToolFailedError) as error:
            part: Any = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            part.content = execution.advised(part.content)
            raise

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        attempt = await self._execution.get().judge(self._attempt(ctx, call, args))
        unnamed = attempt.verdict.reason is Reason.UNKNOWN_TOOL
        if not (attempt.admitted or (unnamed and offers.finds_tools(tool_def))):
            raise _refusal(ctx, attempt)
        return args

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, error: Exception, **_: Any
    ) -> Any:
        # Another capability may go on to make a result of it.
        if attempt := self._execution.get().attempt:
            attempt.raised(error, calls.ending_of(ctx, error))
        raise error

    async def after_tool_execute(self, ctx: RunContext[Any], *, result: Any, **_: Any) -> Any:
        attempt = self._execution.get().attempt
        return attempt.returned(result, calls.returned_value) if attempt else result

    # Output functions

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: _Handler
    ) -> Any:
        is_text = output_context.tool_def is None and not ctx.partial_output
        if (
            is_text
            and output_context.allows_deferred_tools
            and self._run.streams_external_in == ctx.run_step
        ):
            return DeferredToolRequests()  # which the framework fills, as each call is admitted
        return await self._execute(ctx, _Execution(), handler, output)

    async def before_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        if not output_context.has_function and _has_the_default_name(output_context):
            return output
        chat = self._chat(ctx)
        _, rules = await self._adapter.query(chat)
        if (name := _output_name(output_context, rules)) is None:
            return output
        if ctx.partial_output:  # a stream calls the function again for each part that arrives
            if rules.has_rules(name):
                raise ModelRetry("the output is not complete")
            return output
        written = output_context.tool_call.args if output_context.tool_call else None
        schema = output_context.object_def.json_schema if output_context.object_def else {}
        arguments = calls.validated_arguments(output, written, schema)
        text = schema_text(schema)
        call = Call(name, written or arguments, validated=arguments, schema=text, sends_key=True)
        attempt = await self._execution.get().judge(self._adapter.attempt(chat, call))
        if attempt.admitted:
            return output
        if attempt.needs_approval:
            raise UserError(cannot_judge(name, offers.OUTPUT_CANNOT_PAUSE))
        _spare_the_retry(ctx, output_context)
        raise ModelRetry(attempt.refusal(ctx.run_id))

    on_output_process_error = on_tool_execute_error

    async def after_output_process(self, ctx: RunContext[Any], *, output: Any, **_: Any) -> Any:
        return await self.after_tool_execute(ctx, result=output)

    # Deferred calls, which the host runs outside the agent's run

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: _Handler, **_: Any
    ) -> Any:
        try:
            return await handler(args)
        except _ValidationDeferral as deferred:
            if isinstance(deferred.deferral, CallDeferred):
                try:
                    await self._hand_out(ctx, call, deferred.validated_args, deferred.deferral)
                except ApprovalRequired as pause:
                    deferred.deferral = pause
            raise

    @property
    def has_on_event(self) -> bool:
        return False  # True would make every run stream

    def listens_to(self, event: Any) -> bool:
        return isinstance(event, PartEndEvent) and isinstance(event.part, ToolCallPart)

    async def on_event(self, ctx: RunContext[Any], *, event: Any) -> None:
        """Notes an external call in a stream, so that text before it is not taken as the answer."""
        part = event.part
        skips_calls = ctx.agent is not None and ctx.agent.end_strategy == "early"
        if skips_calls or not offers.is_external(ctx, part.tool_name):
            return
        call = answered(calls.judged(ctx, part, parsed(part.args)), True, "")
        if all(await self._chat(ctx).admit_all([call], dry_run=True)):
            self._run.streams_external_in = ctx.run_step

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        """Judges the calls that a `wrap_` hook outside ours deferred, which none of ours saw."""
        refused: dict[str, Any] = {}
        for call in requests.calls:
            if not any(_is_same(call, other) for other, _ in self._run.deferred):
                id = call.tool_call_id
                async with self._attempt(ctx, call, requests.validated_args.get(id, {})) as attempt:
                    if attempt.admitted:
                        attempt.report(UNKNOWN)
                        requests.metadata[id] = _with_run(requests.metadata.get(id), attempt)
                    else:
                        refused[id] = ToolFailed(attempt.refusal(ctx.run_id))
        return DeferredToolResults(calls=refused) if refused else None

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        """Releases deferred calls that the framework skipped because the turn had its answer."""
        for call, run in self._run.deferred:
            if run and calls.was_skipped(call, result):
                await self._chat(ctx).record(run, Outcome.FAILED)
        return result

    async def _hand_out(
        self,
        ctx: RunContext[Any],
        call: ToolCallPart,
        args: Any,
        deferral: CallDeferred,
        attempt: Attempt | None = None,
    ) -> None:
        """Admits a deferred call, unless it has an `attempt`: then its function deferred it."""
        # Such a function may have started the work, so its run is never given back.
        unstarted = attempt is None or offers.is_external(ctx, call.tool_name)
        if attempt is None:
            async with self._attempt(ctx, call, args) as attempt:
                if not attempt.admitted:
                    raise _refusal(ctx, attempt) from None
                attempt.report(UNKNOWN)
        self._run.deferred.append((call, attempt.verdict.run if unstarted else ""))
        deferral.metadata = _with_run(deferral.metadata, attempt)

    # Shared by those

    async def _execute(
        self, ctx: RunContext[Any], execution: _Execution, handler: _Handler, given: Any
    ) -> Any:
        token = self._execution.set(execution)
        async with execution:
            try:
                return await handler(given)
            except BaseException as error:
                if execution.attempt:
                    cause = calls.raised_by_the_tool(error)
                    execution.attempt.raised(cause, calls.ending_of(ctx, cause))
                raise
            finally:
                self._execution.reset(token)

    def _attempt(self, ctx: RunContext[Any], part: ToolCallPart, values: Any) -> Attempt:
        chat, call = self._chat(ctx), calls.judged(ctx, part, values)
        if ctx.tool_call_approved and not approvals.was_asked_elsewhere(ctx):
            approver = ctx._answered_by or self._adapter.approver_of(ctx)
            call = answered(call, True, approver, approvals.name_for(ctx, chat.toolset, part))
        return self._adapter.attempt(chat, call)

    def _chat(self, ctx: RunContext[Any]) -> AsyncConversation:
        return self._adapter.chat(conversation_id(ctx), ctx)


def _refusal(ctx: RunContext[Any], attempt: Attempt) -> Exception:
    if attempt.needs_approval and not ctx.tool_call_approved:
        return ApprovalRequired()
    if attempt.awaits_operator and not ctx.tool_call_approved and _can_pause(ctx):
        return ApprovalRequired({"toollatch": {"approval": attempt.verdict.approval}})
    text, tool = attempt.refusal(ctx.run_id), attempt.call.tool
    if attempt.needs_approval and not attempt.call.approval:
        # Pausing again would not help: the response that is resumed would still be the other's.
        text = f"{tool} was not run: it was approved in another conversation. Call it again."
    return ToolFailed(text)


def _can_pause(ctx: RunContext[Any]) -> bool:
    run: Any = ctx._output_submitter
    return bool(run and run.deps().output_schema.allows_deferred_tools)


def _spare_the_retry(ctx: RunContext[Any], output: OutputContext) -> None:
    """A refused output counts against the agent's retries. Undoes that: `max_refusals` applies."""
    run: Any = ctx._output_submitter
    run.state().output_retries_used -= 1
    tools = run.deps().tool_manager
    if output.tool_def and (name := output.tool_def.name) not in tools.failed_tools:
        tools.ctx.retries[name] = tools.ctx.retries.get(name, 0) - 1  # it counts one a step


def _with_run(metadata: dict[str, Any] | None, attempt: Attempt) -> dict[str, Any]:
    """A deferred call's metadata, with what its host needs to record how it ended."""
    verdict = attempt.verdict
    note = {"run": verdict.run, "key": verdict.key, "validated": parsed(attempt.call.validated)}
    return {**(metadata or {}), "toollatch": note}


def _is_same(call: ToolCallPart, other: ToolCallPart) -> bool:
    """Also by name and arguments: a call made through a gate tool is handed out with its id."""
    return call.tool_call_id == other.tool_call_id or (
        call.tool_name == other.tool_name and call.args_as_dict() == other.args_as_dict()
    )


def _has_the_default_name(output: OutputContext) -> bool:
    return output.tool_def is None or output.tool_def.name.startswith("final_result")


def _output_name(output: OutputContext, rules: RuleLookup) -> str | None:
    """What the rules call it. None for an agent's plain answer, which they need not name."""
    tool = output.tool_def.name if output.tool_def else None
    names = [name for name in (tool, output.function_name) if name]
    for is_named in (rules.has_rules, rules.lists):
        if name := next(filter(is_named, names), None):
            return name
    return tool if output.has_function and not _has_the_default_name(output) else None
