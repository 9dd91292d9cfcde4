"""Says why an expression failed in the CEL library, and where, without any value.

The library's errors have no place and may quote values, so none of their text is passed on.
"""

import re
from collections.abc import Mapping, Sequence

from toollatch.values import terms
from toollatch.values.terms import Term

_TYPE = r"(?:bool|u?int64|double|string|bytes|null_type|list|map|timestamp|duration)"
_OVERLOAD = re.compile(rf"No matching overloads found : (\S+)\(({_TYPE}(?:, {_TYPE})*)\)")
_LOOK_UPS = (terms.SELECT, terms.INDEX)
_CONVERSIONS = ("int", "uint", "double", "bool", "timestamp", "duration")
# A sign in the library's report, what it means, and the operations that can fail so.
_CAUSES: tuple[tuple[str, str, Sequence[str]], ...] = (
    ('"@nan"', "it gives NaN, which is not a number", [terms.NOT_NAN]),
    ("Key not found", "there is no such key", _LOOK_UPS),
    ("Applying SELECT", "it looks into something that is not an object, such as null", _LOOK_UPS),
    ("Index error", "there is no such item", [terms.INDEX]),
    ("divide by zero|modulus by zero", "it divides by zero", ["_/_", "_%_"]),
    ("overflow", "the number or time is out of range", []),
    ("Iteration budget", "its loops run 10,000 times or more", []),
    ('"@optional"', "it has an optional where a value is needed: use orValue()", []),
    (r"optional\.none\(\) dereference", "the optional has no value", ["value"]),
    ("Unimplemented type", "it gives something that JSON cannot hold", []),
    ("(?i:conver|out of .*range)", "the value does not convert", _CONVERSIONS),
    ("<iter_range>", "it loops over something that is neither a list nor an object", [terms.LOOP]),
    ("No matching overloads", "it does not apply to values of these types", []),
    ("", "it does not apply to these values", []),
)


def cause_among(
    report: str, errors: Mapping[str, tuple[object, Exception]]
) -> tuple[object, Exception | None]:
    """Of the errors that the library was given, each under a name, the one that it ended with."""
    name = re.search(r'"(@\w+)"', _without_key(report))
    return errors.get(name[1] if name else "", (None, None))


def _without_key(report: str) -> str:
    return re.sub(r"(?s)(Key not found).*", r"\1", report)  # a key could pose as anything


def failed_part(root: Term, report: str) -> tuple[Term, str]:
    """For an error of the library's own: the one part that can fail so, or else the whole."""
    report = _without_key(report)
    why, operations = next((why, ops) for sign, why, ops in _CAUSES if re.search(sign, report))
    if found := _OVERLOAD.search(report):
        types = found[2].replace("64", "").replace("_type", "").split(", ")
        advice = "; write double() around the int" if sorted(types) == ["double", "int"] else ""
        why, operations = f"it does not apply to {' and '.join(types)}{advice}", [found[1]]
    suspects = [term for term in root.walk() if term.op in operations]
    return suspects[0] if len(suspects) == 1 else root, why
