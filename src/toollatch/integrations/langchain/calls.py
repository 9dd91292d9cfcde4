"""One tool call in a `ToolNode`: what is judged, how it pauses, and how it ended."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, Final, TypeAlias, cast
from weakref import WeakKeyDictionary

from langchain.agents.middleware.human_in_the_loop import Action
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langchain_core.tools.base import FILTERED_ARGS, _handle_validation_error
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import (
    ToolCallRequest,
    ToolInvocationError,
    ToolNode,
    _get_all_injected_args,
)
from langgraph.types import Command
from msgspec import UNSET
from pydantic import ValidationError, v1

from toollatch.core._core import Call
from toollatch.core.kinds import Reason
from toollatch.integrations.adapter import AdapterContext, captured, resolved
from toollatch.integrations.arguments import (
    Parameter,
    converted,
    defaults_of,
    parameters_of,
    schema_text,
    validated,
)
from toollatch.integrations.attempt import Attempt, answered, approval_name
from toollatch.integrations.langchain import messages
from toollatch.integrations.langchain.offers import searches_tools
from toollatch.integrations.langchain.pauses import Pauses
from toollatch.integrations.langchain.results import message_in, values_by_text
from toollatch.integrations.results import result_value
from toollatch.outcomes import mcp
from toollatch.outcomes.table import FAILED, UNKNOWN, Ending

Result: TypeAlias = ToolMessage | Command[Any]

_NO_NODE: Final = ToolNode([])  # injects arguments where the handler is not a ToolNode's own
_schemas: Final = WeakKeyDictionary[type, str]()  # by the class that each is made from


class JudgedCall:
    def __init__(self, adapter: AdapterContext, request: ToolCallRequest, execute: Any) -> None:
        self._chat = adapter.chat(messages.thread_id(request.runtime.config), request.runtime)
        self._execute = execute
        node = captured(execute, "self")
        self._node = node if isinstance(node, ToolNode) else _NO_NODE
        self._adapter = adapter
        self._read(request)
        self._shown = self._name  # a person may name another tool
        self._pauses = Pauses(request.runtime.config, self._name, self._arguments)
        if self._pauses.edited:
            self._read(_edited(request, self._pauses.edited))

    async def run(self) -> Result:
        result = await self._result()
        if self._pauses.edited and (message := message_in(result)):
            messages.note_the_edit(message, self._pauses.edited)
        return result

    async def _result(self) -> Result:
        chat, decision = self._chat, self._pauses.decision
        if self._invalid and (decision is None or decision.approved):  # a no must be recorded
            return self._not_run(self._invalid)
        # A tool with only a JSON Schema may run on an MCP server, which the key would not reach.
        sends_key = not isinstance(getattr(self._request.tool, "args_schema", None), dict)
        details: Any = {"validated": self._validated, "schema": self._schema}
        call = Call(self._name, self._arguments, sends_key=sends_key, **details)
        if decision:
            approver = decision.approver or self._adapter.approver_of(self._request.runtime)
            name = approval_name(chat.toolset, chat.id, self._shown, decision.id)
            call = answered(call, decision.approved, approver, name)
        async with self._adapter.attempt(chat, call, self._pauses.paused_run) as attempt:
            result = await self._run_watched(attempt) if attempt.admitted else None
        if not attempt.admitted:
            return self._refused(attempt) or await resolved(self._execute(self._request))
        if attempt.advice and (message := message_in(result)):
            messages.add_note(message, f"{attempt.advice.lstrip()}\n")
        return cast(Result, result)

    async def _run_watched(self, attempt: Attempt) -> Result:
        request, watch = self._request, _Watch(self._request.tool, attempt, self._pauses)
        innermost = self._node is not _NO_NODE  # or the handler may run a tool out of sight
        self._pauses.go_on()
        try:
            watched = request.override(tool=cast(BaseTool, watch)) if request.tool else request
            result = await resolved(self._execute(watched))
        finally:
            if innermost and not watch.started:
                attempt.report(FAILED)
        return watch.saw(result)

    def _refused(self, attempt: Attempt) -> ToolMessage | None:
        """What to tell the model, or None for a tool that the rules need not name.

        The graph pauses here with no run reserved, and the call is judged again when it resumes.
        """
        state, decision = self._request.state, self._pauses.decision
        if decision and not decision.approved:
            times = messages.times_denied(state, self._request.tool_call, attempt.verdict.message)
            text = attempt.refusal(messages.run_of(state), times)
            said = f" They said: {decision.message}" if decision.message else ""
            return self._not_run(text + said)
        unnamed = attempt.verdict.reason is Reason.UNKNOWN_TOOL
        if unnamed and searches_tools(self._request.tool) and not decision:
            return None
        pauses = attempt.needs_approval and self._pauses.can_pause
        waits = attempt.awaits_operator and self._pauses.can_resume and not decision
        if (pauses or waits) and not _shares_its_node(self._request):
            self._pauses.ask(attempt.verdict.approval)
        text = attempt.refusal(messages.run_of(state))
        if pauses:
            text = f"{self._name} was not run: it needs approval. Call it again, on its own."
        return self._not_run(text)

    def _read(self, request: ToolCallRequest) -> None:
        self._request = request
        self._name = request.tool_call["name"]
        self._arguments = request.tool_call["args"]
        self._validated: dict[str, Any] | None = None
        self._invalid = ""  # what to tell the model
        self._schema = ""
        if request.tool is not None:
            self._schema = _schema_of(request.tool)
            self._validate(request.tool)

    def _validate(self, tool: BaseTool) -> None:
        """Done before admission. Later, a validation error could not be told from the tool's."""
        call, node = self._request.tool_call, self._node
        injection = node._injected_args.get(self._name) or _get_all_injected_args(tool)
        injected = {*injection.all_injected_keys, *tool._injected_args_keys, injection.runtime}
        self._arguments = _without(injected, call["args"])
        if isinstance(tool.args_schema, dict):
            self._validated = converted(self._arguments, self._schema)
            return
        copied = call | {"args": deepcopy(self._arguments)}  # a validator may change its input
        given = node._inject_tool_args(copied, self._request.runtime, tool)["args"]
        try:
            positional, values = tool._to_args_and_kwargs(given, call["id"])
        except (ValidationError, v1.ValidationError, ToolException) as error:
            self._invalid = _complaint(tool, self._arguments, injected, error)
            return
        parameters = _parameters(tool.args_schema) if tool.args_schema else {}
        if positional:  # a plain `Tool` takes one value, whatever the model calls it
            values = {next(iter(parameters), "__arg1"): positional[0]}
        elif tool.args_schema is None:
            values = _without(set(FILTERED_ARGS), defaults_of(tool._run)) | values
        self._validated = validated(_without(injected, values), parameters, self._arguments)

    def _not_run(self, text: str) -> ToolMessage:
        id, tools = self._request.tool_call["id"], self._node.tools_by_name
        message = ToolMessage(text, name=self._name, tool_call_id=id, status="error")
        if self._name in tools and tools[self._name].return_direct:
            message.name = _NotRun(self._name)
            self._node._tools_by_name = _DirectOnlyIfRun(tools)
        return message


class _NotRun(str):
    """The tool's name on a message that must not be the agent's answer."""


class _DirectOnlyIfRun(dict[str, BaseTool]):
    """An agent ends if the tool that a message names is `return_direct`, whatever the message."""

    def __getitem__(self, name: str) -> BaseTool:
        tool = super().__getitem__(name)
        return tool.model_copy(update={"return_direct": False}) if type(name) is _NotRun else tool


class _Watch:
    """Wraps the tool, to see its exception before the `ToolNode` turns that into a result."""

    def __init__(self, tool: Any, attempt: Attempt, pauses: Pauses) -> None:
        self._tool = tool
        self._attempt = attempt
        self._pauses = pauses
        self._values: dict[str, object] = {}
        self.started = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._only_run():
            return self.saw(self._tool.invoke(*args, **kwargs))

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        with self._only_run():
            return self.saw(await self._tool.ainvoke(*args, **kwargs))

    def saw(self, result: Result) -> Result:
        if (message := message_in(result)) is None:
            self._attempt.returned(UNSET)
        elif message.status == "error":
            self._attempt.raised(None, self._ending(message.text))
        else:
            content = message.content
            value = self._values.get(content, content) if type(content) is str else content
            self._attempt.returned(value, result_value)
        return result

    @contextmanager
    def _only_run(self) -> Iterator[None]:
        if self.started:
            raise RuntimeError(
                f"{self._tool.name} was admitted for one run, and a wrapper tried a second: "
                "put that wrapper around LatchMiddleware, so that each try is judged"
            )
        self.started = True
        token = values_by_text.set(self._values)
        try:
            yield
        except BaseException as error:
            if isinstance(error, GraphInterrupt) and self._pauses.is_from_below(error):
                self._pauses.keep(self._attempt.paused())
            self._attempt.raised(error, self._ending(error))
            raise
        finally:
            values_by_text.reset(token)

    def _ending(self, error: BaseException | str) -> Ending:
        """A tool with only a JSON Schema is validated out of sight, as an MCP server's is."""
        schema = getattr(self._tool, "args_schema", None)
        if not isinstance(schema, dict):
            return UNKNOWN
        # A group of clients prefixes the name. Only the Python SDK's title still has the server's.
        name, own = self._tool.name, str(schema.get("title", "")).removesuffix("Arguments")
        name = own if own and name.endswith(f"_{own}") else name
        if isinstance(error, BaseException) and "mcp" in (self._tool.metadata or ()):
            return mcp.ending_of_exception(name, error)
        return mcp.ending_of_text(name, str(error))


def _edited(request: ToolCallRequest, action: Action) -> ToolCallRequest:
    tools = (request.tool, *request.runtime.tools)
    tool: Any = next((each for each in tools if each and each.name == action["name"]), None)
    call = request.tool_call | {"name": action["name"], "args": action["args"]}
    return request.override(tool_call=call, tool=tool)


def _schema_of(tool: BaseTool) -> str:
    if isinstance(tool.args_schema, dict):
        return schema_text(tool.args_schema)
    source = tool.args_schema or type(tool)
    if source not in _schemas:
        schema = None
        with suppress(Exception):  # a tool that no model is shown may have types that JSON lacks
            schema = convert_to_openai_function(tool).get("parameters")
        _schemas[source] = schema_text(schema)
    return _schemas[source]


def _parameters(schema: Any) -> dict[str, Parameter]:
    """LangChain shows the model a field's own name, so an alias counts only if it is required."""
    config, parameters = getattr(schema, "model_config", {}), parameters_of(schema)
    if config.get("validate_by_name") or config.get("populate_by_name"):
        return {name: Parameter(name, each.generated) for name, each in parameters.items()}
    return parameters


def _complaint(tool: BaseTool, arguments: dict[str, Any], injected: set[Any], error: Any) -> str:
    """What the framework says of arguments that do not fit, which is never of injected ones."""
    if isinstance(error, ToolException):
        return str(error)
    if tool.handle_validation_error:
        return _handle_validation_error(error, flag=tool.handle_validation_error)
    errors = [each for each in error.errors() if injected.isdisjoint(each["loc"][:1])]
    return ToolInvocationError(tool.name, error, arguments, errors).message


def _without(names: set[Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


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
