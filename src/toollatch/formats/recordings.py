"""Tells what a record of a recording is: a whole conversation, or entries of a log."""

import json
from typing import Any, NamedTuple

from toollatch.errors import InvalidArgument
from toollatch.formats import claude_code, codex, opentelemetry, tau_bench
from toollatch.formats.events import Entry, Message, id_text
from toollatch.formats.fields import Fields, first, inner, objects, time_of
from toollatch.formats.messages import is_reply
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
_LOGS = (claude_code.entries, codex.entries, opentelemetry.entries)


class WholeConversation(NamedTuple):
    id: str
    messages: list[Message]
    calls: list[Message] | None = None  # in the plain form, which has no messages
    context: dict[str, Any] | None = None
    time: float | None = None


def read_record(record: object, listed: bool) -> WholeConversation | list[Entry]:
    """`listed` is whether the record is an item of an array."""
    if isinstance(record, list):
        return WholeConversation("", objects(record, "the messages"))
    if isinstance(record, dict):
        for read in () if "messages" in record or "calls" in record else _LOGS:
            if (entries := read(record)) is not None:
                return entries
        if whole := _whole(record):
            return whole
        if listed or record.keys() & {"role", "type", "parts", "content", "kwargs", *_REPLIES}:
            # Each of Pydantic AI's runs may make up an id of its own.
            id = None if listed and "kind" in record else first(record, _IDS)
            return [Entry([record], None if id is None else str(id))]
        require_no_call(record)
    raise InvalidArgument(
        "expected a message, a list of messages, or an object with 'messages' or 'calls'"
    )


def _whole(record: Fields) -> WholeConversation | None:
    id = id_text(first(record, ("id", *_IDS, tau_bench.ID)))
    context, time = inner(record, "context") or None, time_of(record)
    if "calls" in record:
        return WholeConversation(id, [], objects(record["calls"], "'calls'"), context, time)
    if "messages" not in record and ("role" in record or "type" in record):
        return None
    for holder in (None, *_REQUESTS):
        request = record if holder is None else inner(record, holder)
        if key := _messages_key(request):
            replies = _replies(record)
            require_no_call(record, {*_KNOWN, holder or key, *replies}, by_shape=False)
            messages = [*_parsed(request[key]), *replies.values()]
            return WholeConversation(id, messages, None, context, time)
    return None


def _replies(record: Fields) -> dict[str, Message]:
    """A log of requests has the last turn apart. Gives it, by the key that it stands under."""
    found = {key: {key: record[key]} for key in _REPLIES if key in record}
    found["response"] = inner(record, "response")
    return {key: reply for key, reply in found.items() if "role" in reply or is_reply(reply)}


def _messages_key(request: Fields) -> str | None:
    if request.get("messages") is not None:
        return "messages"
    return next((key for key in _MESSAGES if isinstance(request.get(key), list)), None)


def _parsed(messages: object) -> list[Message]:
    if isinstance(messages, str) and messages.startswith("["):  # as a table's export has them
        try:
            messages = json.loads(messages)
        except json.JSONDecodeError:
            raise InvalidArgument("the messages are text, and not valid JSON") from None
    return objects(messages, "the messages")
