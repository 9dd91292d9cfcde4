"""What can be said of an expression once its tool's schema is known."""

from collections.abc import Iterator

from toollatch.values import terms
from toollatch.values.reads import Rewriting
from toollatch.values.schema import Schema
from toollatch.values.terms import Path, Term, locate

Finding = tuple[int, str]  # a column, and what is wrong there

_CEL_TYPES = {
    "integer": "int",
    "number": "double",
    "boolean": "bool",
    "array": "list",
    "object": "map",
}
_COMPUTED = terms.ARITHMETIC | {terms.NOT_NAN}
_NUMBERS = {"int", "uint", "double"}


def argument_columns(source: str, rewriting: Rewriting) -> dict[str, int]:
    columns: dict[str, int] = {}
    for path, term in rewriting.arguments:
        if path and isinstance(path[0], str) and path[0] not in columns:
            columns[path[0]] = locate(source, term)[0]
    return columns


def problems(source: str, rewriting: Rewriting, schema: Schema | None) -> list[Finding]:
    """Each argument, or key within one, that is read although the schema does not list it."""
    found: dict[Path, Finding] = {}
    for path, term in rewriting.arguments if schema else ():
        for length in range(1, len(path) + 1):
            start = keys_of(path[:length])
            if schema and start[-1] is not None and not schema.lists(*start):
                name = ".".join(key or "*" for key in start)
                if start not in found:
                    found[start] = locate(source, term)[0], f"the tool's schema lists no `{name}`"
                break
    return sorted(found.values())


def warnings(source: str, rewriting: Rewriting, schema: Schema | None) -> list[Finding]:
    found = []
    for term in rewriting.term.walk():
        for warning in _warnings(term, schema):
            column, text = locate(source, term)
            found.append((column, f"`{text}` {warning}"))
    return sorted(found)


def _warnings(term: Term, schema: Schema | None) -> Iterator[str]:
    if term.op not in terms.ARITHMETIC | terms.COMPARISONS:
        return
    types = [_type_of(arg, schema) for arg in term.args]
    if term.op in terms.COMPARISONS:
        kinds = {"number" if one in _NUMBERS else one for one in types}
        if len(kinds - {"dyn", "null"}) == 2:
            yield f"compares {types[0]} with {types[1]}"
    elif set(types) == {"int", "double"}:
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


def keys_of(path: Path) -> tuple[str | None, ...]:
    return tuple(key if isinstance(key, str) else None for key in path)
