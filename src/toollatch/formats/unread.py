"""Finds what looks like a call in something that no format has read. It must not be passed over."""

import re
from collections.abc import Container

from toollatch.errors import InvalidArgument
from toollatch.formats.fields import Fields, fold, inner
from toollatch.outcomes.results import parsed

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
_CALL_IN_TEXT = re.compile(
    r"^[ \t]*(<tool_call>\s*[{<]|<function=|<function_calls>|<functioncall>|\[TOOL_CALLS\])", re.M
)
_BARE_CALLS = ({"name", "arguments"}, {"name", "parameters"}, {"action", "action_input"})


def require_no_call(fields: Fields, read: Container[str] = (), *, by_shape: bool = True) -> None:
    """Raises if the fields seem to hold a call. Those in `read` were understood already."""
    rest = {key: value for key, value in fields.items() if value is not None and key not in read}
    if rest and (sign := sign_of_call(rest, by_shape)):
        raise unknown_form(sign)


def unknown_form(sign: str) -> InvalidArgument:
    return InvalidArgument(f"it seems to hold a call in a form that is not known ({sign})")


def sign_of_call(value: object, by_shape: bool) -> str:
    """At any depth. With `by_shape`, any name beside arguments is a call."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), list):
            pending += value
        elif isinstance(value, dict):
            if sign := _sign(value, by_shape):
                return sign
            pending += value.values()
    return ""


def has_call_as_text(text: str) -> bool:
    if ("<" in text or "[T" in text) and _CALL_IN_TEXT.search(text.partition("```")[0]):
        return True
    value = parsed(text) if text.lstrip().startswith(("{", "[")) else None
    # A structured answer may have any other shape.
    bare = isinstance(value, dict) and set(value) in _BARE_CALLS
    return bare or bool(sign_of_call(value, by_shape=False))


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
