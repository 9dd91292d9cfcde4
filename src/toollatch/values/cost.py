"""An upper bound on the time that the library takes for an expression, from its inputs' sizes.

The library cannot be interrupted, and its limit on iterations bounds neither time nor memory. The
prices here are in nanoseconds, and are at least what the worst cases took on a slow core.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Final

from toollatch.values import patterns, terms
from toollatch.values.errors import ExpressionError
from toollatch.values.terms import Term

MAX_COST: Final = 120_000_000  # of one evaluation
MAX_ITERATIONS: Final = 10_000  # the library's own limit, for all loops together
_MAX_RANGE = 1_000_000  # and its limit for lists.range

_RUN = 5000
_TERM = 60
_CALLBACK = 3000
_AROUND_CALLBACK = 12 * _TERM  # the CEL of a Function
_VALUE = 32  # a value's weight, to which text adds its bytes
_COPY = 5  # for each unit of weight that crosses between Python and the library
_SCAN = 6  # for each unit of weight that the library goes through
_COMPARE = 2  # and that it compares
_APPEND = 45  # `map` and `filter` copy their list for each item, at this much an item

_GIVE_SCALARS = re.compile(
    r"_[-*/%]_|[-!]_|_&&_|_\|\|_|@not_strictly_false|math\..*|int|uint|double|bool|type|hasValue"
    r"|timestamp|duration|startsWith|endsWith|size|charAt"
)
_GIVE_NO_MORE = {"lowerAscii", "upperAscii", "trim", "substring", "reverse", "slice"}
_PASS_ON = {"dyn", "value", "or", "orValue", "optional.of", "optional.ofNonZeroValue"}
_TAKE_A_PART = {terms.SELECT, terms.INDEX, terms.OPTIONAL_INDEX, "_?._", "first", "last"}
_SEARCH = {"contains", "indexOf", "lastIndexOf", "split", "replace"}


@dataclass(slots=True, frozen=True)
class Size:
    """The most that a value can be."""

    count: int = 0  # items or entries
    text: int = 0  # bytes
    weight: int = _VALUE
    parts: "Size | None" = None  # of each item, key and value; None if this size serves for them

    @property
    def part(self) -> "Size":
        return self.parts or self

    def __or__(self, other: "Size") -> "Size":
        return Size(
            max(self.count, other.count),
            max(self.text, other.text),
            max(self.weight, other.weight),
            self.part | other.part if self.parts or other.parts else None,
        )


_SCALAR = Size()


def _text(length: int) -> Size:
    return Size(0, length, _VALUE + length, _SCALAR)


def _container(count: int, part: Size) -> Size:
    return Size(count, 0, _VALUE + count * part.weight, part)


def _any_of(sizes: Sequence[Size]) -> Size:
    return reduce(Size.__or__, sizes, _SCALAR)


class _Exceeded(Exception):
    def __init__(self, term: Term) -> None:
        self.term = term


def estimate(term: Term, extents: bytes, levels: int) -> tuple[int, Term | None]:
    """The cost, and the term at which it passes MAX_COST, if it does.

    `extents` has a count, a text length and a weight for each level of each input, as powers of 2.
    """
    inputs = []
    for start in range(0, len(extents), 3 * levels):
        size = None
        for at in range(start + 3 * (levels - 1), start - 1, -3):
            count, text, weight = (1 << power for power in extents[at : at + 3])
            size = Size(count, text, weight, size)
        inputs.append(size or _SCALAR)
    pricing = _Pricing(inputs)
    try:
        pricing.pay(term, _RUN + 2 * _COPY * sum(size.weight for size in inputs))
        pricing.pay(term, 3 * _COPY * pricing.visit(term, {}, 1).weight)
    except _Exceeded as exceeded:
        return pricing.cost, exceeded.term
    return pricing.cost, None


class _Pricing:
    def __init__(self, inputs: list[Size]) -> None:
        self._inputs = inputs
        self.cost = 0

    def pay(self, term: Term, price: int) -> None:
        self.cost += price
        if self.cost > MAX_COST:
            raise _Exceeded(term)

    def visit(self, term: Term, scope: dict[str, Size], times: int) -> Size:
        """Pays for running the term so many times, and gives the size of its value."""
        if term.op == terms.BIND:
            value = self.visit(term.args[0], scope, times)
            return self.visit(term.args[1], {**scope, term.value: value}, times)
        if term.op == terms.LOOP:
            return self._loop(term, scope, times)
        if term.op == "lists.range":
            size = _container(self._largest(term.args[0], scope, times), _SCALAR)
            self.pay(term, times * (_TERM + size.weight))
            return size
        args = [self.visit(arg, scope, times) for arg in term.args]
        if term.op == terms.NAME:
            price, size = 0, scope.get(term.value, _SCALAR)
        elif term.op == terms.INPUT:
            price, size = 0, self._inputs[term.value.index]
        elif term.op == terms.FETCH:
            size = self._inputs[term.value.index]  # the run pays for each as it fetches it
            price = _CALLBACK + 2 * _COPY * sum(arg.weight for arg in args)
        else:
            price, size = _call(term, args)
        if term.function:
            # The run pays for each call back to us as it comes, and ends after the one too many.
            sent = [one for one, arg in zip(args, term.args, strict=True) if arg.op != terms.INPUT]
            self.pay(term, _COPY * sum(one.weight for one in sent))
            price += _AROUND_CALLBACK
        self.pay(term, times * (_TERM + price))
        return size

    def _loop(self, term: Term, scope: dict[str, Size], times: int) -> Size:
        over, start, condition, step, result = term.args
        item, accumulator = term.value
        items = self.visit(over, scope, times)
        count = min(items.count, MAX_ITERATIONS)
        rounds = min(times * count, MAX_ITERATIONS)
        inner = {**scope, item: items.part, accumulator: _SCALAR}
        self.visit(condition, inner, rounds)
        gathered = self.visit(step, inner, rounds)
        self.pay(term, times * (_TERM + _APPEND * items.count))
        if start.op == terms.LIST:
            self.pay(term, rounds * count * _APPEND)
            gathered = _container(count, gathered.part)
        return self.visit(result, {**scope, accumulator: gathered}, times)

    def _largest(self, term: Term, scope: dict[str, Size], times: int) -> int:
        """The most that the argument of `lists.range` can be."""
        if term.op == terms.LITERAL:
            return max(0, min(int(term.value), _MAX_RANGE))
        if term.op == "size":
            size = self.visit(term.args[0], scope, times)
            self.pay(term, times * _SCAN * size.text)
            return max(size.count, size.text)
        if term.op in ("_+_", "_-_") and term.args[1].type == "int":
            left, right = term.args
            if right.op == terms.LITERAL:
                return self._largest(left, scope, times) + abs(int(right.value))
        self.visit(term, scope, times)
        return _MAX_RANGE


def _call(term: Term, args: list[Size]) -> tuple[int, Size]:
    """The price of one operation, and the size of its value."""
    op = term.op
    first, last = (args[0], args[-1]) if args else (_SCALAR, _SCALAR)
    weight = sum(arg.weight for arg in args)
    text = sum(arg.text for arg in args)
    if op == terms.LITERAL:
        value = term.value.encode() if isinstance(term.value, str) else term.value
        return 0, _text(len(value)) if isinstance(value, bytes) else _SCALAR
    if op in (terms.LIST, terms.MAP):
        keys = sum(key.text for key in args[::2]) if op == terms.MAP else 0
        return 4 * _TERM + _SCAN * keys, Size(len(args), 0, _VALUE + weight, _any_of(args))
    if op in _TAKE_A_PART or op == terms.HAS:
        return 2 * _TERM + _SCAN * sum(key.weight for key in args[1:]), first.part
    if op in _PASS_ON or op == "optional.none" or op == terms.TERNARY:
        return 0, _any_of(args)
    if op == terms.NOT_NAN:
        return 4 * _TERM + _COMPARE * first.weight, first
    if op in terms.COMPARISONS:
        return _COMPARE * min(first.weight, last.weight), _SCALAR
    if op == terms.IN:  # a short item ends each comparison early, and a key is hashed
        return _SCAN * first.text + _COMPARE * min(last.weight, last.count * first.weight), _SCALAR
    if op == "_+_":
        count = first.count + last.count
        return 2 * _APPEND * count + _SCAN * text, Size(count, text, weight, first.part | last.part)
    if op in _SEARCH:
        price = _SCAN * text + first.text * args[1].text // 16
        if op == "split":
            pieces = first.text + 1
            return price + 100 * pieces, Size(pieces, 0, 0, first)  # FETCH measures them
        grown = first.text + (first.text + 1) * args[2].text if op == "replace" else 0
        return price + 5 * _SCAN * grown, _text(grown)
    if op in ("matches", "capture"):  # RE2 is slower where it has to find a group
        states, compiling = patterns.size(term.args[1].value)
        scan, size = (_SCAN, _SCALAR) if op == "matches" else (4 * _SCAN, first)
        return 20_000 + compiling + scan * first.text * states, size
    if op in ("string", "bytes", "strings.quote", "join", "format"):
        length = {
            "join": first.weight + first.count * last.text,
            "format": first.text + 12 * last.weight + 1400 * last.count,
        }.get(op, 64 + (2 if op == "strings.quote" else 1) * text)
        return 10 * _TERM + _SCAN * length, _text(length)
    if op == "flatten":
        deepest, parts = first, [first]
        while deepest.parts:
            deepest = deepest.parts
            parts.append(deepest)
        return _SCAN * weight, Size(weight // _VALUE, 0, weight, _any_of(parts[1:] or parts))
    if op == "distinct":
        return first.count * first.weight * (_SCAN if first.part.count > 2 else 1) // 2, first
    if op in ("sort", "@sortByAssociatedKeys"):
        return _SCAN * weight * (1 + first.count.bit_length()) // 4, first
    if term.function and term.function.takes:  # an added one; FETCH measures a larger value
        return 0, _SCALAR
    if op in _GIVE_NO_MORE or op in ("optional.unwrap", "unwrapOpt"):
        return _SCAN * weight, first
    if op.startswith("get"):  # a part of a date, for which it may have to find a time zone
        return 20_000 * (len(args) - 1) + 10 * _TERM + _SCAN * text, _SCALAR
    if _GIVE_SCALARS.fullmatch(op):
        price = _SCAN * (weight if op.startswith("math.") else min(first.text, last.text))
        return price + (20 * _TERM if op in ("timestamp", "duration") else 0), _text(4)
    raise ExpressionError(f"`{op}` is not supported", term.offsets[0] + 1)
