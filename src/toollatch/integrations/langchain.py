"""LangChain and LangGraph: `create_agent(..., middleware=[LatchMiddleware(client)])`."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeAlias, TypeVar, Unpack, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.human_in_the_loop import HITLRequest, HITLResponse
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolInvocationError, ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError

from toollatch.core.call import Call
from toollatch.integrations.adapter import (
    AdapterContext,
    AnyLatch,
    Options,
    no_conversation,
)
from toollatch.integrations.attempt import Attempt
from toollatch.integrations.refusals import declined

_Result: TypeAlias = ToolMessage | Command[Any]
_Tool = TypeVar("_Tool")


class LatchMiddleware(AgentMiddleware[Any, Any, Any]):
    """Puts an agent's tools under toollatch's rules. List it after other middleware.

    In a graph of your own, bind `visible(tools)` to the model, and run them in `tool_node(tools)`.
    """

    def __init__(self, latch: AnyLatch, **options: Unpack[Options]) -> None:
        self._adapter = AdapterContext(latch, **options)

    def visible(self, tools: Sequence[_Tool]) -> list[_Tool]:
        """Inside a node: the tools that the model may see now."""
        chat = self._adapter.chat(_thread_id(get_config()))
        return chat.filter(tools) if self._adapter.hide else list(tools)

    async def avisible(self, tools: Sequence[_Tool]) -> list[_Tool]:
        chat = self._adapter.async_chat(_thread_id(get_config()))
        return await chat.filter(tools) if self._adapter.hide else list(tools)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """A `ToolNode` that runs only the calls that the rules allow."""
        return ToolNode(
            tools,
            wrap_tool_call=self.wrap_tool_call,
            awrap_tool_call=self.awrap_tool_call,
            **options,
        )

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_offering(request, self.visible(request.tools)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(_offering(request, await self.avisible(request.tools)))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        chat = self._adapter.chat(_thread_id(request.runtime.config))
        call, approved = request.tool_call, False
        reply = _already_declined(request) or _invalid_arguments(request)
        while reply is None:
            with self._adapter.attempt(chat, Call(call["name"], call["args"], approved)) as attempt:
                if attempt.admitted:
                    with _Watch(request, attempt) as watch:
                        return watch.saw(handler(watch.request))
            reply, approved = _reply_or_approve(request, attempt), True
        return _error(request, reply)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        chat = self._adapter.async_chat(_thread_id(request.runtime.config))
        call, approved = request.tool_call, False
        reply = _already_declined(request) or _invalid_arguments(request)
        while reply is None:
            attempt = self._adapter.attempt(chat, Call(call["name"], call["args"], approved))
            async with attempt:
                if attempt.admitted:
                    with _Watch(request, attempt) as watch:
                        return watch.saw(await handler(watch.request))
            reply, approved = _reply_or_approve(request, attempt), True
        return _error(request, reply)


class _Watch:
    """Stands in for the tool, below the `ToolNode` and any middleware listed after ours.

    Those can make a result of the tool's exception, pause before it starts, or run it again.
    """

    def __init__(self, request: ToolCallRequest, attempt: Attempt) -> None:
        self._tool: Any = request.tool
        self._attempt = attempt
        self._started = request.tool is None  # a tool supplied later runs out of sight
        self.request = request if self._started else request.override(tool=cast(BaseTool, self))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    def __enter__(self) -> "_Watch":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, GraphInterrupt) and not self._started:
            self._attempt.had_no_effect()

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._only_run():
            return self.saw(self._tool.invoke(*args, **kwargs))

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._only_run():
            return self.saw(await self._tool.ainvoke(*args, **kwargs))

    def saw(self, result: _Result) -> _Result:
        if isinstance(result, ToolMessage) and result.status == "error":
            self._attempt.may_have_had_effect()
        return result

    @contextmanager
    def _only_run(self) -> Iterator[None]:
        if self._started:
            raise RuntimeError(
                f"{self._tool.name} was admitted for one run, and a middleware tried a second: "
                "list LatchMiddleware after it, so that each try is judged"
            )
        self._started = True
        try:
            yield
        except BaseException as error:
            self._attempt.raised(error)
            raise


def _thread_id(config: RunnableConfig) -> str:
    # From the config, since the runtime has it only where there is a checkpointer.
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None or thread_id == "":
        raise no_conversation('run with config={"configurable": {"thread_id": ...}}')
    return str(thread_id)


def _offering(request: ModelRequest[Any], tools: list[Any]) -> ModelRequest[Any]:
    return request if len(tools) == len(request.tools) else request.override(tools=tools)


def _error(request: ToolCallRequest, text: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def _invalid_arguments(request: ToolCallRequest) -> str | None:
    """Checks the arguments before a run is reserved, so that a typo does not use one up.

    Afterwards, the framework's error looks the same as one from inside the tool.
    """
    tool, arguments = request.tool, request.tool_call["args"]
    schema = tool and tool.args_schema
    if not (tool and isinstance(schema, type) and issubclass(schema, BaseModel)):
        return None
    try:
        schema.model_validate(deepcopy(arguments))  # a validator may change what it is given
    except ValidationError as invalid:
        from_model = cast(type[BaseModel], tool.tool_call_schema).model_fields  # not the injected
        errors = [error for error in invalid.errors() if from_model.keys() & error["loc"][:1]]
        if errors:
            return ToolInvocationError(tool.name, invalid, arguments, errors).message
    except (LookupError, AttributeError):
        pass  # a validator wants an injected argument, so only the real call can tell
    return None


def _reply_or_approve(request: ToolCallRequest, attempt: Attempt) -> str | None:
    """What to tell the model, or None once a person has approved the call.

    The graph pauses here with no run reserved. Resuming starts the node again, and so judges the
    call again.
    """
    if not attempt.needs_approval:
        return attempt.refusal()
    name = request.tool_call["name"]
    if _shares_its_node(request):
        return f"{name} was not run: it needs a person's approval. Call it again, on its own."
    question: HITLRequest = {
        "action_requests": [{"name": name, "args": request.tool_call["args"]}],
        "review_configs": [{"action_name": name, "allowed_decisions": ["approve", "reject"]}],
    }
    answer = interrupt(question, response_schema=HITLResponse)
    if [decision["type"] for decision in answer["decisions"]] == ["approve"]:
        return None
    return _rejection(name, answer) or declined(name)


def _already_declined(request: ToolCallRequest) -> str | None:
    """A person's no stands, even if the rules have stopped asking while the run was paused."""
    scratchpad = request.runtime.config["configurable"].get("__pregel_scratchpad")
    if scratchpad is None:
        return None
    answer = scratchpad.resume[0] if scratchpad.resume else scratchpad.get_null_resume(False)
    return _rejection(request.tool_call["name"], answer)


def _rejection(name: str, answer: object) -> str | None:
    match answer:
        case {"decisions": [{"type": "reject", "message": str(reason)}]} if reason:
            return f"{declined(name)} They said: {reason}"
        case {"decisions": [{"type": "reject"}]}:
            return declined(name)
    return None


def _shares_its_node(request: ToolCallRequest) -> bool:
    """Resuming such a node would run its other calls again, and could swap their answers."""
    if request.runtime.config["metadata"]["langgraph_path"][0] == "__pregel_push":
        return False  # each call was sent to a task of its own
    state = request.state
    if isinstance(state, list):
        fields = [state]
    else:  # the node may read its messages from any field
        fields = list((state if isinstance(state, Mapping) else vars(state)).values())
    turns = (
        message.tool_calls
        for field in fields
        if isinstance(field, list)
        for message in reversed(field)
        if isinstance(message, AIMessage) and request.tool_call in message.tool_calls
    )
    return len(next(turns, ())) > 1
