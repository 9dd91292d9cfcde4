"""Finds what looks like a call in something that no format has read. It must not be passed over."""

import re
from collections.abc import Container

from toollatch.errors import InvalidArgument
from toollatch.formats.fields import Fields, fold, inner

_CALL = r"(tool|function|func|mcp)(call|use|invocation|request|execution)s?"
_CALL_KEY = re.compile(_CALL)
_CALL_TYPE = re.compile(
    rf".*{_CALL}(chunk|delta|start|begin|item|event)?|.*call|(dynamic)?tool|commandexecution"
)
_TYPE_KEYS = ("type", "part_kind", "kind", "event", "hook_event_name")
_NAME_KEYS = frozenset(("name", "tool", "toolname", "function", "functionname", "action"))
_ARGUMENT_KEYS = frozenset(
    ("arguments", "args", "kwargs", "input", "parameters", "params", "toolinput", "actioninput")
)


def require_no_call(fields: Fields, read: Container[str] = (), *, by_shape: bool = True) -> None:
    """Raises if the fields seem to hold a call, at any depth. Those in `read` were understood.

    With `by_shape`, any name beside arguments is a call.
    """
    rest = {key: value for key, value in fields.items() if value is not None and key not in read}
    pending: list[object] = [rest]
    while pending:
        if isinstance(value := pending.pop(), list):
            pending += value
        elif isinstance(value, dict):
            if sign := _sign(value, by_shape):
                raise unknown_form(sign)
            pending += value.values()


def unknown_form(sign: str) -> InvalidArgument:
    return InvalidArgument(f"it seems to hold a call in a form that is not known ({sign})")


def _sign(fields: Fields, by_shape: bool) -> str:
    """Quotes only short keys and types that the patterns here matched."""
    for key in _TYPE_KEYS:
        kind = fields.get(key)
        if isinstance(kind, str) and len(kind) < 48 and _CALL_TYPE.fullmatch(fold(kind)):
            return f"its {key} is {kind!r}"
    keys = {fold(key): key for key, value in fields.items() if value is not None}
    for folded, key in keys.items():
        if isinstance(fields[key], dict | list) and fields[key] and _CALL_KEY.fullmatch(folded):
            return f"it has {key!r}"
    if by_shape and (names := _NAME_KEYS & keys.keys()):
        for folded in sorted(_ARGUMENT_KEYS & keys.keys()):
            if "properties" not in inner(fields, keys[folded]):  # then it defines a tool
                return f"it has {keys[min(names)]!r} and {keys[folded]!r}"
    return ""
