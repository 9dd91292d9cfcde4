"""A loop of your own on OpenAI's or Anthropic's tool format. It needs neither's library."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, Unpack

import msgspec

from toollatch.core.call import Call
from toollatch.integrations.adapter import (
    AdapterContext,
    AnyLatch,
    Options,
    no_conversation,
    resolved,
)
from toollatch.integrations.attempt import Attempt
from toollatch.integrations.formats import Message, Reply, answers, tool_uses
from toollatch.integrations.refusals import declined

_log = logging.getLogger("toollatch")
_read_arguments = msgspec.json.Decoder(dict[str, Any] | None).decode


def _name_the_error(call: Call, error: Exception) -> str:
    """Leaves out the exception's text, which may hold arguments or secrets."""
    _log.warning("tool %r raised %s", call.tool, type(error).__name__)
    return f"{call.tool} raised {type(error).__name__}."


class Toolbox:
    """Offers a model the tools that it may see, and runs the calls that the rules allow.

    `tools` are the definitions that the provider takes, and `functions` has what runs each.
    `on_error` makes the model's text from a tool's exception, or raises to end the turn.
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
        self._tools = list(tools)
        self._functions = {name: (f, inspect.signature(f)) for name, f in functions.items()}
        self._on_error = on_error

    def offer(self, conversation: str) -> dict[str, Any]:
        """Keywords for the model request: `tools`, or none, as providers reject an empty list."""
        chat = self._adapter.chat(_required(conversation))
        shown = chat.filter(self._tools) if self._adapter.hide else self._tools
        return {"tools": shown} if shown else {}

    async def aoffer(self, conversation: str) -> dict[str, Any]:
        chat = self._adapter.async_chat(_required(conversation))
        shown = await chat.filter(self._tools) if self._adapter.hide else self._tools
        return {"tools": shown} if shown else {}

    def run(
        self,
        conversation: str,
        output: Iterable[Any] | None,
        *,
        approve: Callable[[Call], bool] | None = None,
    ) -> list[Message]:
        """Runs the calls in a model's output, in order, and gives the messages that answer them.

        `output` is `message.tool_calls` (Chat Completions), `response.output` (Responses) or
        `message.content` (Anthropic). `approve` asks a person about a call that needs it.
        """
        chat = self._adapter.chat(_required(conversation))

        def answer(call: Call, approved: bool = False) -> Reply:
            with self._adapter.attempt(chat, Call(call.tool, call.arguments, approved)) as attempt:
                if attempt.admitted:
                    try:
                        result = self._bound(call)()
                    except Exception as error:
                        return self._failure(call, error, attempt)
                    if inspect.iscoroutine(result):
                        result.close()
                        attempt.had_no_effect()
                        raise TypeError(f"{call.tool} is async: await arun() in place of run()")
                    return Reply.of(attempt.returned(result))
            if not (approve and attempt.needs_approval):
                return Reply(attempt.refusal(), failed=True)
            # Only True: an async `approve` would give a coroutine, which is true as well.
            return answer(call, True) if approve(call) is True else _declined(call)

        return answers([(use, answer(use.call)) for use in tool_uses(output)])

    async def arun(
        self,
        conversation: str,
        output: Iterable[Any] | None,
        *,
        approve: Callable[[Call], bool | Awaitable[bool]] | None = None,
    ) -> list[Message]:
        """`run`, awaited. A function that is not async runs in a thread."""
        chat = self._adapter.async_chat(_required(conversation))

        async def answer(call: Call, approved: bool = False) -> Reply:
            attempt = self._adapter.attempt(chat, Call(call.tool, call.arguments, approved))
            async with attempt:
                if attempt.admitted:
                    try:
                        result = await _without_blocking(self._bound(call))
                    except Exception as error:
                        return self._failure(call, error, attempt)
                    return Reply.of(attempt.returned(result))
            if not (approve and attempt.needs_approval):
                return Reply(attempt.refusal(), failed=True)
            given = await _without_blocking(partial(approve, call))
            return await answer(call, True) if given is True else _declined(call)

        return answers([(use, await answer(use.call)) for use in tool_uses(output)])

    def _bound(self, call: Call) -> "partial[Any]":
        if call.tool not in self._functions:
            raise _NotStarted("there is no such tool")
        try:
            arguments = _read_arguments(call.arguments.strip() or "null") or {}
        except msgspec.DecodeError as error:  # shadow mode admits any text
            raise _NotStarted(f"its arguments are not a JSON object ({error})") from None
        function, signature = self._functions[call.tool]
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise _NotStarted(str(error)) from None
        return partial(function, **arguments)

    def _failure(self, call: Call, error: Exception, attempt: Attempt) -> Reply:
        if isinstance(error, _NotStarted):
            attempt.had_no_effect()
            return Reply(f"{call.tool} was not run: {error}.", failed=True)
        attempt.raised(error)
        return Reply(self._on_error(call, error), failed=True)


class _NotStarted(Exception):
    """The call does not fit its function."""


def _required(conversation: str) -> str:
    if not conversation:
        raise no_conversation("give its id as the first argument")
    return conversation


def _declined(call: Call) -> Reply:
    return Reply(declined(call.tool), failed=True)


async def _without_blocking(function: "partial[Any]") -> Any:
    if inspect.iscoroutinefunction(function):
        return await function()
    return await resolved(await asyncio.to_thread(function))
