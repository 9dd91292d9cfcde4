"""Whether some conditions can all be true. In doubt, they can.

A value that is compared with literals matters only by where it lies among them, so trying it on
and beside each one tries them all. Any other test is free to come out either way.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any

from toollatch.values import terms
from toollatch.values.loading import load_library
from toollatch.values.meaning import meaning_of_term
from toollatch.values.terms import Term

_MOST_TRIES = 2_000
_LOGICAL: dict[str, Any] = {"_&&_": all, "_||_": any, "!_": lambda truths: not any(truths)}
_COMPARE = {"_==_": "eq", "_!=_": "ne", "_<_": "lt", "_<=_": "le", "_>_": "gt", "_>=_": "ge"}


def can_hold(*sources: str) -> bool:
    """The sources are about one call, and have their definitions written out."""
    choices: dict[object, set[Any]] = defaultdict(set)
    test = _test(Term("_&&_", list(map(load_library().parse_only, sources))), choices)
    tries = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    return prod(map(len, choices.values())) > _MOST_TRIES or any(map(test, tries))


def _test(term: Term, choices: dict[object, set[Any]]) -> Callable[[dict[object, Any]], object]:
    """It adds the values that are worth trying to `choices`, and takes one choice of each."""
    if term.op == terms.IN and term.args[1].constant():
        term = Term("_||_", [Term("_==_", [term.args[0], item]) for item in term.args[1].args])
    if term.op in _LOGICAL:
        parts = [_test(part, choices) for part in term.args]
        return lambda chosen: _LOGICAL[term.op](part(chosen) for part in parts)
    if term.op in _COMPARE and sum(map(_is_exact, term.args)) == 1:
        operand, literal = sorted(term.args, key=_is_exact)
        key = meaning_of_term(operand), literal.type == "string"
        choices[key] |= {(literal.value, side) for side in (-1, 0, 1)}
        compare, at = getattr(operator, _COMPARE[term.op]), (literal.value, 0)
        way = 1 if operand is term.args[0] else -1
        return lambda chosen: compare(*(chosen[key], at)[::way])
    meaning = meaning_of_term(term)
    choices[meaning] = {term.value} if term.op == terms.LITERAL else {True, False}
    return operator.itemgetter(meaning)


def _is_exact(term: Term) -> bool:
    """A number, or a text that is no spelling of a number, a time or a boolean."""
    if term.op == terms.LITERAL and type(term.value) is str:
        return not re.search(r"(?i)\d|^\s*(true|false|yes|no|on|off|[tfyn])\s*$", term.value)
    return term.op == terms.LITERAL and type(term.value) in (int, float)
