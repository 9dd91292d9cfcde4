"""Tells what a record of a recording is: a whole conversation, entries of a log, or spans."""

from itertools import groupby
from typing import Any

from toollatch.authoring.turns import Place, RecordedCall, Trace, TraceBuilder, Turn
from toollatch.errors import InvalidArgument
from toollatch.formats.claude_code import ClaudeCodeLog
from toollatch.formats.codex import CodexLog
from toollatch.formats.events import Entry, Message, id_text, json_text, tool_call
from toollatch.formats.fields import Fields, first, inner, messages_in, objects, time_of
from toollatch.formats.messages import is_reply, read_message
from toollatch.formats.spans import Span, read_spans
from toollatch.formats.unread import require_no_call
from toollatch.outcomes.table import FAILED, SUCCEEDED

_MESSAGES = ("messages", "contents", "traj", "history", "items", "input", "steps", "events")
_REQUESTS = ("request", "body", "values")
_REPLIES = ("choices", "candidates", "output")
_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id")
_GRADING = ("info", "reward_info")  # tau-bench's: the calls in there were expected, and not made
_KNOWN = frozenset(("tools", "tool_choice", "context", *_GRADING))
_MESSAGE_KEYS = ("role", "type", "parts", "content", "kwargs", *_REPLIES)
_PLAIN_KEYS = frozenset(("tool", "result", "ok", "turn", "approved", "time", "context"))
_EXPECTED = "expected a message, a list of messages, or an object with 'messages' or 'calls'"


class NoRecording(InvalidArgument):
    """The record is of no known form, and has no sign of a call."""


class RecordReader:
    """Reads the records of one file, in their order."""

    def __init__(self) -> None:
        self._logs = (ClaudeCodeLog(), CodexLog())

    def read(self, record: object, place: Place, listed: bool) -> Trace | list[Entry] | list[Span]:
        """`listed` is whether the record is an item of an array."""
        if isinstance(record, list):
            record = {"messages": record}
        if not isinstance(record, dict):
            raise NoRecording(_EXPECTED)
        holds_many = "messages" in record or "calls" in record
        if "role" not in record and not holds_many:
            for log in self._logs:
                if (entries := log.entries(record)) is not None:
                    return entries
            if spans := read_spans(record):
                return spans
        is_message = not holds_many and ("role" in record or "type" in record)
        if not is_message and (whole := _whole(record, place)):
            return whole
        if listed or not record.keys().isdisjoint(_MESSAGE_KEYS):
            # Each of Pydantic AI's runs may make up an id of its own.
            id = None if listed and "kind" in record else first(record, _IDS)
            return [Entry(read_message(record), None if id is None else str(id))]
        require_no_call(record)
        raise NoRecording(_EXPECTED)


def _whole(record: Fields, place: Place) -> Trace | None:
    id = id_text(first(record, ("id", *_IDS, "task_id")))
    trace = Trace(id, context=inner(record, "context") or None)
    if "calls" in record:
        trace.by_model = False
        for _, calls in groupby(objects(record["calls"], "'calls'"), _turn_of):
            trace.turns.append(_plain_turn(list(calls), place))
    elif (messages := _messages(record)) is None:
        return None
    else:
        builder = TraceBuilder(trace)
        for number, message in enumerate(messages, 1):
            try:
                builder.add(read_message(message), place)
            except InvalidArgument as error:
                raise InvalidArgument(f"message {number}: {error}") from None
    if trace.turns and not trace.start:
        trace.turns[0].time = time_of(record)
    return trace


def _messages(record: Fields) -> list[Message] | None:
    for holder in (None, *_REQUESTS):
        request = record if holder is None else inner(record, holder)
        if key := _messages_key(request):
            messages = messages_in(request[key], "the messages")
        elif isinstance(request.get(key := "input"), str) and _replies(record):
            messages = [{"role": "user", "content": request[key]}]
        else:
            continue
        replies = _replies(record)
        require_no_call(record, {*_KNOWN, holder or key, *replies}, by_shape=False)
        return [*messages, *replies.values()]
    return None


def _replies(record: Fields) -> dict[str, Message]:
    """The model's reply, which a request log keeps apart from the messages, by its key."""
    found = {key: {key: record[key]} for key in _REPLIES if key in record}
    found["response"] = inner(record, "response")
    return {key: reply for key, reply in found.items() if "role" in reply or is_reply(reply)}


def _messages_key(request: Fields) -> str | None:
    if request.get("messages") is not None:
        return "messages"
    return next((key for key in _MESSAGES if isinstance(request.get(key), list)), None)


def _turn_of(call: Fields) -> object:
    return object() if call.get("turn") is None else call["turn"]


def _plain_turn(calls: list[dict[str, Any]], place: Place) -> Turn:
    context = inner(calls[0], "context") or None
    together = [_plain_call(fields, place, context) for fields in calls]
    return Turn(together, together[0].call.time)


def _plain_call(fields: dict[str, Any], place: Place, context: Any) -> RecordedCall:
    for key in ("ok", "approved"):
        if not isinstance(fields.get(key), bool | None):
            raise InvalidArgument(f"a call's {key!r} must be true, false or null")
    if not isinstance(tool := fields.get("tool"), str) or not tool:
        raise InvalidArgument("a call has no 'tool'")
    if (time := time_of(fields)) is None and fields.get("time") is not None:
        raise InvalidArgument("a call's 'time' must be ISO 8601 or Unix time")
    arguments = first(fields, ("arguments", "input", "args"))
    if arguments is None and fields.keys() <= _PLAIN_KEYS:  # or else another key may hold them
        arguments = ""
    call = tool_call("", tool, arguments, approved=bool(fields.get("approved")), time=time)
    recorded = RecordedCall(call, place, context=context)
    result = json_text(fields.get("result"))
    if fields.get("ok") is not None or ("ok" not in fields and result is not None):
        recorded.ending, recorded.result = SUCCEEDED if fields.get("ok", True) else FAILED, result
    return recorded
