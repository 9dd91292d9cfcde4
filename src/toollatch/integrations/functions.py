"""The functions of a loop of your own, and how a model's call becomes a call of one."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import msgspec

from toollatch.core._core import Call
from toollatch.formats import argument_schema
from toollatch.formats.events import ToolCall
from toollatch.formats.tools import read_tools
from toollatch.integrations.arguments import defaults_of, schema_text
from toollatch.values._values import Schema

Bound: TypeAlias = Callable[[], Any] | str  # a function with its arguments, or why they do not fit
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


class Functions:
    def __init__(self, functions: Mapping[str, Callable[..., Any]], tools: object) -> None:
        self._functions = {name: _Function(function) for name, function in functions.items()}
        schemas = dict(_schemas(tools))
        self._schemas = {name: Schema(schema) for name, schema in schemas.items()}
        self._schema_texts = {name: schema_text(schema) for name, schema in schemas.items()}

    def prepared(self, use: ToolCall) -> tuple[Call, Bound]:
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


def _schemas(tools: object) -> Iterable[tuple[str, Mapping[str, Any]]]:
    for tool in read_tools(tools).tools:
        if tool.levels and (schema := argument_schema(tool.levels[0])):
            yield tool.levels[-1].get("name", tool.name), schema
