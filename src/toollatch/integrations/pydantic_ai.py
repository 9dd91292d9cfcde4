"""Pydantic AI: `Agent(..., capabilities=[LatchCapability(client)])`."""

from dataclasses import replace
from typing import Any, Final, Unpack

from pydantic_ai import ApprovalRequired, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import (
    AbstractCapability,
    CapabilityOrdering,
    ValidatedToolArgs,
    WrapToolExecuteHandler,
)
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models import ModelRequestContext

from toollatch.api.conversation import AsyncConversation
from toollatch.core.call import Call
from toollatch.integrations.adapter import AdapterContext, AnyLatch, Options, no_conversation
from toollatch.integrations.attempt import current_attempt

# Stands in for the fresh id that the framework would make up, under which every tool is unused.
_NO_ID: Final = "toollatch:no-conversation-id"


class LatchCapability(AbstractCapability[Any]):
    """Puts an agent's function tools, from every toolset, under toollatch's rules."""

    def __init__(self, latch: AnyLatch, **options: Unpack[Options]) -> None:
        self._adapter = AdapterContext(latch, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # a spec file cannot hold a client

    def get_ordering(self) -> CapabilityOrdering:
        # Nearest the tool, so that another capability's retry is judged as a new call.
        return CapabilityOrdering(position="innermost")

    def get_default_conversation_id(self, run_id: str) -> str:
        return _NO_ID

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # The agent itself refuses a tool that `prepare_tools` or `before_model_request` drops,
        # which spends the retry budget and does not tell the model why.
        chat = self._chat(ctx)
        if not self._adapter.hide:
            return request_context
        parameters = request_context.model_request_parameters
        shown = await chat.filter(parameters.function_tools)
        if len(shown) < len(parameters.function_tools):
            request_context.model_request_parameters = replace(parameters, function_tools=shown)
        return request_context

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
        handler: WrapToolExecuteHandler,
    ) -> Any:
        judged = Call(call.tool_name, call.args, ctx.tool_call_approved)
        async with self._adapter.attempt(self._chat(ctx), judged) as attempt:
            if not attempt.admitted:
                raise ApprovalRequired if attempt.needs_approval else ToolFailed(attempt.refusal())
            try:
                return await handler(args)
            except ApprovalRequired:  # the tool's own way to say that it has not started
                attempt.had_no_effect()
                raise
            except (ToolRetryError, ToolFailedError) as wrapper:
                attempt.raised(_unwrapped(wrapper))
                raise

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, error: Exception, **call: Any
    ) -> Any:
        current_attempt.get().raised(error)  # before another capability makes a result of it
        raise error

    async def after_tool_execute(self, ctx: RunContext[Any], *, result: Any, **call: Any) -> Any:
        return current_attempt.get().returned(result)

    async def after_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
    ) -> ValidatedToolArgs:
        """Admits a call of an external tool, which leaves the run here and ends out of sight."""
        if tool_def.kind == "external":
            attempt = self._adapter.attempt(self._chat(ctx), Call(call.tool_name, call.args))
            async with attempt:
                if not attempt.admitted:
                    raise ToolFailed(attempt.refusal())
                attempt.may_have_had_effect()
        return args

    def _chat(self, ctx: RunContext[Any]) -> AsyncConversation:
        if not ctx.conversation_id or ctx.conversation_id == _NO_ID:
            raise no_conversation("pass conversation_id= to the conversation's first run")
        return self._adapter.async_chat(ctx.conversation_id)


def _unwrapped(wrapper: Exception) -> BaseException:
    """The `ModelRetry` or `ToolFailed` that the tool raised, or the timeout that one stands for."""
    error = wrapper.__cause__ or wrapper
    return error.__context__ if isinstance(error.__context__, TimeoutError) else error
