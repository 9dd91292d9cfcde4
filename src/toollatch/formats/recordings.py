"""Tells what a record of a recording is: a whole conversation, entries of a log, or spans."""

from typing import Any, NamedTuple

from toollatch.errors import InvalidArgument
from toollatch.formats import tau_bench
from toollatch.formats.claude_code import ClaudeCodeLog
from toollatch.formats.codex import CodexLog
from toollatch.formats.events import Entry, Message, id_text
from toollatch.formats.fields import Fields, first, inner, messages_in, objects, time_of
from toollatch.formats.messages import is_reply, read_message
from toollatch.formats.spans import Span, read_spans
from toollatch.formats.unread import require_no_call

COLLECTIONS = ("conversations", tau_bench.EPISODES)  # an object's key for many conversations

_MESSAGES = (
    "messages",
    "contents",
    tau_bench.MESSAGES,
    "history",
    "items",
    "input",
    "steps",
    "events",
)
_REQUESTS = ("request", "body", "values")
_REPLIES = ("choices", "candidates", "output")
_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id")
_KNOWN = frozenset(("tools", "tool_choice", "context", *tau_bench.GRADING))
_MESSAGE_KEYS = ("role", "type", "parts", "content", "kwargs", *_REPLIES)
_EXPECTED = "expected a message, a list of messages, or an object with 'messages' or 'calls'"


class WholeConversation(NamedTuple):
    id: str
    messages: list[Message]
    calls: list[Message] | None = None  # in the plain form, which has no messages
    context: dict[str, Any] | None = None
    time: float | None = None


class NoRecording(InvalidArgument):
    """The record is of no known form, and has no sign of a call."""


class RecordReader:
    """Reads the records of one file, in their order."""

    def __init__(self) -> None:
        self._logs = (ClaudeCodeLog(), CodexLog())

    def read(self, record: object, listed: bool) -> WholeConversation | list[Entry] | list[Span]:
        """`listed` is whether the record is an item of an array."""
        if isinstance(record, list):
            return WholeConversation("", objects(record, "the messages"))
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
        if not is_message and (whole := _whole(record)):
            return whole
        if listed or not record.keys().isdisjoint(_MESSAGE_KEYS):
            # Each of Pydantic AI's runs may make up an id of its own.
            id = None if listed and "kind" in record else first(record, _IDS)
            return [Entry(read_message(record), None if id is None else str(id))]
        require_no_call(record)
        raise NoRecording(_EXPECTED)


def _whole(record: Fields) -> WholeConversation | None:
    id = id_text(first(record, ("id", *_IDS, tau_bench.ID)))
    context, time = inner(record, "context") or None, time_of(record)
    if "calls" in record:
        return WholeConversation(id, [], objects(record["calls"], "'calls'"), context, time)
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
        return WholeConversation(id, [*messages, *replies.values()], None, context, time)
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
