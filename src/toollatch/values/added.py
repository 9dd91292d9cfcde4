"""The functions that toollatch adds to CEL. They are loaded with the library.

To add one, write it in Python and give it a line in `ADDED`. It gets plain values, and raises
`ExpressionError` with a text that holds none of them.
"""

import json
from collections.abc import Callable
from decimal import Context, Decimal
from math import isfinite
from typing import Any, Final

from toollatch.values import _values, addresses, dates, patterns, terms
from toollatch.values._values import exact_number
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Function, Term

_EXACT = Context(prec=4000)  # enough for any sum of doubles and decimal texts


def _sum(numbers: object) -> int | float:
    total = Decimal(0)
    for number in numbers if isinstance(numbers, list) else [None]:
        if type(number) is str:
            number = exact_number(number)
        elif type(number) is float and isfinite(number):
            number = Decimal(repr(number))
        if type(number) is not int and not isinstance(number, Decimal):
            raise ExpressionError("`sum` takes a list of numbers")
        total = _EXACT.add(total, number)
    if total != total.to_integral_value():
        return float(total)
    if not -(2**63) <= total < 2**63:
        raise ExpressionError("the number is out of range")
    return int(total)


def _json(text: str) -> object:
    try:
        _values.decode_json(text)  # which refuses what it refuses in a call's arguments
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise ExpressionError("it is not valid JSON") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ExpressionError("its JSON has a key twice, and the tool may take either value")
    return members


def _of_text(run: Callable[..., Any], price: int, gives: str, *takes: str, **more: Any) -> Function:
    def checked(*operands: object) -> object:
        if any(type(operand) is not str for operand in operands):
            raise ExpressionError("it takes text")
        return run(*operands)

    measured = gives in ("dyn", "list", "string")
    return Function(checked, price, takes=takes, gives=gives, measured=measured, **more)


ADDED: Final = {
    "sum": Function(_sum, 100, takes=("list",)),
    "json": _of_text(_json, 100, "dyn", "string", marks=("{[,", 700)),
    "capture": Function(str, cel="regex.extract(a, b).orValue(null)", takes=("string string",)),
    "date": _of_text(dates.date, 1000, "timestamp", "string", "string string"),
    "addMonths": Function(dates.add_months, 50, takes=("dyn dyn",), gives="timestamp"),
    "emails": _of_text(addresses.emails, 100, "list", "string", marks=("@", 5000)),
    "links": _of_text(addresses.links, 500, "list", "string", marks=(".:/\\(=", 3000)),
    "host": _of_text(addresses.host, 1000, "string", "string"),
    "inFolder": _of_text(addresses.in_folder, 100, "bool", "string string"),
}


def attach(root: Term) -> None:
    """Gives each call of an added function its `Function`."""
    for term in root.walk():
        term.function = ADDED.get(term.op)
        if term.op in ("matches", "capture", "date") and len(term.args) == 2:
            _prepare_pattern(term.op, term.args[1])


def _prepare_pattern(function: str, pattern: Term) -> None:
    try:
        if pattern.op != terms.LITERAL:  # ten characters of one can take 0.2 s to compile
            raise ExpressionError(f"the pattern of `{function}` must be a literal")
        if function == "date":
            dates.check_format(pattern.value)
        elif function == "capture":
            pattern.value = patterns.with_one_group(pattern.value)
            if pattern.value is None:
                raise ExpressionError("the pattern has no group: put ( ) around the part to give")
    except ExpressionError as error:
        error.column = pattern.offsets[0] + 1
        raise
