"""Reads recorded conversations from JSON Lines. No error quotes a record: it holds arguments."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from toollatch.core.call import Call
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument

_OUTCOMES = {True: Outcome.SUCCEEDED, False: Outcome.FAILED, None: Outcome.UNKNOWN}


class TraceError(InvalidArgument):
    """A record cannot be read. The text names its line."""


@dataclass(slots=True)
class RecordedCall:
    call: Call
    outcome: Outcome = Outcome.UNKNOWN  # until its result is seen


class Trace(NamedTuple):
    id: str
    line: int
    turns: list[list[RecordedCall]]  # the calls that were made together; none for a user's message
    by_model: bool  # in the plain form, the host's own events may be among the calls


def read_traces(lines: Iterable[bytes], error_prefix: str = "") -> Iterator[Trace]:
    """In a list of messages, a result whose text starts with `error_prefix` is a failure."""
    for number, line in enumerate(lines, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                yield _trace(json.loads(text), number, error_prefix)
        except UnicodeDecodeError:
            raise TraceError(f"line {number}: the text is not UTF-8; save it as UTF-8") from None
        except json.JSONDecodeError as error:
            raise TraceError(
                f"line {number}, column {error.colno}: not valid JSON: {error.msg}; "
                "each line must hold one whole conversation"
            ) from None
        except RecursionError:
            raise TraceError(f"line {number}: it is nested too deeply") from None
        except ValueError as error:
            raise TraceError(f"line {number}: {error}") from None


def _trace(record: object, line: int, error_prefix: str) -> Trace:
    if isinstance(record, list):
        record = {"messages": record}
    if not isinstance(record, dict) or not ("calls" in record or "messages" in record):
        raise InvalidArgument(
            "expected a list of messages, or an object with 'messages' or 'calls'"
        )
    name = "" if record.get("id") is None else str(record["id"])
    if "calls" in record:
        return Trace(name, line, _plain_turns(_objects(record["calls"], "'calls'")), False)
    reader = _MessageReader(error_prefix)
    for number, message in enumerate(_objects(record["messages"], "the messages"), 1):
        try:
            reader.read(message)
        except InvalidArgument as error:
            raise InvalidArgument(f"message {number}: {error}") from None
    return Trace(name, line, reader.turns, True)


def _objects(items: object, what: str) -> list[dict[str, Any]]:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidArgument(f"{what} must be a list of objects")
    return items


def _call(fields: dict[str, Any], name_key: str, approved: bool = False) -> Call:
    if not isinstance(name := fields.get(name_key), str) or not name:
        raise InvalidArgument(f"a call has no {name_key!r}")
    arguments = next((fields[key] for key in ("arguments", "input", "args") if key in fields), "")
    return Call(name, arguments if isinstance(arguments, str) else json.dumps(arguments), approved)


def _plain_turns(calls: list[dict[str, Any]]) -> list[list[RecordedCall]]:
    def turn_of(call: dict[str, Any]) -> object:
        return object() if call.get("turn") is None else call["turn"]

    return [[_plain_call(call) for call in turn] for _, turn in groupby(calls, turn_of)]


def _plain_call(fields: dict[str, Any]) -> RecordedCall:
    for key in ("ok", "approved"):
        if not isinstance(fields.get(key), bool | None):
            raise InvalidArgument(f"a call's {key!r} must be true, false or null")
    call = _call(fields, "tool", bool(fields.get("approved")))
    return RecordedCall(call, _OUTCOMES[fields.get("ok")])


class _MessageReader:
    """Knows OpenAI's chat messages and Responses items, and Anthropic's content blocks."""

    def __init__(self, error_prefix: str) -> None:
        self.turns: list[list[RecordedCall]] = []
        self._error_prefix = error_prefix
        self._turn_is_open = False  # nothing has answered the latest calls yet
        self._unanswered: defaultdict[str, deque[RecordedCall]] = defaultdict(deque)
        self._ids_in_turn: set[str] = set()

    def read(self, message: dict[str, Any]) -> None:
        role, kind, content = _word(message, "role"), _word(message, "type"), message.get("content")
        blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
        if not role and not kind:
            raise InvalidArgument("it has neither a 'role' nor a 'type'")
        if kind == "function_call":
            self._called(message, message.get("call_id"))
        elif kind == "function_call_output":
            self._answered(message, message.get("call_id"), message.get("output"))
        elif role == "tool":
            self._answered(message, message.get("tool_call_id", message.get("id")), content)
        elif role == "function":
            self._answered(message, None, content)
        elif role == "assistant":
            self._read_calls(message, blocks)
        elif role == "user":
            results = [block for block in blocks if _word(block, "type") == "tool_result"]
            for result in results:
                self._answered(result, result.get("tool_use_id"), result.get("content"))
            if not results:
                self.turns.append([])
                self._turn_is_open = False
        elif role not in ("", "system", "developer"):
            raise InvalidArgument(
                "its 'role' is none of system, developer, user, assistant or tool"
            )

    def _read_calls(self, message: dict[str, Any], blocks: list[dict[str, Any]]) -> None:
        # Some loggers keep a call in both forms.
        calls = _objects(message.get("tool_calls") or [], "'tool_calls'") or [
            block for block in blocks if _word(block, "type") == "tool_use"
        ]
        if not calls and message.get("function_call"):
            calls = _objects([message["function_call"]], "'function_call'")
        for call in calls:
            function = call.get("function")
            self._called(function if isinstance(function, dict) else call, call.get("id"))

    def _called(self, fields: dict[str, Any], call_id: object) -> None:
        if not self._turn_is_open:
            self.turns.append([])
            self._turn_is_open = True
            self._ids_in_turn.clear()
        recorded = RecordedCall(_call(fields, "name"))
        self.turns[-1].append(recorded)
        # Providers reuse ids, so a result belongs to the latest turn that used its id.
        key = str(call_id)
        if key not in self._ids_in_turn:
            self._ids_in_turn.add(key)
            self._unanswered[key].clear()
        self._unanswered[key].append(recorded)

    def _answered(self, result: dict[str, Any], call_id: object, content: object) -> None:
        self._turn_is_open = False
        if waiting := self._unanswered[str(call_id)]:
            failed = result.get("is_error") or _word(result, "status") == "error"
            if self._error_prefix and _text(content).lstrip().startswith(self._error_prefix):
                failed = True
            waiting.popleft().outcome = _OUTCOMES[not failed]


def _word(fields: dict[str, Any], key: str) -> str:
    return str(fields.get(key) or "").strip().lower()


def _text(content: object) -> str:
    if isinstance(content, list) and content and isinstance(content[0], dict):
        content = content[0].get("text")
    return content if isinstance(content, str) else ""
