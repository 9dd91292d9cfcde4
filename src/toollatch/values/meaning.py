"""A canonical text for what an expression means. Limits are known by it, so it is stored."""

import json
from functools import lru_cache

from toollatch.values import terms
from toollatch.values.loading import load_library
from toollatch.values.terms import Term

_MAX_TERMS = 100_000
_AS_INDEX = {terms.SELECT: terms.INDEX, "_?._": terms.OPTIONAL_INDEX}

# Each name stands for a loop's variable, or for the term that `cel.bind` gave it, in its own scope.
_Scope = dict[str, "str | tuple[Term, _Scope]"]


@lru_cache(4096)
def meaning_of(source: str) -> str:
    """Equal for sources that differ only in layout, quotes, brackets and the names that they give.

    It only parses, so it needs no knowledge of kept names. An empty source means nothing.
    """
    return source and meaning_of_term(load_library().parse_only(source), source)


def meaning_of_term(term: Term, if_too_long: str = "") -> str:
    try:
        return _Writer().write(term, {}, 0)
    except (OverflowError, RecursionError):
        return if_too_long or f"#{id(term)}"


class _Writer:
    def __init__(self) -> None:
        self._terms = 0

    def write(self, term: Term, scope: _Scope, loops: int) -> str:
        """`loops` is how many loops are around the term, and numbers their variables."""
        self._terms += 1
        if self._terms > _MAX_TERMS:  # names within names can double the text again and again
            raise OverflowError
        if term.op == terms.LITERAL:
            return _literal(term)
        if term.op == terms.NAME:
            meant = scope.get(term.value) or term.value.lstrip(".")
            return meant if isinstance(meant, str) else self.write(meant[0], meant[1], loops)
        if term.op == terms.BIND:
            return self.write(term.args[1], {**scope, term.value: (term.args[0], scope)}, loops)
        if term.op == terms.LOOP:
            return self._loop(term, scope, loops)
        op = _AS_INDEX.get(term.op, term.op)
        parts = [self.write(arg, scope, loops) for arg in term.args]
        if term.op in (terms.SELECT, terms.HAS):
            parts.append(json.dumps(term.value))
        if op in (terms.LIST, terms.MAP):
            op += "".join(f"?{optional}" for optional in term.value)
        if op in ("_&&_", "_||_"):  # how a chain of these is bracketed makes no difference
            parts = [part[len(op) + 1 : -1] if part.startswith(op) else part for part in parts]
        return f"{op}({','.join(parts)})"

    def _loop(self, term: Term, scope: _Scope, loops: int) -> str:
        over, start, _, step, result = term.args  # the condition only ends a loop early
        item, accumulator = term.value
        inner: _Scope = {**scope, item: f"#item{loops}", accumulator: f"#result{loops}"}
        parts = [self.write(part, scope, loops) for part in (over, start)]
        parts += [self.write(part, inner, loops + 1) for part in (step, result)]
        return f"{terms.LOOP}({','.join(parts)})"


def _literal(term: Term) -> str:
    if term.type == "bytes":
        return f"0x{term.value.hex()}"
    return json.dumps(term.value) + "u" * (term.type == "uint")
