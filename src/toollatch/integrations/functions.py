"""The functions of a loop of your own, and how a model's call becomes a call of one."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from toollatch.core._core import Call
from toollatch.formats import argument_schema
from toollatch.formats.events import ToolCall
from toollatch.formats.tools import read_tools
from toollatch.integrations.arguments import defaults_of, parsed, schema_text
from toollatch.values._values import Schema

_read_arguments = msgspec.json.Decoder(dict[str, Any] | None).decode


class NotStarted(Exception):
    """The call does not fit its function."""


class _Function:
    def __init__(self, run: Callable[..., Any]) -> None:
        self.run = run
        self.signature = inspect.signature(run)
        self.defaults = defaults_of(run)


class Functions:
    def __init__(self, functions: Mapping[str, Callable[..., Any]], tools: object) -> None:
        self._functions = {name: _Function(function) for name, function in functions.items()}
        schemas = dict(_schemas(tools))
        self._schemas = {name: Schema(schema) for name, schema in schemas.items()}
        self._schema_texts = {name: schema_text(schema) for name, schema in schemas.items()}

    def judged(self, call: ToolCall) -> Call:
        schema = self._schema_texts.get(call.name)
        return Call(call.name, call.arguments, validated=self._validated(call), schema=schema)

    def bound(self, call: ToolCall) -> "partial[Any]":
        if (function := self._function(call)) is None:
            raise NotStarted("there is no such tool")
        try:
            keywords = _read_arguments(call.arguments.strip() or "null") or {}
        except msgspec.DecodeError as error:  # shadow mode admits any text
            raise NotStarted(f"its arguments are not a JSON object ({error})") from None
        keywords = self._typed(call, keywords)
        positional = [keywords.pop("input")] if call.free_text else []
        try:
            function.signature.bind(*positional, **keywords)
        except TypeError as error:
            raise NotStarted(str(error)) from None
        return partial(function.run, *positional, **keywords)

    def _validated(self, call: ToolCall) -> dict[str, Any] | None:
        """What the function will get, with its own defaults."""
        function = self._function(call)
        if function is None or call.free_text:
            return None
        if not (call.name in self._schemas or function.defaults):
            return None
        return function.defaults | self._typed(call, dict(parsed(call.arguments)))

    def _typed(self, call: ToolCall, written: dict[str, Any]) -> dict[str, Any]:
        """In their schema's types, so that the function gets what the rules have judged.

        Nothing validates them here, so it gets every key, and not the schema's defaults.
        """
        if call.free_text or (schema := self._schemas.get(call.name)) is None:
            return written
        typed = schema.convert(written, True)
        return {key: typed.get(key, value) for key, value in written.items()}

    def _function(self, call: ToolCall) -> _Function | None:
        qualified = self._functions.get(f"{call.namespace}.{call.name}") if call.namespace else None
        return qualified or self._functions.get(call.name)


def _schemas(tools: object) -> Iterable[tuple[str, Mapping[str, Any]]]:
    for tool in read_tools(tools).tools:
        if tool.levels and (schema := argument_schema(tool.levels[0])):
            yield tool.levels[-1].get("name", tool.name), schema
