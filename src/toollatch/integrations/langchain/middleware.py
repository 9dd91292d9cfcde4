"""The middleware: which tools the model is offered, and where their calls are judged."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar, Unpack, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import get_runtime
from langgraph.types import TracePolicy, omit_payload

from toollatch.integrations.adapter import AdapterContext, AnyLatch, Options, captured, resolved
from toollatch.integrations.langchain.calls import JudgedCall, Result
from toollatch.integrations.langchain.messages import run_of, thread_id
from toollatch.integrations.langchain.offers import offering, shown
from toollatch.integrations.langchain.prompts import current_prompt

_Tool = TypeVar("_Tool")
_Ran = TypeVar("_Ran")  # a result, or a coroutine of one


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
        return self._adapter.run_blocking(_visible, tools, get_runtime())

    async def avisible(self, tools: Sequence[_Tool]) -> list[_Tool]:
        return await _visible(self._adapter, tools, get_runtime())

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """A `ToolNode` that runs only the calls that the rules allow."""
        return ToolNode(tools, wrap_tool_call=self._run, awrap_tool_call=self._arun, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return cast("ModelResponse[Any]", self._adapter.run_blocking(_ask, request, handler))

    def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> Coroutine[Any, Any, ModelResponse[Any]]:
        return _ask(self._adapter, request, handler)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return _innermost(self._run, request, handler)

    def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Coroutine[Any, Any, Result]:
        return _innermost(self._arun, request, handler)

    def _run(self, request: ToolCallRequest, execute: Callable[..., Any]) -> Result:
        return self._adapter.run_blocking(lambda twin: JudgedCall(twin, request, execute).run())

    async def _arun(self, request: ToolCallRequest, execute: Callable[..., Any]) -> Result:
        return await JudgedCall(self._adapter, request, execute).run()


async def _visible(
    adapter: AdapterContext, tools: Sequence[_Tool], runtime: object, run: object = None
) -> list[_Tool]:
    id, prompt = thread_id(get_config()), partial(current_prompt, adapter.blocking)
    listing, rules = await adapter.begin_turn(id, runtime, run, prompt)
    return shown(tools, listing, rules, adapter.hide)


async def _ask(adapter: AdapterContext, request: ModelRequest[Any], handler: Any) -> Any:
    tools = await _visible(adapter, request.tools, request.runtime, run_of(request.state))
    return await resolved(handler(offering(request, tools)))


def _innermost(run: Callable[..., _Ran], request: ToolCallRequest, handler: Any) -> _Ran:
    """Judges inside any middleware listed after ours, since that may change or repeat a call."""
    later, execute = captured(handler, "inner"), captured(handler, "execute")
    if later is None or execute is None:
        return run(request, handler)
    return cast(_Ran, later(request, partial(run, execute=execute)))
