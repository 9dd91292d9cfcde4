"""Finds what an expression reads, and rewrites it so that the library is given only that.

The library converts a variable whole, and fails on all of it for one bad value. So each path, such
as `args.order.id`, becomes a variable of its own, which is left unbound if it cannot be read. Then
CEL's own rules decide whether that matters: `false && args.bad > 1` is false.
"""

from dataclasses import replace
from typing import NamedTuple

from toollatch.values import terms
from toollatch.values.errors import ExpressionError
from toollatch.values.projection import Input, Parts
from toollatch.values.terms import Path, Term

MAX_INPUTS = 256

_VARIABLES = {"args", "context", "tool", "now", "result", "item"}

# Functions whose result is, or is made of, their arguments: how many list levels they take off.
_PASS_ON = dict.fromkeys(["dyn", "optional.of", "value", "or", "orValue"], 0)
_PASS_ON |= {"first": 1, "last": 1}
_MAY_GIVE_NAN = terms.ARITHMETIC | {"double", "math.sqrt"}


def variable_name(index: int) -> str:
    return f"@{index}"


class _Origin(NamedTuple):
    """A part of an input that a term's value may be."""

    parts: Parts
    compared: Parts | None  # its place in the tree of literals, if it is an argument
    path: Path
    lists: int = 0  # how many levels of list the expression has put around it

    def step(self, key: str | int) -> "_Origin":
        """`key` is a field or an index."""
        return _Origin(
            self.parts.field(key), self.compared and self.compared.field(key), (*self.path, key)
        )

    def item(self) -> "_Origin":
        if self.lists:
            return self._replace(lists=self.lists - 1)
        return _Origin(
            self.parts.item(), self.compared and self.compared.item(), (*self.path, None)
        )

    def value(self) -> "_Origin":
        return _Origin(
            self.parts.value(), self.compared and self.compared.value(), (*self.path, None)
        )


_Origins = list[_Origin]
_Scope = dict[str, _Origins]


class Rewriting:
    """Holds the rewritten `term`, its `inputs`, and each term that reads a place in `args`."""

    def __init__(self, checked: Term) -> None:
        self._compared = Parts()
        self._steps = 0
        self.arguments: list[tuple[Path, Term]] = []
        self.term, origins = self._visit(checked, {})
        _use(origins)
        self._compared.finish()
        self.inputs = self._number_inputs()

    def _number_inputs(self) -> list[Input]:
        inputs: dict[object, Input] = {}
        for term in self.term.walk():
            if term.op in (terms.INPUT, terms.FETCH):
                one: Input = term.value
                term.value = inputs.setdefault(
                    (one.root, one.path, one.test, one.parts.finish()), one
                )
        if len(inputs) > MAX_INPUTS:
            raise ExpressionError(f"it reads more than {MAX_INPUTS} different values")
        for index, one in enumerate(inputs.values()):
            one.index, one.variable = index, "now" if one.root == "now" else variable_name(index)
        return list(inputs.values())

    def _visit(self, term: Term, scope: _Scope) -> tuple[Term, _Origins]:
        if term.op == terms.LITERAL and isinstance(term.value, str) and "\0" in term.value:
            raise ExpressionError("text cannot hold a NUL character", term.offsets[0] + 1)
        rewritten, origins = self._path(term, scope) or self._compound(term, scope)
        origins = list(dict.fromkeys(origins))
        self._steps += len(origins)
        if self._steps > 20_000:
            raise ExpressionError("it is too intricate: split it up")
        places = [origin.path for origin in origins if origin.compared and not origin.lists]
        self.arguments += [(path, rewritten) for path in places if term.op != terms.NAME]
        if len(origins) == len(places) == 1 and term.op not in ("_+_", terms.TERNARY):
            rewritten.argument = places[0]
        if term.op in _MAY_GIVE_NAN and term.type in ("double", "dyn"):
            # Every comparison with NaN is false, which would let `amount > 500` pass for small.
            # NaN carries through arithmetic, so one check of the outcome is enough.
            rewritten.args = [a.args[0] if a.op == terms.NOT_NAN else a for a in rewritten.args]
            rewritten = replace(rewritten, op=terms.NOT_NAN, args=[rewritten])
        return rewritten, origins

    def _path(self, term: Term, scope: _Scope) -> tuple[Term, _Origins] | None:
        """Rewrites a variable followed by fixed fields and indexes."""
        keys: list[str | int] = []
        root = term
        while (key := _fixed_key(root)) is not None and (
            root.op in (terms.SELECT, terms.INDEX) or (root is term and root.op == terms.HAS)
        ):
            keys.insert(0, key)
            root = root.args[0]
        if root.op != terms.NAME or root.value in scope or root.value.lstrip(".") not in _VARIABLES:
            return None
        if any(isinstance(key, str) and "\0" in key for key in keys):
            return None
        name, path = root.value.lstrip("."), tuple(keys)
        compared = self._compared if name == "args" else None
        one = Input(name, path, term.op == terms.HAS, compared)
        for key in path:
            compared = compared and compared.field(key)
        rewritten = replace(term, op=terms.INPUT, args=[], value=one)
        if one.test and compared:
            self.arguments.append((path, rewritten))
        return rewritten, [] if one.test else [_Origin(one.parts, compared, path)]

    def _compound(self, term: Term, scope: _Scope) -> tuple[Term, _Origins]:
        if term.op == terms.NAME:
            return replace(term), scope.get(term.value, [])
        if term.op in (terms.BIND, terms.LOOP):
            return self._scoped(term, scope)
        visited = [self._visit(arg, scope) for arg in term.args]
        term = replace(term, args=[arg for arg, _ in visited])
        origins = _flow(term, [origins for _, origins in visited])
        if term.op.startswith("kept."):
            one = Input(term.op, (), False, None)
            return replace(term, op=terms.FETCH, value=one), [_Origin(one.parts, None, ())]
        if term.op == "split":  # only the pieces themselves tell what looping over them costs
            one = Input("split", (), False, None)
            one.parts.whole = True
            return replace(term, op=terms.FETCH, args=[term], value=one), []
        return term, origins

    def _scoped(self, term: Term, scope: _Scope) -> tuple[Term, _Origins]:
        first, origins = self._visit(term.args[0], scope)
        if term.op == terms.BIND:
            body, origins = self._visit(term.args[1], {**scope, term.value: origins})
            return replace(term, args=[first, body]), origins
        item, accumulator = term.value
        inner = {**scope, item: _items(origins), accumulator: []}
        start, condition = (self._visit(arg, inner)[0] for arg in term.args[1:3])
        step, gathered = self._visit(term.args[3], inner)
        result, origins = self._visit(term.args[4], {**scope, accumulator: gathered})
        return replace(term, args=[first, start, condition, step, result]), origins


def _fixed_key(term: Term) -> str | int | None:
    if term.op in (terms.SELECT, terms.HAS):
        return str(term.value)
    if term.op in (terms.INDEX, "_[?_]", "_?._") and term.args[1].op == terms.LITERAL:
        key = term.args[1]
        if key.type == "string" or (key.type == "int" and key.value >= 0):
            return key.value  # type: ignore[no-any-return]
    return None


def _flow(term: Term, args: list[_Origins]) -> _Origins:
    """Notes what a term reads of its arguments, and gives what its value may be."""
    op = term.op
    if (key := _fixed_key(term)) is not None:
        origins = [origin.item() if origin.lists else origin.step(key) for origin in args[0]]
        return [] if op == terms.HAS else origins
    if op in (terms.INDEX, "_[?_]"):
        _use(args[1])
        return _items(args[0]) + [origin.value() for origin in args[0] if not origin.lists]
    if op == terms.LIST:
        return [origin._replace(lists=origin.lists + 1) for arg in args for origin in arg]
    if op == terms.TERNARY:
        _use(args[0])
        return args[1] + args[2]
    if op == "_+_":  # of scalars, or of lists, whose items then move to other indexes
        origins = args[0] + args[1]
        return origins + [item._replace(lists=item.lists + 1) for item in _items(origins)]
    if op in _PASS_ON:
        origins = [origin for arg in args for origin in arg]
        if op == "orValue" and term.args[1].op == terms.LITERAL and term.args[1].value is None:
            _compare(origins, term.args[1])
        return _items(origins) if _PASS_ON[op] else origins
    if op == "size":
        _items(args[0])
    if op in ("size", "hasValue"):
        return []
    if op == "@in":
        items = _items(args[1])
        _use(args[0] + items)
        _compare(items, term.args[0])
        within = term.args[1]
        for literal in {terms.LIST: within.args, terms.MAP: within.args[::2]}.get(within.op, ()):
            _compare(args[0], literal)
        return []
    if op in terms.COMPARISONS:
        _compare(args[0], term.args[1])
        _compare(args[1], term.args[0])
    for arg in args:
        _use(arg)
    return []


def _items(origins: _Origins) -> _Origins:
    return [origin.item() for origin in origins]


def _use(origins: _Origins) -> None:
    for origin in origins:
        origin.parts.whole = True


def _compare(origins: _Origins, other: Term) -> None:
    """Notes the literals in `other` at the places in `args` that they are compared with."""
    origins = [origin for origin in origins if origin.compared]
    if other.op == terms.LITERAL and other.type != "bytes":
        for origin in origins:
            if origin.compared and not origin.lists:
                origin.compared.literals.append(other.value)
    elif other.op == terms.LIST:
        for item in other.args:
            _compare(_items(origins), item)
    elif other.op == terms.MAP:
        for key, value in zip(other.args[::2], other.args[1::2], strict=True):
            if key.op == terms.LITERAL and key.type == "string":
                _compare([origin.step(key.value) for origin in origins if not origin.lists], value)
    elif other.op in (terms.TERNARY, "optional.of"):
        for branch in other.args[-2:]:
            _compare(origins, branch)
