"""The functions and operators of CEL's own that are corrected."""

import re
from typing import Final

from toollatch.values import _values, terms
from toollatch.values._values import Comparison, exact_number
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Function, Term

_NUMBERS = ("int", "double")


def _joinable(text: str, other: object) -> str:
    if type(other) is str and None not in (exact_number(text), exact_number(other)):
        raise ExpressionError(
            "it would join two numbers as text: add them with sum([a, b]), or write string(a) + b"
        )
    return text


def _double_as_text(number: float) -> str:
    """The library writes 1234567.0 as 1.234567e+06, and `format` even rounds it."""
    return str(int(number) if number.is_integer() and abs(number) < 2**63 else number)


def _to_format(pattern: object, values: object) -> object:
    if not isinstance(pattern, str) or not isinstance(values, list):
        return values
    verbs = [verb for verb in re.findall(r"%[.0-9]*(.?)", pattern) if verb != "%"]
    return [
        _double_as_text(value) if type(value) is float and verbs[at : at + 1] == ["s"] else value
        for at, value in enumerate(values)
    ]


_IF_LIST = "type(a) == list ? own : builtin(a)"
# In `per` these stay as the library has them: see `function_for`.
_TIDYING: Final = {
    "sort": Function(lambda items: _values.in_order(items, items), 150, _IF_LIST),
    "distinct": Function(_values.distinct, 150, _IF_LIST),
    "@sortByAssociatedKeys": Function(
        _values.in_order, 150, "type(a) == list ? own : builtin(a, b)"
    ),
    "string": Function(_double_as_text, 0, "builtin(type(a) == double ? own : a)"),
    "format": Function(_to_format, 100, "builtin(a, own)"),
    "_+_": Function(_joinable, 0, "builtin(type(a) == string ? own : a, b)"),
}
_KEY = Comparison(terms.INDEX)
_LOOKUP = Function(_KEY, 0, "builtin(a, type(a) != map || type(b) == string && b in a ? b : own)")
_OPTIONAL_LOOKUP = Function(lambda a, b: _KEY(a[0], b) if a else b, 60, "builtin(a, own)")


def function_for(term: Term, counted: bool) -> Function | None:
    """The function that takes part in a call, unless the library is right for its types.

    A `counted` expression names a limit's count. It need only give one value for one call, and to
    tidy that value would lose the counts that are stored under it.
    """
    types = [arg.type for arg in term.args]
    if term.op in (terms.INDEX, terms.OPTIONAL_INDEX):
        key = terms.fixed_key(term)
        # `{7: 'a'}[?'7']` would give no value, and no error either.
        may_be_missed = term.type == "optional" and exact_number(str(key)) is not None
        if types[0] == "list" or (key is not None and not may_be_missed):
            return None
        return _OPTIONAL_LOOKUP if types[0] == "optional" else _LOOKUP
    if term.op == "string" and types[0] not in ("dyn", "double"):
        return None
    if term.op == "_+_" and types != ["dyn", "dyn"]:
        return None
    return term.function or (None if counted else _TIDYING.get(term.op))


def cel_to_compare(term: Term) -> str:
    """A call back takes ten times as long, so the library compares what it is sure to get right."""
    types = {arg.type for arg in term.args}
    if "type" in types or ("null" in types and "optional" not in types and term.op != terms.IN):
        return "builtin(a, b)"
    if term.op == terms.IN or types & {"list", "map", "optional"}:
        return "own"
    plain = _NUMBERS if term.op in terms.ORDERINGS else ("string", *_NUMBERS, "bool")
    if len(types) == 1 and types <= {*plain, "timestamp", "duration"}:
        return "builtin(a, b)"
    for literal, other in zip(term.args, "ba", strict=True):
        # The library compares an int with a double as two doubles.
        if literal.op == terms.LITERAL and literal.type in _NUMBERS and abs(literal.value) < 2**53:
            return f"type({other}) == int || type({other}) == double ? builtin(a, b) : own"
    is_plain = " || ".join(f"type(a) == {name}" for name in plain)
    return f"type(a) == type(b) && ({is_plain}) ? builtin(a, b) : own"
