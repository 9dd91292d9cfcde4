"""What can be said of an expression once its tool's schema is known."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from toollatch.values import terms
from toollatch.values._values import Comparison, Expression, Schema
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Path, Term, keys_of

Finding = tuple[int, str]  # a column, and what is wrong there
Unlisted = tuple[int, str, str]  # a column, the path that is read there, and a Place's `within`

_CEL_TYPES = {
    "integer": "int",
    "number": "double",
    "boolean": "bool",
    "array": "list",
    "object": "map",
}
_COMPUTED = terms.ARITHMETIC | {terms.NOT_NAN}
_NUMBERS = {"int", "uint", "double"}
# A value of each type that text can be read as.
_SAMPLES = {**dict.fromkeys(_NUMBERS, -0.5), "bool": True, "timestamp": datetime.now(UTC)}


def problems(expression: Expression, schema: Schema | None) -> list[Unlisted]:
    """Each argument, or key within one, that is read although the schema does not list it."""
    found: dict[Path, Unlisted] = {}
    for path, term in expression.rewriting.arguments if schema else ():
        for length in range(1, len(path) + 1):
            start = keys_of(path[:length])
            if schema and start[-1] is not None and not schema.lists(*start):
                name = ".".join(key or "*" for key in start)
                if start not in found:
                    column, _, within = expression.source.locate(term)
                    found[start] = column, name, within
                break
    return sorted(found.values())


def warnings(expression: Expression, schema: Schema | None) -> list[Finding]:
    found = []
    for term in expression.rewriting.term.walk():
        for warning in _warnings(term, schema):
            place = expression.source.locate(term)
            found.append((place.column, f"{place} {warning}"))
    return sorted(found)


def _warnings(term: Term, schema: Schema | None) -> Iterator[str]:
    if term.op in terms.COMPARISONS:
        yield from _of_comparison(term.op, term.args[0], term.args[1], schema)
    elif term.op == terms.IN:
        yield from islice(_of_membership(term.args[0], term.args[1], schema), 1)
    elif term.op in terms.ARITHMETIC:
        yield from _of_arithmetic(term, [_type_of(arg, schema) for arg in term.args])


def _of_membership(item: Term, within: Term, schema: Schema | None) -> Iterator[str]:
    members = within.args if within.op == terms.LIST else [Term(terms.NAME)]  # one of any type
    for member in members:
        yield from _of_comparison("_==_", item, member, schema)
    numbers = [member for member in members if member.type in _NUMBERS]
    for text in (member for member in members if member.type == "string"):
        if numbers and any(_of_comparison("_==_", numbers[0], text, schema)):
            yield "is never false, only true or an error, since its list mixes numbers with words"


def _of_comparison(op: str, left: Term, right: Term, schema: Schema | None) -> Iterator[str]:
    types = [_type_of(side, schema) for side in (left, right)]
    kinds = {"int" if one in _NUMBERS else one for one in types}
    if "optional" in kinds and len(kinds) == 2:
        yield "compares an optional with a value, which is an error: use orValue() or hasValue()"
    elif len(kinds - {"dyn", "null"}) == 2 and not ("string" in kinds and kinds & _SAMPLES.keys()):
        yield f"compares {types[0]} with {types[1]}"
    for side, other in (left, types[1]), (right, types[0]):
        if side.op == terms.LITERAL and side.type == "string":
            try:  # against a value of the other side's type, or else against itself
                Comparison(op)(side.value, _SAMPLES.get(other, side.value))
            except ExpressionError as error:
                yield f"gives an error: {error}"
                return


def _of_arithmetic(term: Term, types: list[str]) -> Iterator[str]:
    if set(types) == {"int", "double"}:
        yield "mixes an int with a double, which is an error: write double() around the int"
    elif "dyn" in types and set(types) <= _NUMBERS | {"dyn"} and term.op != "_%_":
        unknown = [arg for arg, one in zip(term.args, types, strict=True) if one == "dyn"]
        if all(arg.op not in _COMPUTED for arg in unknown):  # else it is said of that part
            yield (
                "is an error if one number is whole and the other is not: "
                "write double() around each, or add with sum([a, b])"
            )


def _type_of(term: Term, schema: Schema | None) -> str:
    if term.type != "dyn":
        return term.type
    if term.op in _COMPUTED:
        types = {_type_of(arg, schema) for arg in term.args}
        return types.pop() if len(types) == 1 and "timestamp" not in types else "dyn"
    if schema and term.argument:
        declared = schema.types(*keys_of(term.argument)) - {"null"}
        if len(declared) == 1:
            return next(_CEL_TYPES.get(name, name) for name in declared)
    return "dyn"
