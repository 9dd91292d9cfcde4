"""Finds the part of an expression that failed, or was false, and says why without any value.

The library's errors have no place and may quote values, so none of their text is passed on.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from toollatch.values import terms
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Function, Term

Probe = Callable[[Term], bool]

_TYPE = r"(?:bool|u?int64|double|string|bytes|null_type|list|map|timestamp|duration)"
_CAUSES = {
    '"@nan"': "it gives NaN, which is not a number",
    "Key not found": "there is no such key",
    "Applying SELECT": "it looks into something that is not an object, such as null",
    "Index error": "there is no such item",
    "divide by zero|modulus by zero": "it divides by zero",
    "overflow": "the number or time is out of range",
    "Iteration budget": "its loops run 10,000 times or more",
    '"@optional"': "it has an optional where a value is needed: use orValue()",
    r"optional\.none\(\) dereference": "the optional has no value",
    "Unimplemented type": "it gives something that JSON cannot hold",
    "(?i:conver|out of .*range)": "the value does not convert",
    "<iter_range>": "it loops over something that is neither a list nor an object",
    "No matching overloads": "it does not apply to values of these types",
}


def cause_among(
    report: str, errors: Mapping[str, tuple[object, Exception]]
) -> tuple[object, Exception | None]:
    """Of the errors that the library was given, each under a name, the one that it ended with."""
    name = re.search(r'"(@\w+)"', _without_key(report))
    return errors.get(name[1] if name else "", (None, None))


def _without_key(report: str) -> str:
    return re.sub(r"(?s)(Key not found).*", r"\1", report)  # a key could pose as anything


def failed_part(root: Term, report: str, fails: Probe) -> tuple[Term, str]:
    """For an error of the library's own, whose text is `report`."""
    report = _without_key(report)
    part = _descend(root, lambda term: [arg for arg in _written(term) if arg.args], fails)
    if found := re.search(rf"No matching overloads found : \S+\(({_TYPE}(?:, {_TYPE})*)\)", report):
        types = found[1].replace("64", "").replace("_type", "").split(", ")
        advice = "; write double() around the int" if sorted(types) == ["double", "int"] else ""
        return part, f"it does not apply to {' and '.join(types)}{advice}"
    causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, report))
    return part, next(causes, "it does not apply to these values")


def false_part(root: Term, is_false: Probe) -> Term:
    return _descend(root, _must_be_true, is_false)


def _descend(term: Term, suspects: Callable[[Term], list[Term]], guilty: Probe) -> Term:
    while (part := next(filter(guilty, suspects(term)), None)) is not None:
        term = part
    return term


def _written(term: Term) -> list[Term]:
    """Its nearest parts that the author wrote, without the workings of a macro."""
    if term.op != terms.LOOP:
        return term.args
    # Its step is `result && a`, `result || a`, `result + [a]` or `test ? result + [a] : result`.
    parts, step = term.args[:1], term.args[3]
    if step.op == terms.TERNARY:
        test, step, _ = step.args
        parts.append(test)
    return parts + (step.args[1].args if step.op == "_+_" else step.args[1:])


def _must_be_true(term: Term) -> list[Term]:
    match term.op:
        case "_&&_":
            return term.args
        case terms.TERNARY | terms.BIND:
            return [arg for arg in term.args[1:] if arg.op != terms.LITERAL]
        case terms.LOOP if term.args[3].op == "_&&_":  # `all`
            return term.args[3].args[1:]
    return []


def _hit() -> None:
    raise ExpressionError("a probe has seen what it watches for")


HIT = Term("@hit", function=Function(_hit))  # a run notes its error, as it does each of ours


def watching(root: Term, watched: Term, for_false: bool) -> Term:
    """A tree with the same value, which runs HIT where `watched` is false, or an error."""
    if root is not watched:
        return replace(root, args=[watching(arg, watched, for_false) for arg in root.args])
    no = Term(terms.LITERAL, value=False, type="bool")
    if for_false:
        return Term("_||_", [watched, Term("_&&_", [HIT, no])])
    empty = Term("_==_", [Term(terms.LIST, [watched], ()), Term(terms.LIST, value=())])
    branches = [Term("@not_strictly_false", [empty]), HIT, watched]
    return Term(terms.TERNARY, branches, type=watched.type, optionals=watched.optionals)
