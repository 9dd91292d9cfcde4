"""Finds the terms whose value may be an optional, or hold one.

The CEL library can crash the process when it hands such a value to Python, so it never gets to.
"""

from toollatch.values import terms
from toollatch.values.terms import Term

_MAKE_ONE = {"optional.of", "optional.ofNonZeroValue", "optional.none", "first", "last"}
_CHAIN = {"_?._", terms.OPTIONAL_INDEX}  # they make one, unless they are applied to one
_UNWRAP = {"value", "orValue"}
_MAY_HOLD_ONE = {"dyn", "list", "map", "optional"}


def annotate(term: Term, names: dict[str, Term]) -> None:
    """Sets `optionals`, and the type "optional" where the library says only `dyn`, as for `a[?k]`.

    `names` has a term that is like the value of each name.
    """
    if term.op == terms.NAME:
        parts = [names[term.value]] if term.value in names else []
    elif term.op == terms.BIND:
        annotate(term.args[0], names)
        annotate(term.args[1], {**names, term.value: term.args[0]})
        parts = term.args[1:]
    elif term.op == terms.LOOP:
        over, start, condition, step, result = term.args
        item, accumulator = term.value
        annotate(over, names)
        inner = {**names, item: Term("", optionals=over.optionals), accumulator: start}
        for part in start, condition, step:
            annotate(part, inner)
        annotate(result, {**names, accumulator: step})
        parts = [result]
    else:
        for part in (parts := term.args):
            annotate(part, names)
    if _is_optional(term, parts):
        term.type = "optional"
    if term.type in _MAY_HOLD_ONE:
        term.optionals = _depth(term, parts)


def _is_optional(term: Term, parts: list[Term]) -> bool:
    if term.op in (terms.NAME, terms.BIND, terms.SELECT, terms.INDEX, "dyn"):
        return any(part.type == "optional" for part in parts[:1])
    if term.op == terms.TERNARY:
        return all(part.type == "optional" for part in parts[1:])
    return term.op in _CHAIN


def _depth(term: Term, parts: list[Term]) -> int:
    depths = [part.optionals for part in parts]
    if term.op in _UNWRAP:
        depths[0] -= 1
    for place in term.value if term.op in (terms.LIST, terms.MAP) else ():  # as in `[?a]`
        depths[place if term.op == terms.LIST else 2 * place + 1] -= 1
    makes_one = term.op in _MAKE_ONE or (term.op in _CHAIN and parts[0].type != "optional")
    return max([0, *depths]) + makes_one
