"""Whether a tool's new rules refuse all that its old ones did. In doubt, the answer is no."""

import operator
from collections.abc import Callable, Container
from typing import Any, Final, TypeAlias

import msgspec
from msgspec.structs import replace

from toollatch.formats import argument_schema
from toollatch.rules import Limit, Reference, Rerun, Rules, Tool
from toollatch.values.implication import implies

_AsStrict: TypeAlias = Callable[[Any, Any], bool]  # of a key's old value and its new one

_RERUNS: Final = [Rerun.ALLOWED, Rerun.DIFFERENT_PARAMETERS, Rerun.DISABLED]
_REFUSE_NOTHING: Final = {"name", "show", "keep_result"}
# The keys that still matter to other tools once this one can no longer be called.
_OUTLAST_IT: Final = {"keep", "valid_for", "undone_by", "covers", "when", "required_before_finish"}


def as_strict(old: Tool, new: Tool, rules: Rules, kept_names_read: Container[str]) -> bool:
    """`rules` are the toolset that `old` is from. A key not in `_AS_STRICT` must not change."""
    old = replace(old, keep=tuple(keep for keep in old.keep if keep.name in kept_names_read))
    keys = set(Tool.__struct_fields__) - _REFUSE_NOTHING
    if any(condition.that == "false" for condition in new.require):
        keys &= _OUTLAST_IT
    if old.rerun != new.rerun:
        keys -= {"compare_parameters", "ignore_parameters"}
    if old.rerun == Rerun.ALLOWED and old.max_runs is None:  # there was nothing to loosen
        keys -= {"rerun_after", "rerun_window"}
    blocks = any(ref.tool == old.name for tool in rules.tools for ref in tool.blocked_by)
    needs = (ref.tool for tool in rules.tools for any_of in tool.prerequisites for ref in any_of)
    lasts = _no_higher(new.valid_for, old.valid_for) and _covered_by(new.undone_by, old.undone_by)
    if blocks and not lasts:  # its block on others would end sooner
        return False
    if not old.duty and old.name not in needs:  # it grants nothing that could last too long
        keys -= {"valid_for", "undone_by"}
    changes = [(key, getattr(old, key), getattr(new, key)) for key in keys]
    return all(a == b or _AS_STRICT.get(key, operator.eq)(a, b) for key, a, b in changes)


def _no_higher(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new <= old)


def _includes(old: Any, new: Any) -> bool:
    return set(old) <= set(new)


def _each(as_strict: _AsStrict) -> _AsStrict:
    return lambda old, new: all(any(as_strict(a, b) for b in new) for a in old)


def _matches_all_of(narrow: Reference, wide: Reference) -> bool:
    return narrow.tool == wide.tool and _includes(wide.same, narrow.same)


def _covered_by(narrow: Any, wide: Any) -> bool:
    return _each(_matches_all_of)(narrow, wide)


def _asks_as_often(old: bool | str, new: bool | str) -> bool:
    if isinstance(old, str) and isinstance(new, str):
        return implies(old, new)
    return old is False or new is True


def _limit_as_strict(old: Limit, new: Limit) -> bool:
    fixed = old.fixed_max is not None
    same = replace(new, max=old.max, window=old.window, message=old.message)
    return (
        (old.max == new.max or (fixed and _no_higher(old.fixed_max, new.fixed_max)))
        and _no_higher(new.window, old.window)
        and replace(same, was=old.was, start_afresh=old.start_afresh) == old
    )


def _keeps_keys(old: Any, new: Any) -> bool:
    if not isinstance(old, dict):
        return True
    return isinstance(new, dict) and all(k in new and _keeps_keys(old[k], new[k]) for k in old)


def _schema_in(data: str) -> object:
    return argument_schema(msgspec.json.decode(data))


_AS_STRICT: Final[dict[str, _AsStrict]] = {
    **dict.fromkeys(("keep", "covers"), _includes),
    **dict.fromkeys(("blocked_by", "undone_by"), _covered_by),
    **dict.fromkeys(("max_runs", "valid_for"), _no_higher),
    **dict.fromkeys(("required_before_finish", "long_running"), operator.lt),
    "required_after": lambda old, new: not new or _includes(old, new),
    "prerequisites": _each(lambda old, new: _covered_by(new, old)),
    "require": _each(lambda old, new: implies(new.that, old.that)),
    "limits": _each(_limit_as_strict),
    "rerun": lambda old, new: _RERUNS.index(old) < _RERUNS.index(new),
    "compare_parameters": lambda old, new: bool(new) and (not old or _includes(new, old)),
    "ignore_parameters": _includes,
    "rerun_after": lambda old, new: _covered_by(new, old),
    "rerun_window": lambda old, new: _no_higher(new, old),
    "needs_approval": _asks_as_often,
    "when": lambda old, new: not new or (bool(old) and implies(old, new)),
    "fails_when": lambda old, new: not old,
    "data": lambda old, new: _keeps_keys(_schema_in(old), _schema_in(new)),
}
