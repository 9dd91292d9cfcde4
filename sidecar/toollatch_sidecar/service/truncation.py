"""Tells when new rules could be looser because their file's writer died halfway.

Such a file is often valid YAML. It lacks the last tools, or the end of the last tool that it has.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Final, TypeAlias

import msgspec
from msgspec.structs import replace

from toollatch.formats import argument_schema
from toollatch.rules import Limit, Rerun, Rules, Tool
from toollatch.text import quoted
from toollatch.values.definitions import written_out

_AsStrict: TypeAlias = Callable[[Any, Any], bool]  # of a key's old value and its new one

_RERUNS: Final = [Rerun.ALLOWED, Rerun.DIFFERENT_PARAMETERS, Rerun.DISABLED]


def sign_of_truncation(
    old: Rules, new: Rules, closed_keys: Sequence[str], had: list[str], has: list[str]
) -> str | None:
    """`closed_keys` are the top-level keys before the last, whose values cannot be cut short.

    The file `had` and `has` those tools. The rules may have more, from other files.
    """
    if new.lease < old.lease and "lease" not in closed_keys:
        return "its lease is gone or shorter, which ends pending runs sooner"
    defined = {one.name: one for one in old.define}
    if "define" not in closed_keys and any(defined.get(one.name, one) != one for one in new.define):
        return "it may end in a definition that has changed"
    if "tools" in closed_keys:
        return None
    before, after = ({tool.name: tool for tool in written_out(one).tools} for one in (old, new))
    places = {name: place for place, name in enumerate(had)}
    kept = {name: places[name] for name in has if name in places}
    # A tool that is gone is refused, unless it is unlisted and allowed, or has a new name.
    may_run = new.unlisted_allowed or (has and has[-1] not in before)
    for name in [name for name in had[[0, *kept.values()][-1] :] if name not in kept]:
        tool = before[name]
        if may_run or name in after or tool.covers or tool.keep or tool.required_before_finish:
            return f"it ends without {quoted(name)}"
    if has and (last := has[-1]) in before:
        blocks = any(ref.tool == last for tool in old.tools for ref in tool.blocked_by)
        if not _as_strict(before[last], after[last], blocks):
            return f"some rules of its last tool, {quoted(last)}, are gone or may be looser"
    return None


def _as_strict(old: Tool, new: Tool, blocks: bool) -> bool:
    """In doubt, no: a key that `_AS_STRICT` lacks must not have changed."""
    keys = set(Tool.__struct_fields__) - {"show", "keep_result"}
    if old.rerun != new.rerun:
        keys -= {"compare_parameters", "ignore_parameters"}
    if old.rerun == Rerun.ALLOWED and old.max_runs is None:  # there was nothing to loosen
        keys -= {"rerun_after", "rerun_window"}
    if blocks and (old.valid_for, old.undone_by) != (new.valid_for, new.undone_by):
        return False  # its block on others might end sooner
    changes = [(key, getattr(old, key), getattr(new, key)) for key in keys]
    return all(a == b or _AS_STRICT.get(key, operator.eq)(a, b) for key, a, b in changes)


def _no_higher(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new <= old)


def _includes(old: Any, new: Any) -> bool:
    return set(old) <= set(new)


def _each(as_strict: _AsStrict) -> _AsStrict:
    return lambda old, new: all(any(as_strict(a, b) for b in new) for a in old)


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
    **dict.fromkeys(("blocked_by", "undone_by", "keep", "covers"), _includes),
    **dict.fromkeys(("max_runs", "valid_for"), _no_higher),
    **dict.fromkeys(("required_before_finish", "long_running"), operator.lt),
    "required_after": lambda old, new: not new or _includes(old, new),
    "prerequisites": _each(lambda old, new: _includes(new, old)),
    "require": _each(lambda old, new: new.that in (old.that, "false")),
    "limits": _each(_limit_as_strict),
    "rerun": lambda old, new: _RERUNS.index(old) < _RERUNS.index(new),
    "rerun_window": lambda old, new: _no_higher(new, old),
    "needs_approval": lambda old, new: old is False or new is True,
    "fails_when": lambda old, new: not old,
    "data": lambda old, new: _keeps_keys(_schema_in(old), _schema_in(new)),
}
