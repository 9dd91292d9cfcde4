"""Turns a rewritten tree into plain CEL, which calls back to us for what the library lacks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toollatch.values import terms
from toollatch.values._values import Input
from toollatch.values.terms import Term

CALL_BACK = "@call"
_NO_OPTIONAL = "@optional"  # never bound, and so an error

# An operand that we hold already need not pass through the library, which would copy it each time.
Held = Input | tuple[Any]  # a bound input, or a constant in a tuple
_Names = dict[str, Held | None]
_Operands = tuple[Held | None, ...]
# A place at which the library calls us, with its number and the operands that are not held. It has
# the term, what to run (a Comparison, another function, or the Input to fetch), and what is held.
Callback = tuple[Term, Any, _Operands]


class Lowering:
    """Holds the plain `term` and its `callbacks`. `parse` reads the CEL of a `Function`."""

    def __init__(self, root: Term, parse: Callable[[str], Term]) -> None:
        self._parse = parse
        self.callbacks: list[Callback] = []
        self.term = _name(_NO_OPTIONAL) if root.optionals else self._lower(root, {})

    def _lower(self, term: Term, names: _Names) -> Term:
        if term.op == terms.INPUT:
            return _name(term.value.variable)
        if term.op == terms.BIND:
            value, body = term.args
            inner = {**names, term.value: _held(value, names)}
            return _bind(term.value, self._lower(value, names), self._lower(body, inner))
        if term.op == terms.LOOP:
            inner = {**names, **dict.fromkeys(term.value)}
            parts = [self._lower(arg, inner if at else names) for at, arg in enumerate(term.args)]
            return replace(term, args=parts)
        args = [self._lower(arg, names) for arg in term.args]
        if term.op == terms.NOT_NAN:
            number = _name("@number")
            checked = Term(terms.TERNARY, [Term("_==_", [number, number]), number, _name("@nan")])
            return _bind("@number", args[0], checked)
        if term.op == terms.FETCH:
            return self._call_back(term, term.value, (None,) * len(args), args)
        return self._function(term, args, names) if term.function else replace(term, args=args)

    def _call_back(self, term: Term, run: Any, held: _Operands, args: list[Term]) -> Term:
        """The operands go in a list, since a function on `dyn` never matches."""
        number = Term(terms.LITERAL, value=len(self.callbacks), type="int")
        self.callbacks.append((term, run, held))
        sent = [arg for arg, one in zip(_sendable(term, args), held, strict=True) if one is None]
        return Term(CALL_BACK, [Term(terms.LIST, [number, *sent], ())])

    def _function(self, term: Term, args: list[Term], names: _Names) -> Term:
        function = term.function
        held = tuple(_held(arg, names) for arg in term.args)
        template = self._parse(function.cel)
        operands = dict(zip("abcd", args, strict=False))
        # An operand that the template uses twice gets a name, so that it is worked out once.
        uses = Counter(part.value for part in template.walk() if part.op == terms.NAME)
        bound = {
            f"@{letter}": arg
            for letter, arg in operands.items()
            if uses[letter] + uses["own"] > 1 and arg.op not in (terms.NAME, terms.LITERAL)
        }
        operands |= {name[1:]: _name(name) for name in bound}

        def fill(part: Term) -> Term:
            if part.op == terms.NAME and part.value == "own":
                return self._call_back(term, function.run, held, list(operands.values()))
            if part.op == terms.NAME:
                return operands.get(part.value, part)
            filled = [fill(arg) for arg in part.args]
            return replace(term if part.op == "builtin" else part, args=filled)

        lowered = fill(template)
        for name, value in reversed(bound.items()):
            lowered = _bind(name, value, lowered)
        return lowered


def _held(term: Term, names: _Names) -> Held | None:
    if term.op == terms.INPUT:
        return term.value  # type: ignore[no-any-return]
    return names.get(term.value) if term.op == terms.NAME else term.constant()


def _sendable(term: Term, args: list[Term]) -> list[Term]:
    """An optional goes as a list of its value, or of nothing. Any other use of one is an error.

    That includes comparing it with a value, which CEL would always call unequal.
    """
    wraps = term.op in (terms.INDEX, terms.OPTIONAL_INDEX) or (
        term.op in terms.COMPARISONS and all(arg.type == "optional" for arg in term.args)
    )
    sendable = []
    for written, arg in zip(term.args, args, strict=True):
        if wraps and written.type == "optional" and written.optionals == 1:
            sendable.append(Term(terms.LIST, [arg], [0]))
        else:
            sendable.append(_name(_NO_OPTIONAL) if written.optionals else arg)
    return sendable


def _name(name: str) -> Term:
    return Term(terms.NAME, value=name)


def _bind(name: str, value: Term, body: Term) -> Term:
    """As the macro `cel.bind` writes it: a loop over nothing."""
    never = Term(terms.LITERAL, value=False, type="bool")
    parts = [Term(terms.LIST, value=()), value, never, _name(name), body]
    return Term(terms.LOOP, parts, (terms.UNUSED, name))
