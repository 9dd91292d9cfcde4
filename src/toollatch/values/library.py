"""The CEL library: it parses and checks an author's source, and runs the rewritten tree."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]
from google.protobuf.message import DecodeError

from toollatch.values import _values, added, lowering, wire
from toollatch.values.errors import ExpressionError
from toollatch.values.reads import INPUT_NAMES
from toollatch.values.terms import LITERAL, Term
from toollatch.values.vocabulary import Signature

_EXTENSIONS = ("bindings", "lists", "math", "optional", "strings")
_Type = cel.Type
_OBJECT = _Type.Map(_Type.STRING, _Type.DYN)
_VARIABLES = {
    "args": _OBJECT,
    "context": _OBJECT,
    "tool": _Type.STRING,
    "now": _Type.TIMESTAMP,
    "result": _Type.DYN,
    "item": _Type.DYN,
}
_ONLY_IN = {
    "result": "`keep`, `trust`, `failsWhen` and `actual`",
    "item": "the `key` and `value` beside an `each`",
}
_NOT_DECLARED = {
    "kept": "no tool keeps `{}`",
    "keys": "no tool keeps `{}` with a key",
    "trusted": "no tool has `trust` for `{}`",
    "attempted": "there is no tool or enforced group `{}`",
    "used": "this entry has no limit `{}` of conversation scope, nor has just one enforced other",
}
_TOO_DEEP = "it is nested too deeply"


def parse(
    source: str, named: Mapping[str, Signature], variables: frozenset[str], *, check: bool = True
) -> Term:
    checker = _checker(frozenset(named.items()), variables)
    try:
        root = wire.decode(checker.compile(source, disable_check=not check).serialize())
    except RuntimeError as error:
        raise _problem(source, str(error), named) from None
    except DecodeError:
        raise ExpressionError(_TOO_DEEP) from None
    if check:
        added.attach(root)
    return root


def program(term: Term) -> tuple[Any, list[lowering.Callback]]:
    """Gives the function that runs a rewritten tree, and the places at which that calls back."""
    lowered = lowering.Lowering(term, parse_only)
    try:
        run = _runner().deserialize(wire.encode(lowered.term)).eval
    except (RuntimeError, DecodeError):
        raise ExpressionError(_TOO_DEEP) from None
    with suppress(RuntimeError):  # the first run plans the program, which threads must not race for
        run()
    return run, lowered.callbacks


@lru_cache(4096)
def parse_only(source: str) -> Term:
    """Its names need not exist. The tree is shared, so it must not be changed."""
    return parse(source, {}, frozenset(), check=False)


def check_patterns(root: Term) -> None:
    """The library itself finds a bad regular expression only when it runs it."""
    for term in root.walk():
        if term.op in ("matches", "capture"):
            pattern = term.args[1]
            trial = Term("matches", [Term(LITERAL, value="", type="string"), pattern])
            if not isinstance(program(trial)[0]().plain_value(), bool):
                raise ExpressionError(
                    "it is not a valid regular expression", pattern.offsets[0] + 1
                )


def _environment(
    variables: Mapping[str, cel.Type], declared: list[cel.FunctionDecl], *more_extensions: str
) -> cel.Env:
    extensions = [{"name": name} for name in (*_EXTENSIONS, *more_extensions)]
    config = cel.NewEnvConfigFromYaml(json.dumps({"extensions": extensions}))
    return cel.NewEnv(variables=variables, functions=declared, config=config)


def _type(name: str) -> cel.Type:
    return getattr(_Type, name.upper())


def _function(name: str, parameters: list[cel.Type], **impl: Any) -> cel.FunctionDecl:
    gives = _Type.BOOL if name.startswith(("trusted.", "attempted.")) else _Type.DYN
    return cel.FunctionDecl(name, [cel.Overload(name, gives, parameters, **impl)])


@lru_cache(64)
def _checker(named: frozenset[tuple[str, Signature]], variables: frozenset[str]) -> cel.Env:
    declared = [_function(name, [_Type.DYN] * signature.parameters) for name, signature in named]
    for name, function in added.ADDED.items():
        overloads = [
            cel.Overload(f"{name} {takes}", _type(function.gives), list(map(_type, takes.split())))
            for takes in function.takes
        ]
        declared.append(cel.FunctionDecl(name, overloads))
    return _environment({name: _VARIABLES[name] for name in variables}, declared)


@cache
def _runner() -> cel.Env:
    return _environment(
        {"now": _Type.TIMESTAMP} | dict.fromkeys(INPUT_NAMES, _Type.DYN),
        [_function(lowering.CALL_BACK, [_Type.LIST], impl=_values.call_back)],
        "regex",  # for `capture`
    )


def _problem(source: str, report: str, named: Mapping[str, Signature]) -> ExpressionError:
    """The first problem in the library's report, in an author's terms."""
    found = re.search(r"<input>:(\d+):(\d+): (.*)", report)
    if found is None or "recursion" in found[3]:
        return ExpressionError(_TOO_DEEP if "recursion" in report else "it is not valid CEL")
    offset = sum(len(line) + 1 for line in source.split("\n")[: int(found[1]) - 1])
    offset += max(int(found[2]), 1) - 1
    message = found[3].removesuffix(" [INVALID_ARGUMENT]").replace("Syntax error", "syntax error")
    if unknown := re.match(r"undeclared reference to '\.?(\w+)(?:\.(\w+))?", message):
        name = unknown[1]
        if unknown[2]:  # it points at the last dot of a qualified name
            offset = max(0, source.rfind(name, 0, offset))
        message = f"there is no `{name}`"
        if name in _ONLY_IN:
            message = f"`{name}` can be read only in {_ONLY_IN[name]}"
        elif name in _NOT_DECLARED and (used := re.match(r"\w+\s*\.\s*(\w+)", source[offset:])):
            message = _how_to_read(f"{name}.{used[1]}", named)
    elif overload := re.match(r"found no matching overload for '(.*)' applied to '(.*)'", message):
        function = overload[1]
        message = f"`{function.replace('_', '').lstrip('@')}` does not apply to {overload[2]}"
        if overload[2] in ("(double, int)", "(int, double)"):
            message += ": write 2.0 for 2, or double() around the int"
        if function in named:
            message = _how_to_read(function, named)
    return ExpressionError(message, offset + 1)


def _how_to_read(function: str, named: Mapping[str, Signature]) -> str:
    family, _, name = function.partition(".")
    if function not in named:
        return _NOT_DECLARED[family].format(name)
    parameters = ["KEY" if family == "kept" else "VALUE"] * named[function].parameters
    return f"`{name}` is read as `{function}({', '.join(parameters)})`"
