"""Reads the steps of scenarios."""

from collections.abc import Mapping
from typing import Any

from toollatch.authoring.steps import Step, Values
from toollatch.core.kinds import Reason
from toollatch.manifest import parse_duration
from toollatch.manifest.parsed import Bare, JsonWriter
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.values import as_list, read_choice, read_fields, read_flag, read_name
from toollatch.rules import Rules
from toollatch.text import quoted

_ENDING_KEYS = ("outcome", "result", "stored", "warns", "retryable")
_VERDICT_KEYS = ("reported", "because", "message", "rule", "cause")
_CALL_KEYS = ("arguments", "approved", "approval", "as", *_ENDING_KEYS, *_VERDICT_KEYS)
_TURN_KEYS = ("call", "refused", "earlier", "try", "sendsKey", *_CALL_KEYS)
_QUERY_KEYS = ("available", "unfinished", "listed", "hidden")
_STEP_KEYS = {
    "call": (*_TURN_KEYS, "context"),
    "together": ("together", "context"),
    "record": ("record", *_CALL_KEYS, "context"),
    "user": ("user", "warns", *_VERDICT_KEYS, "context"),
    "end": ("end", *_ENDING_KEYS, "context"),
    "settle": ("settle", "outcome", "result", "warns", "context"),
    "approve": ("approve",),
    "deny": ("deny", "note"),
    "pause": ("pause",),
    "resume": ("resume",),
    "adjust": ("adjust", "per", "amount"),
    "announced": ("announced",),
    "wait": ("wait",),
    "reset": ("reset",),
    "resetAll": ("resetAll",),
    **dict.fromkeys(_QUERY_KEYS, (*_QUERY_KEYS, "context")),
    "fork": ("fork", "context"),
    "conversation": ("conversation", "context"),
    "context": ("context",),
}
_ANY_STEP_KEY = tuple(dict.fromkeys(key for keys in _STEP_KEYS.values() for key in keys))
_OUTCOMES = ("succeeded", "failed", "unknown")


class StepReader:
    def __init__(self, rules: Rules) -> None:
        self._tools = dict.fromkeys(tool.name for tool in rules.tools)
        self._user_event = rules.user_event

    def read(self, item: object, where: str) -> Step:
        fields = read_mapping(item, _ANY_STEP_KEY)
        kind = next((kind for kind in _STEP_KEYS if kind in fields), None)
        if kind is None:
            raise Invalid(f"a step needs one of: {', '.join(_STEP_KEYS)}")
        if stray := [key for key in fields if key not in _STEP_KEYS[kind]]:
            raise Invalid(f"{stray[0]!r} does not go with {kind!r}; does it start a new step?")
        return Step(where, kind, self._values(fields, kind))

    def _values(self, fields: dict[str, Any], kind: str) -> Values:
        """Of a step, or of one of the calls that are made together."""
        if kind not in fields:
            raise Invalid(f"each of the calls needs {kind!r}")
        values = {key: self._value(key, value) for key, value in fields.items()}
        _require_no_clash(values, kind)
        if kind == "user":
            values |= {"record": self._user_event, "result": values[kind]}
        return values

    def _value(self, key: str, value: object) -> Any:
        typed = value.typed() if isinstance(value, Bare) else value
        match key:
            case "together" | "reset" if not as_list(value):
                raise Invalid(f"{key!r} is empty")
            case "together":
                return [self._values(read_mapping(c, _TURN_KEYS), "call") for c in as_list(value)]
            case "user":
                return self._message(value)
            case "announced":
                return list(map(read_name, as_list(value)))
            case "wait":
                return parse_duration(value)
            case "reset" | "because" | "available" | "unfinished" | "listed" | "hidden":
                return self._names(value)
            case "approved" | "resetAll" | "sendsKey" | "retryable":
                return read_flag(value)
            case "try" | "amount":
                return JsonWriter().write(value)
            case "per":
                return [self._value("result", each) for each in as_list(value)]
            case "context":
                return read_context(value)
            case "refused" | "reported":
                return Reason[read_choice(value, [reason.name for reason in Reason])]
            case "outcome":
                return read_choice(value, (*_OUTCOMES, "pending"))
            case "stored":
                return read_choice(value, _OUTCOMES)
            case "cause" | "warns" if isinstance(typed, bool):
                return "" if typed else None  # every error holds the empty text
            case "earlier" if typed is False:
                return None
            case "arguments" | "result" | "earlier":
                # Text stays as it is, so that a scenario can send bad arguments, or a plain result.
                return str(value) if isinstance(typed, str) else JsonWriter().write(value)
        return read_name(value)

    def _message(self, text: object) -> str:
        if not self._user_event:
            raise Invalid("'user' needs an entry with 'event: userMessage' in the manifest")
        if not isinstance(text, str):
            raise Invalid(f"'user' takes the text that the person sent, not {shown(text)}")
        return str(text)

    def _names(self, value: object) -> tuple[str, ...]:
        names = tuple(map(read_name, as_list(value)))
        for name in names:
            if name not in self._tools:
                raise Invalid(f"there is no tool {quoted(name)}{Suggester(self._tools).hint(name)}")
        return names


def read_mapping(item: object, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise Invalid(f"expected a mapping, such as {{{known[0]}: ...}}, not {shown(item)}")
    fields = read_fields(item, known)
    for key, value in item.items():
        if value is None and key != "arguments":
            raise Invalid(f"{quoted(key)} has no value; an empty list is written []")
    return fields


def read_context(context: object) -> str:
    if not isinstance(context, Mapping):
        raise Invalid(f"'context' must be a mapping, not {shown(context)}")
    return JsonWriter().write(context)


def _require_no_clash(values: Values, kind: str) -> None:
    outcome = values.get("outcome")
    if kind == "resetAll" and not values[kind]:
        raise Invalid("'resetAll' can only be true")
    if kind == "settle" and outcome not in ("succeeded", "failed"):
        raise Invalid("'settle' needs 'outcome: succeeded' or 'outcome: failed'")
    if kind == "adjust" and "amount" not in values:
        raise Invalid("'adjust' needs an 'amount', which is below zero to give some back")
    if "refused" in values and (clash := {"reported", "as", "try", *_ENDING_KEYS} & values.keys()):
        raise Invalid(f"a refused call leaves no run, so {min(clash)!r} does not go with it")
    if outcome == "pending" and kind != "call":
        raise Invalid("only a 'call' can be left pending")
    if outcome == "pending" and (clash := (values.keys() & _ENDING_KEYS) - {"outcome"}):
        raise Invalid(f"a pending call has not ended: give {min(clash)!r} to its 'end'")
