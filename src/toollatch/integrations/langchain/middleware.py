"""The middleware: which tools the model is offered, and where their calls are judged."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import get_runtime
from langgraph.types import TracePolicy, omit_payload

from toollatch.integrations.adapter import (
    AdapterContext,
    AnyLatch,
    Options,
    captured,
    no_conversation,
)
from toollatch.integrations.langchain.calls import JudgedCall, Result
from toollatch.integrations.langchain.messages import run_of
from toollatch.integrations.langchain.offers import offering, shown
from toollatch.integrations.langchain.prompts import current_prompt

_Tool = TypeVar("_Tool")


class LatchMiddleware(AgentMiddleware[Any, Any, Any]):
    """Puts an agent's tools under toollatch's rules. List it after other middleware.

    In a graph of your own, bind `visible(tools)` to the model, and run them in `tool_node(tools)`.
    """

    # The `awrap_` hooks only make their coroutines. Around a hook that is itself async, LangChain
    # goes to a thread and back twice, traced or not, which costs more than all the rest.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(self, latch: AnyLatch, **options: Unpack[Options]) -> None:
        self._adapter = AdapterContext(latch, **options)

    def visible(self, tools: Sequence[_Tool]) -> list[_Tool]:
        """Inside a node: the tools that the model may see now."""
        return self._visible(tools, get_runtime(), None)

    async def avisible(self, tools: Sequence[_Tool]) -> list[_Tool]:
        return await self._avisible(tools, get_runtime(), None)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """A `ToolNode` that runs only the calls that the rules allow."""
        return ToolNode(tools, wrap_tool_call=self._run, awrap_tool_call=self._arun, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        tools = self._visible(request.tools, request.runtime, run_of(request.state))
        return handler(offering(request, tools))

    def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> Coroutine[Any, Any, ModelResponse[Any]]:
        async def ask() -> ModelResponse[Any]:
            tools = await self._avisible(request.tools, request.runtime, run_of(request.state))
            return await handler(offering(request, tools))

        return ask()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        result: Result = _innermost(self._run, request, handler)
        return result

    def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Coroutine[Any, Any, Result]:
        result: Coroutine[Any, Any, Result] = _innermost(self._arun, request, handler)
        return result

    def _visible(self, tools: Sequence[_Tool], runtime: object, run: object) -> list[_Tool]:
        id = _thread_id(get_config())
        listing, rules = self._adapter.begin_turn(id, runtime, run, current_prompt)
        return shown(tools, listing, rules, self._adapter.hide)

    async def _avisible(self, tools: Sequence[_Tool], runtime: object, run: object) -> list[_Tool]:
        id, prompt = _thread_id(get_config()), partial(asyncio.to_thread, current_prompt)
        listing, rules = await self._adapter.abegin_turn(id, runtime, run, prompt)
        return shown(tools, listing, rules, self._adapter.hide)

    def _run(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Result]
    ) -> Result:
        chat = self._adapter.chat(_thread_id(request.runtime.config), request.runtime)
        call = JudgedCall(self._adapter, request, execute)
        if answer := call.stopped():
            return call.for_the_model(answer)
        with call.attempt(chat) as attempt:
            if attempt.admitted:
                with call.watch(attempt) as watch:
                    return call.for_the_model(watch.saw(execute(watch.request)))
        return call.for_the_model(call.refused(attempt) or execute(request))

    async def _arun(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        chat = self._adapter.async_chat(_thread_id(request.runtime.config), request.runtime)
        call = JudgedCall(self._adapter, request, execute)
        if answer := call.stopped():
            return call.for_the_model(answer)
        async with call.attempt(chat) as attempt:
            if attempt.admitted:
                with call.watch(attempt) as watch:
                    return call.for_the_model(watch.saw(await execute(watch.request)))
        return call.for_the_model(call.refused(attempt) or await execute(request))


def _innermost(run: Callable[..., Any], request: ToolCallRequest, handler: Any) -> Any:
    """Judges inside any middleware listed after ours, since that may change or repeat a call."""
    later, execute = captured(handler, "inner"), captured(handler, "execute")
    if later is None or execute is None:
        return run(request, handler)
    return later(request, partial(run, execute=execute))


def _thread_id(config: RunnableConfig) -> str:
    # From the config, since the runtime has it only where there is a checkpointer.
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None or thread_id == "":
        raise no_conversation('run with config={"configurable": {"thread_id": ...}}')
    return str(thread_id)
