"""Whether one condition is at least as strict as another, as far as their shapes show."""

from toollatch.values import terms
from toollatch.values.loading import load_library
from toollatch.values.terms import Term

_AND, _OR = "_&&_", "_||_"
_BOUNDS = {"_<_": 1, "_<=_": 1, "_>_": -1, "_>=_": -1}  # 1 where a larger number allows more
_MAX_STEPS = 10_000


def implies(strict: str, loose: str) -> bool:
    """True only if `loose` holds wherever `strict` does. False may mean that it cannot tell."""
    parse = load_library().parse_only
    return _Proof().implies(parse(strict), parse(loose))


class _Proof:
    def __init__(self) -> None:
        self._steps = 0

    def implies(self, strict: Term, loose: Term) -> bool:
        self._steps += 1
        if self._steps > _MAX_STEPS:  # nested && and || can be paired in very many ways
            return False
        if strict.constant() == (False,) or loose.constant() == (True,) or _equal(strict, loose):
            return True
        if loose.op == _AND:
            return all(self.implies(strict, part) for part in loose.args)
        if strict.op == _OR:
            return all(self.implies(part, loose) for part in strict.args)
        return (
            (strict.op == _AND and any(self.implies(part, loose) for part in strict.args))
            or (loose.op == _OR and any(self.implies(strict, part) for part in loose.args))
            or _narrows(strict, loose)
        )


def _narrows(strict: Term, loose: Term) -> bool:
    """The same test, with a tighter bound or fewer values to choose from."""
    if strict.op != loose.op or len(strict.args) != 2 or not _equal(strict.args[0], loose.args[0]):
        return False
    ours, theirs = strict.args[1], loose.args[1]
    if strict.op in _BOUNDS and _is_number(ours) and _is_number(theirs):
        return bool(_BOUNDS[strict.op] * ours.value <= _BOUNDS[strict.op] * theirs.value)
    if strict.op == "@in" and ours.op == theirs.op == terms.LIST:
        return all(any(_equal(item, other) for other in theirs.args) for item in ours.args)
    return False


def _is_number(term: Term) -> bool:
    return term.op == terms.LITERAL and term.type in ("int", "uint", "double")


def _equal(one: Term, other: Term) -> bool:
    return (
        (one.op, one.value, one.type) == (other.op, other.value, other.type)
        and len(one.args) == len(other.args)
        and all(map(_equal, one.args, other.args))
    )
