"""Finds what an expression reads, and rewrites it so that the library is given only that.

The library converts a variable whole, and fails on all of it for one bad value. So each path, such
as `args.order.id`, becomes a variable of its own, which is left unbound if it cannot be read. Then
CEL's own rules decide whether that matters: `false && args.bad > 1` is false.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from toollatch.values import functions, optionals, terms
from toollatch.values._values import Comparison, Input, Parts
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import VARIABLES, Function, Keys, Path, Term
from toollatch.values.vocabulary import Signature

MAX_INPUTS = 256
INPUT_NAMES = [f"@{index}" for index in range(MAX_INPUTS)]  # of the library's variables
_PARSED = "\0"  # starts a path into `json(args...)`, which is the model's too and has no schema

# Functions whose result is, or is made of, their arguments: how many list levels they take off.
_PASS_ON = dict.fromkeys(["dyn", "optional.of", "value", "or", "orValue"], 0)
_PASS_ON |= {"first": 1, "last": 1}
_MAY_GIVE_NAN = terms.ARITHMETIC | {"double", "math.sqrt"}


class _Origin(NamedTuple):
    """A part of an input that a term's value may be."""

    parts: Parts
    is_argument: bool
    path: Path = ()
    lists: int = 0  # how many levels of list the expression has put around it

    def step(self, step: str | int) -> "_Origin":
        key = None if step in (terms.ANY_ITEM, terms.ANY_VALUE) else step
        return _Origin(self.parts.at(step), self.is_argument, (*self.path, key))

    def item(self) -> "_Origin":
        return self._replace(lists=self.lists - 1) if self.lists else self.step(terms.ANY_ITEM)


_Origins = list[_Origin]
_Scope = dict[str, _Origins]


class Rewriting:
    """Holds the rewritten `term`, its `inputs`, and each term that reads a place in `args`."""

    def __init__(self, checked: Term, named: Mapping[str, Signature], counted: bool) -> None:
        self.gives = checked.type
        optionals.annotate(checked, {})
        self._named, self._counted = named, counted
        self._steps = 0
        self.parses_json = any(term.op == "json" for term in checked.walk())
        self.arguments: list[tuple[Path, Term]] = []
        self.term, origins = self._visit(checked, {})
        _use(origins)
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
            one.index, one.variable = index, "now" if one.root == "now" else INPUT_NAMES[index]
        return list(inputs.values())

    def _visit(self, term: Term, scope: _Scope) -> tuple[Term, _Origins]:
        if term.op == terms.LITERAL and isinstance(term.value, str) and "\0" in term.value:
            raise ExpressionError("text cannot hold a NUL character", term.offsets[0] + 1)
        rewritten, origins = self._path(term, scope) or self._compound(term, scope)
        origins = list(dict.fromkeys(origins))
        self._steps += len(origins)
        if self._steps > 20_000:
            raise ExpressionError("it is too intricate: split it up")
        places = [origin.path for origin in origins if origin.is_argument and not origin.lists]
        places = [path for path in places if _PARSED not in path]
        self.arguments += [(path, rewritten) for path in places if term.op != terms.NAME]
        if len(origins) == len(places) == 1 and term.op not in ("_+_", terms.TERNARY):
            rewritten.argument = places[0]
        if term.op in _MAY_GIVE_NAN and term.type in ("double", "dyn"):
            # Every comparison with NaN is false, which would let `amount > 500` pass for small.
            # NaN carries through arithmetic, so one check of the outcome is enough.
            rewritten.args = [a.args[0] if a.op == terms.NOT_NAN else a for a in rewritten.args]
            rewritten = replace(rewritten, op=terms.NOT_NAN, args=[rewritten], function=None)
        return rewritten, origins

    def _path(self, term: Term, scope: _Scope) -> tuple[Term, _Origins] | None:
        """Rewrites a variable followed by fixed fields and indexes."""
        keys: list[str | int] = []
        root = term
        while (key := terms.fixed_key(root)) is not None and (
            root.op in (terms.SELECT, terms.INDEX) or (root is term and root.op == terms.HAS)
        ):
            keys.insert(0, key)
            root = root.args[0]
        if root.op != terms.NAME or root.value in scope or root.value.lstrip(".") not in VARIABLES:
            return None
        if any(isinstance(key, str) and "\0" in key for key in keys):
            return None
        name, path = root.value.lstrip("."), tuple(keys)
        one = Input(name, path, term.op == terms.HAS)
        rewritten = replace(term, op=terms.INPUT, args=[], value=one)
        if one.test and name == "args":
            self.arguments.append((path, rewritten))
        return rewritten, [] if one.test else [_Origin(one.parts, name == "args", path)]

    def _compound(self, term: Term, scope: _Scope) -> tuple[Term, _Origins]:
        if term.op == terms.NAME:
            return replace(term), scope.get(term.value, [])
        if term.op in (terms.BIND, terms.LOOP):
            return self._scoped(term, scope)
        if term.op == terms.LITERAL and term.value is None:  # so that it is taken for no argument
            return replace(term), [_Origin(Parts(), False)]
        visited = [self._visit(arg, scope) for arg in term.args]
        term = replace(term, args=[arg for arg, _ in visited])
        operands = [origins for _, origins in visited]
        origins = _flow(term, operands)
        if term.op in self._named:
            one = Input(self._named[term.op].target)
            return replace(term, op=terms.FETCH, value=one), [_Origin(one.parts, False)]
        if term.op in terms.COMPARISONS or term.op == terms.IN:
            right = _items(operands[1]) if term.op == terms.IN else operands[1]
            comparison = Comparison(term.op, _places(operands[0]), _places(right))
            term.function = Function(comparison, cel=functions.cel_to_compare(term))
        else:
            term.function = functions.function_for(term, self._counted)
        # Of these, only the value itself tells what it costs to loop over it.
        if term.op == "split" or (term.function and term.function.measured):
            one, args = Input(terms.COMPUTED), term.args if term.function else [term]
            is_argument = term.op == "json" and bool(_places(operands[0]))
            origin = _Origin(one.parts, is_argument, (_PARSED,))
            return replace(term, op=terms.FETCH, args=args, value=one), [origin]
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


def _flow(term: Term, args: list[_Origins]) -> _Origins:
    """Notes what a term reads of its arguments, and gives what its value may be."""
    op = term.op
    if (key := terms.fixed_key(term)) is not None:
        origins = [origin.item() if origin.lists else origin.step(key) for origin in args[0]]
        return [] if op == terms.HAS else origins
    if op in (terms.INDEX, terms.OPTIONAL_INDEX):
        _use(args[1])
        return _items(args[0]) + [one.step(terms.ANY_VALUE) for one in args[0] if not one.lists]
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
        return _items(origins) if _PASS_ON[op] else origins
    if op == "size":
        _items(args[0])
    if op in ("size", "hasValue"):
        return []
    if op == terms.IN:
        _use(args[0] + _items(args[1]))
        return []
    for arg in args:
        _use(arg)
    return []


def _items(origins: _Origins) -> _Origins:
    return [origin.item() for origin in origins]


def _use(origins: _Origins) -> None:
    for origin in origins:
        origin.parts.whole = True


def _places(origins: _Origins) -> list[Keys]:
    """The places in `args` that a value comes from. Empty if it may also come from elsewhere."""
    if all(origin.is_argument for origin in origins):
        return [terms.keys_of(origin.path) for origin in origins]
    return []
