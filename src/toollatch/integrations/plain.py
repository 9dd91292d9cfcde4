"""A loop of your own, on any provider's tool format. It needs no provider's library."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias, Unpack

import msgspec

from toollatch.core._core import Call, visible
from toollatch.errors import InvalidArgument
from toollatch.formats import argument_schema
from toollatch.formats.events import Message, Reply, ToolCall
from toollatch.formats.outputs import answers, calls_to_run, reply_of
from toollatch.formats.tools import enclosed_key, read_tools
from toollatch.integrations.adapter import AdapterContext, AnyLatch, Options, no_conversation
from toollatch.integrations.arguments import defaults_of, schema_text
from toollatch.integrations.attempt import Attempt, answered
from toollatch.integrations.coverage import hosted_names
from toollatch.integrations.prompts import Prompt, prompt_ending, transcript
from toollatch.outcomes.table import FAILED
from toollatch.values._values import Schema

Bound: TypeAlias = Callable[[], Any] | str  # a function with its arguments, or why they do not fit

_log = logging.getLogger("toollatch")
_read_arguments = msgspec.json.Decoder(dict[str, Any] | None).decode


class _Function:
    def __init__(self, run: Callable[..., Any]) -> None:
        self.run = run
        self.signature = inspect.signature(run)
        self.defaults = defaults_of(run)

    def bound(self, /, *positional: Any, **keywords: Any) -> Bound:
        try:
            self.signature.bind(*positional, **keywords)
        except TypeError as error:
            return str(error)
        return partial(self.run, *positional, **keywords)


def _name_the_error(call: Call, error: Exception) -> str:
    """Leaves out the exception's text, which may hold arguments or secrets."""
    _log.warning("tool %r raised %s", call.tool, type(error).__name__)
    return f"{call.tool} raised {type(error).__name__}."


class Toolbox:
    """Offers a model the tools that it may see, and runs the calls that the rules allow.

    `tools` are the definitions that the provider takes, and `functions` has what runs each.
    `on_error` makes the model's text from a tool's exception, or raises to end the turn.
    A `context` or an `approver` that is a function is called with the conversation's id.
    """

    def __init__(
        self,
        latch: AnyLatch,
        tools: Iterable[Any],
        functions: Mapping[str, Callable[..., Any]],
        *,
        on_error: Callable[[Call, Exception], str] = _name_the_error,
        **options: Unpack[Options],
    ) -> None:
        self._adapter = AdapterContext(latch, **options)
        self._tools, definitions = _read(tools)
        self._hosted = hosted_names(definitions)
        self._functions = {name: _Function(function) for name, function in functions.items()}
        schemas = dict(_schemas(definitions))
        self._schemas = {name: Schema(schema) for name, schema in schemas.items()}
        self._schema_texts = {name: schema_text(schema) for name, schema in schemas.items()}
        self._on_error = on_error

    def offer(self, conversation: str, messages: Any = None, **choice: Any) -> dict[str, Any]:
        """Keywords for the model request: `tools`, or none, as providers reject an empty list.

        Give it the request's `tool_choice`, which comes back without the tools that are hidden.
        A toolset with a `userMessage` event needs the request's `messages` too.
        """
        return self._adapter.run_blocking(self._offer, conversation, messages, choice)

    async def aoffer(
        self, conversation: str, messages: Any = None, **choice: Any
    ) -> dict[str, Any]:
        return await self._offer(self._adapter, conversation, messages, choice)

    def run(
        self,
        conversation: str,
        output: Iterable[Any] | None,
        *,
        approve: Callable[[Call], bool] | None = None,
    ) -> list[Message]:
        """Runs the calls in a model's output, in order, and gives the messages that answer them.

        `output` is `message.tool_calls` (Chat Completions), `response.output` (Responses),
        `message.content` (Anthropic, Bedrock) or `content.parts` (Gemini). `approve` asks a person
        about a call that needs it.
        """
        return self._adapter.run_blocking(self._run, conversation, output, approve)

    async def arun(
        self,
        conversation: str,
        output: Iterable[Any] | None,
        *,
        approve: Callable[[Call], bool | Awaitable[bool]] | None = None,
    ) -> list[Message]:
        """`run`, awaited. A function that is not async runs in a thread."""
        return await self._run(self._adapter, conversation, output, approve)

    async def _offer(
        self, adapter: AdapterContext, id: str, messages: Any, choice: dict[str, Any]
    ) -> dict[str, Any]:
        prompt = partial(_prompt, messages)
        listing, rules = await adapter.begin_turn(_required(id), id, None, prompt)
        rules.reject_rules_on(self._hosted, "the provider runs it", ValueError)
        request = {"tools": self._tools, **choice}
        if adapter.hide:
            request = visible(request, listing)
        return request if request["tools"] else {k: v for k, v in request.items() if k != "tools"}

    async def _run(
        self, adapter: AdapterContext, id: str, output: Iterable[Any] | None, approve: Any
    ) -> list[Message]:
        chat = adapter.chat(_required(id), id)

        async def answer(call: Call, function: Bound) -> Reply:
            async with adapter.attempt(chat, call) as attempt:
                reply = attempt.admitted and await self._execute(adapter, function, attempt)
            if reply:
                return Reply(reply.text + attempt.advice, reply.failed)
            if call.approval or not (approve and attempt.needs_approval):
                # A duplicate's earlier result is no error: the model can go on from it.
                return Reply(attempt.refusal(), failed=attempt.verdict.result is None)
            # Only True: an async `approve` given to `run` makes a coroutine, which is true as well.
            approved = await adapter.call(approve, call) is True
            return await answer(answered(call, approved, adapter.approver_of(id)), function)

        # Every call is read before any runs, or a bad one would lose the earlier ones' results.
        calls = [(use, self._prepared(use)) for use in calls_to_run(output)]
        return answers([(use, await answer(*prepared)) for use, prepared in calls])

    def _prepared(self, use: ToolCall) -> tuple[Call, Bound]:
        """The call for the rules to judge, and its function, bound to the very same values."""
        text = self._schema_texts.get(use.name)
        call = partial(Call, use.name, use.arguments, schema=text, sends_key=True)
        qualified = self._functions.get(f"{use.namespace}.{use.name}") if use.namespace else None
        if (function := qualified or self._functions.get(use.name)) is None:
            return call(), "there is no such tool"
        try:
            keywords = _read_arguments(use.arguments.strip() or "null") or {}
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return call(), f"its arguments are not a JSON object ({error})"  # shadow mode admits it
        if use.free_text:
            return call(), function.bound(keywords["input"])
        if (schema := self._schemas.get(use.name)) is not None:
            # Nothing validates them here, so it gets every key, and not the schema's defaults.
            typed = schema.convert(keywords, True)
            keywords = {key: typed.get(key, value) for key, value in keywords.items()}
        elif not function.defaults:
            return call(), function.bound(**keywords)
        return call(validated=function.defaults | keywords), function.bound(**keywords)

    async def _execute(self, adapter: AdapterContext, function: Bound, attempt: Attempt) -> Reply:
        if isinstance(function, str):
            attempt.report(FAILED)
            return Reply(f"{attempt.call.tool} was not run: {function}.", failed=True)
        try:
            # Leaving a coroutine would turn the tool's StopIteration into a RuntimeError.
            result = function() if adapter.blocking else await adapter.call(function)
        except Exception as error:
            attempt.raised(error)
            return Reply(self._on_error(attempt.call, error), failed=True)
        if adapter.blocking and inspect.iscoroutine(result):
            result.close()
            attempt.report(FAILED)
            raise TypeError(f"{attempt.call.tool} is async: await arun() in place of run()")
        return reply_of(attempt.returned(result))


def _required(conversation: str) -> str:
    if not conversation:
        raise no_conversation("give its id as the first argument")
    return conversation


def _prompt(messages: Any) -> Prompt:
    if messages is None:
        raise InvalidArgument("the toolset has a userMessage event: give offer() the messages too")
    return prompt_ending(transcript(messages), after_calls=False)


def _read(tools: Any) -> tuple[Any, Any]:
    """The tools to offer, out of any request that holds them, and the same as plain data."""
    if not isinstance(tools, Mapping):
        tools = list(tools)
        return tools, [
            tool.model_dump(exclude_none=True) if hasattr(tool, "model_dump") else tool
            for tool in tools
        ]
    key = enclosed_key(tools)
    return (tools, tools) if key is None else _read(tools[key])


def _schemas(tools: object) -> Iterable[tuple[str, Mapping[str, Any]]]:
    for tool in read_tools(tools).tools:
        if tool.levels and (schema := argument_schema(tool.levels[0])):
            yield tool.levels[-1].get("name", tool.name), schema
