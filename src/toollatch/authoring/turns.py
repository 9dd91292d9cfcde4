"""Puts a recorded conversation's calls into turns, and gives each call its result."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.formats.events import Event, ToolCall, ToolResult, UserMessage, json_text
from toollatch.formats.fields import first, inner, time_of

_OUTCOMES = {True: Outcome.SUCCEEDED, False: Outcome.FAILED, None: Outcome.UNKNOWN}


@dataclass(slots=True)
class RecordedCall:
    call: ToolCall
    line: int
    outcome: Outcome | None = None  # until its result is seen
    result: str | None = None
    ended: float | None = None
    context: dict[str, Any] | None = None


@dataclass(slots=True)
class Turn:
    """Calls that were made together. A user's message has none."""

    calls: list[RecordedCall]
    time: float | None = None


@dataclass(slots=True)
class Trace:
    id: str
    turns: list[Turn] = field(default_factory=list)
    context: dict[str, Any] | None = None
    by_model: bool = True  # in the plain form, the host's own events may be among the calls
    stray_results: int = 0  # they answer no call


class TraceBuilder:
    """A result whose text starts with `error_prefix` is a failure."""

    def __init__(self, trace: Trace, error_prefix: str) -> None:
        self.trace = trace
        self._error_prefix = error_prefix
        self._turn_is_open = False  # nothing has answered the latest calls yet
        self._waiting: defaultdict[tuple[str, str], deque[RecordedCall]] = defaultdict(deque)
        self._keys_in_turn: set[tuple[str, str]] = set()
        self._seen: set[object] = set()

    def add(self, events: Iterable[Event], line: int) -> None:
        for event in events:
            if isinstance(event, ToolCall):
                self._called(RecordedCall(event, line))
            elif isinstance(event, ToolResult):
                self._answered(event)
            else:
                self.trace.turns.append(Turn([], event.time))
                self._turn_is_open = False

    def is_new(self, key: object) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    def add_unseen(self, events: Iterable[Event], line: int) -> None:
        """For a span, which holds the conversation so far all over again."""
        occurrences: Counter[object] = Counter()
        for event in events:
            key = _identity(event)
            occurrences[key] += 1
            if self.is_new((key, occurrences[key])):
                self.add([event], line)

    def add_plain(self, calls: list[dict[str, Any]], line: int) -> None:
        def turn_of(call: dict[str, Any]) -> object:
            return object() if call.get("turn") is None else call["turn"]

        self.trace.by_model = False
        for _, together in groupby(calls, turn_of):
            turn = [self._plain_call(fields, line) for fields in together]
            self.trace.turns.append(Turn(turn, turn[0].call.time))

    def _plain_call(self, fields: dict[str, Any], line: int) -> RecordedCall:
        for key in ("ok", "approved"):
            if not isinstance(fields.get(key), bool | None):
                raise InvalidArgument(f"a call's {key!r} must be true, false or null")
        if not isinstance(tool := fields.get("tool"), str) or not tool:
            raise InvalidArgument("a call has no 'tool'")
        if (time := time_of(fields)) is None and fields.get("time") is not None:
            raise InvalidArgument("a call's 'time' must be ISO 8601 or Unix time")
        arguments = json_text(first(fields, ("arguments", "input", "args"))) or ""
        call = ToolCall("", tool, arguments, approved=bool(fields.get("approved")), time=time)
        recorded = RecordedCall(call, line, context=inner(fields, "context") or None)
        result = json_text(fields.get("result"))
        if fields.get("ok") is not None or ("ok" not in fields and result is not None):
            self._end(recorded, ToolResult("", result, fields.get("ok", True)))
        return recorded

    def _called(self, recorded: RecordedCall) -> None:
        call = recorded.call
        if not self._turn_is_open:
            self.trace.turns.append(Turn([], call.time))
            self._turn_is_open = True
            self._keys_in_turn.clear()
        self.trace.turns[-1].calls.append(recorded)
        for key in (("id", call.id), ("name", call.name), ("name", "")):
            # Providers reuse ids, so a result belongs to the latest turn that used its id.
            if key not in self._keys_in_turn:
                self._keys_in_turn.add(key)
                self._waiting[key].clear()
            self._waiting[key].append(recorded)

    def _answered(self, result: ToolResult) -> None:
        self._turn_is_open = False
        by_id = bool(result.id) and ("id", result.id) in self._waiting
        waiting = self._waiting.get(("id", result.id) if by_id else ("name", result.name), deque())
        while waiting and waiting[0].outcome is not None:
            waiting.popleft()
        if waiting and (by_id or not (result.id and waiting[0].call.id)):
            self._end(waiting.popleft(), result)
        else:
            self.trace.stray_results += not by_id

    def _end(self, recorded: RecordedCall, result: ToolResult) -> None:
        failed = self._error_prefix and (result.text or "").lstrip().startswith(self._error_prefix)
        recorded.outcome = Outcome.FAILED if failed else _OUTCOMES[result.ok]
        recorded.result, recorded.ended = result.text, result.time


def _identity(event: Event) -> object:
    if isinstance(event, UserMessage):
        return hash(json.dumps(event.content, sort_keys=True))
    if isinstance(event, ToolCall):
        return "call", event.name, event.id or hash(event.arguments)
    return "result", event.id or hash((event.name, event.text))
