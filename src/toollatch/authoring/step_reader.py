"""Reads the steps of one scenario."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from toollatch.authoring import steps
from toollatch.authoring.steps import Player
from toollatch.core._core import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.manifest import parse_duration
from toollatch.manifest.parsed import Bare, JsonWriter
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.values import as_list, read_choice, read_fields, read_flag, read_name
from toollatch.rules import Rules
from toollatch.text import quoted

_ENDING_KEYS = ("outcome", "result", "stored", "warns")
_VERDICT_KEYS = ("reported", "because", "message", "rule", "cause")
_CALL_KEYS = ("arguments", "approved", "approval", "as", *_ENDING_KEYS, *_VERDICT_KEYS)
_TURN_KEYS = ("call", "refused", "earlier", *_CALL_KEYS)
_QUERY_KEYS = ("available", "unfinished", "listed", "hidden")
_STEP_KEYS = {
    "call": (*_TURN_KEYS, "context"),
    "together": ("together", "context"),
    "record": ("record", *_CALL_KEYS, "context"),
    "user": ("user", "warns", *_VERDICT_KEYS, "context"),
    "end": ("end", *_ENDING_KEYS, "context"),
    "settle": ("settle", "outcome", "warns"),
    "wait": ("wait",),
    "reset": ("reset",),
    "resetAll": ("resetAll",),
    **dict.fromkeys(_QUERY_KEYS, (*_QUERY_KEYS, "context")),
    "fork": ("fork", "context"),
    "conversation": ("conversation", "context"),
    "context": ("context",),
}
_ANY_STEP_KEY = tuple(dict.fromkeys(key for keys in _STEP_KEYS.values() for key in keys))


class StepReader:
    def __init__(self, rules: Rules) -> None:
        self._tools = dict.fromkeys(tool.name for tool in rules.tools)
        self._user_event = rules.user_event
        self._conversation = steps.FIRST_CONVERSATION
        self._labels: dict[str, set[str]] = {self._conversation: set()}  # by conversation

    def read(self, item: object, where: str) -> steps.Step:
        fields = read_mapping(item, _ANY_STEP_KEY)
        kind = next((kind for kind in _STEP_KEYS if kind in fields), None)
        if kind is None:
            raise Invalid(f"a step needs one of: {', '.join(_STEP_KEYS)}")
        if stray := [key for key in fields if key not in _STEP_KEYS[kind]]:
            raise Invalid(f"{stray[0]!r} does not go with {kind!r}; does it start a new step?")
        value, context = fields[kind], read_context(fields)
        calls = []
        play: Callable[[Player], steps.Difference | None]
        match kind:
            case "call" | "together":
                items = [fields]
                if kind == "together":
                    items = [read_mapping(call, _TURN_KEYS) for call in _some(value, kind)]
                calls = [self._call(call, "call") for call in items]
                play = partial(Player.call, calls=calls)
            case "record" | "user":
                fields |= self._message(value) if kind == "user" else {}
                calls = [self._call(fields, "record")]
                play = partial(Player.record, planned=calls[0], end=_end(fields))
            case "end":
                play = partial(Player.end, label=self._label(value), end=_end(fields))
            case "settle":
                if _optional(fields, "outcome", _outcome_word) not in ("succeeded", "failed"):
                    raise Invalid("'settle' needs 'outcome: succeeded' or 'outcome: failed'")
                play = partial(Player.settle, label=self._label(value), end=_end(fields))
            case "wait":
                play = partial(Player.wait, seconds=parse_duration(value))
            case "reset":
                play = partial(Player.reset, tools=self._names(_some(value, kind)))
            case "resetAll":
                if not read_flag(value):
                    raise Invalid("'resetAll' can only be true")
                play = partial(Player.reset, tools=())
            case "fork":
                play = partial(Player.fork, name=self._fork(read_name(value)), context=context)
            case "conversation" | "context":
                self._conversation = read_name(fields.get("conversation", self._conversation))
                play = partial(Player.switch, conversation=self._conversation, context=context)
                self._labels.setdefault(self._conversation, set())
            case _:
                names = {key: self._names(fields[key]) for key in _QUERY_KEYS if key in fields}
                play = partial(Player.query, expected=names)
        return steps.Step(where, play, context, calls)

    def _message(self, text: object) -> dict[str, str]:
        if not self._user_event:
            raise Invalid("'user' needs an entry with 'event: userMessage' in the manifest")
        if not isinstance(text, str):
            raise Invalid(f"'user' takes the text that the person sent, not {shown(text)}")
        return {"record": self._user_event, "result": str(text)}

    def _label(self, value: object) -> str:
        if (label := read_name(value)) not in self._labels[self._conversation]:
            raise Invalid(f"no earlier step starts a run called {quoted(label)} here")
        return label

    def _fork(self, name: str) -> str:
        if name in self._labels:
            raise Invalid(f"a fork needs a new name, and {quoted(name)} is in use")
        self._labels[name] = set(self._labels[self._conversation])
        self._conversation = name
        return name

    def _call(self, fields: dict[str, Any], kind: str) -> steps.PlannedCall:
        if kind not in fields:
            raise Invalid(f"each of the calls needs {kind!r}")
        refused = "refused" in fields
        pending = _optional(fields, "outcome", _outcome_word) == "pending"
        if refused and (clash := {"reported", "as", *_ENDING_KEYS} & fields.keys()):
            raise Invalid(f"a refused call leaves no run, so {min(clash)!r} does not go with it")
        if pending and (clash := {"result", "stored", "warns"} & fields.keys()):
            raise Invalid(f"a pending call has not ended: give {min(clash)!r} to its 'end'")
        tool = read_name(fields[kind])
        label = read_name(fields.get("as", tool))
        if not refused:
            self._labels[self._conversation].add(label)
        expected = steps.Expected(
            allowed=not refused,
            reason=_optional(fields, "refused" if refused else "reported", _reason),
            because=_optional(fields, "because", self._names),
            message=_optional(fields, "message", read_name) or "",
            rule=_optional(fields, "rule", read_name),
            cause=_optional(fields, "cause", _error_text),
            earlier=_optional(fields, "earlier", _earlier),
        )
        approved = bool(_optional(fields, "approved", read_flag))
        approval = _optional(fields, "approval", read_name) or ""
        arguments = _optional(fields, "arguments", _json_or_text)
        call = Call(tool, arguments, approved, approval=approval)
        return steps.PlannedCall(call, label, expected, None if pending else _end(fields))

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


def read_context(fields: dict[str, Any]) -> str | None:
    if not isinstance(context := fields.get("context", {}), Mapping):
        raise Invalid(f"'context' must be a mapping, not {shown(context)}")
    return JsonWriter().write(context) if "context" in fields else None


def _optional(fields: dict[str, Any], key: str, read: Callable[[object], Any]) -> Any:
    return read(fields[key]) if key in fields else None


def _some(value: object, key: str) -> list[object]:
    if not (items := list(as_list(value))):
        raise Invalid(f"{key!r} is empty")
    return items


def _typed(value: object) -> object:
    return value.typed() if isinstance(value, Bare) else value


def _json_or_text(value: object) -> str:
    """Text stays as it is, so that a scenario can send bad arguments, or a plain result."""
    return str(value) if isinstance(_typed(value), str) else JsonWriter().write(value)


def _earlier(value: object) -> str | Literal[False]:
    return False if _typed(value) is False else _json_or_text(value)


def _error_text(value: object) -> str | None:
    """Text that the error must hold: `true` takes any error, and `false` none."""
    if isinstance(flag := _typed(value), bool):
        return "" if flag else None
    return read_name(value)


def _reason(value: object) -> Reason:
    return Reason[read_choice(value, [reason.name for reason in Reason])]


def _outcome_word(value: object) -> str:
    return read_choice(value, ("succeeded", "failed", "unknown", "pending"))


def _outcome(value: object) -> Outcome:
    if (word := _outcome_word(value)) == "pending":
        raise Invalid("only a 'call' can be left pending")
    return Outcome[word.upper()]


def _end(fields: dict[str, Any]) -> steps.PlannedEnd:
    return steps.PlannedEnd(
        outcome=_outcome(fields.get("outcome", "succeeded")),
        result=_optional(fields, "result", _json_or_text),
        stored=_optional(fields, "stored", _outcome),
        warns=_optional(fields, "warns", _error_text),
    )
