"""Reads the calls and results in a message of any format. Formats may be mixed at any level."""

from toollatch.errors import InvalidArgument
from toollatch.formats import anthropic, bedrock, gemini, langchain, openai, pydantic_ai, vercel
from toollatch.formats.events import (
    Event,
    Notice,
    ToolCall,
    ToolResult,
    UserMessage,
    not_by_person,
    tool_result,
)
from toollatch.formats.fields import Fields, first, inner, objects, text_of, time_of, word
from toollatch.formats.unread import has_call_as_text, require_no_call
from toollatch.outcomes.prompts import PERSONS_NAMES, words_in

_REPLIES = (openai.unwrap, gemini.unwrap, bedrock.unwrap)
_UNWRAPPERS = (langchain.unwrap, openai.unwrap_tau_bench, vercel.unwrap, *_REPLIES)
# Where two formats share a type, the one that tells them apart comes first.
_PART_READERS = tuple(
    f.read_part for f in (anthropic, gemini, openai, pydantic_ai, vercel, bedrock, langchain)
)
_ROLES = {role: role for role in ("assistant", "user", "system", "tool", "function")} | {
    "model": "assistant",
    "developer": "system",
    **langchain.ROLES,
}
_PLAIN_KEYS = frozenset(("role", "content", "tool_calls", "tool_call_id", "name", "function_call"))
_READ_KEYS = frozenset(
    ("role", "type", "content", "parts", "tools", "invalid_tool_calls", "function_call")
)
_AS_TEXT = Notice("a model wrote a call as text, which ran no tool and was not judged")


def read_message(message: Fields, time: float | None = None) -> list[Event]:
    """Takes a message, one of the Responses API's items, or a provider's whole reply."""
    plain = "role" in message and message.keys() <= _PLAIN_KEYS  # most are, and wrap no other
    time = time if plain else time_of(message) or time
    for unwrap in (openai.unwrap_tau_bench,) if plain else _UNWRAPPERS:
        if (messages := unwrap(message)) is not None:
            return [e for each in objects(messages, "messages") for e in read_message(each, time)]
    role = _role(message)
    events = read_part(message) if role is None else _read_with_role(message, role)
    return events if time is None else [e if e.time else e._replace(time=time) for e in events]


def read_part(part: Fields) -> list[Event]:
    kind = word(part, "type")
    for read in () if kind == "text" else _PART_READERS:
        if (events := read(part, kind)) is not None:
            time = time_of(part)
            return [event._replace(time=time) if time else event for event in events]
    if kind != "text":
        require_no_call(part, ("tools",))
    return []


def is_reply(fields: Fields) -> bool:
    return any(unwrap(fields) is not None for unwrap in _REPLIES)


def _role(message: Fields) -> str | None:
    """None for an item, which is a part that stands alone."""
    if role := word(message, "role"):
        if role not in _ROLES:
            raise InvalidArgument(
                "its 'role' is none of system, developer, user, assistant or tool"
            )
        return None if word(message, "type").endswith(("_call", "_output")) else _ROLES[role]
    if kind := word(message, "type"):
        return _ROLES.get(kind) if "content" in message or "tool_calls" in message else None
    if isinstance(first(message, ("parts", "content")), list):
        return pydantic_ai.ROLES.get(word(message, "kind"), "user")
    require_no_call(message)
    raise InvalidArgument("it has neither a 'role' nor a 'type'")


def _read_with_role(message: Fields, role: str) -> list[Event]:
    content = first(message, ("parts", "content"))
    if role in ("tool", "function"):
        return _results(message, content)
    parts = content if isinstance(content, list) else [content]
    events = [event for part in parts if isinstance(part, dict) for event in read_part(part)]
    if calls := _listed_calls(message):
        # Some loggers keep a call in both forms.
        ids, names = {call.id for call in calls}, {call.name for call in calls}
        events = [*(event for event in events if not _is_among(event, ids, names)), *calls]
    elif not events:
        if not message.get("invalid_tool_calls"):
            require_no_call(message, _READ_KEYS)
        if role == "user":
            by_person = message.get("name") in PERSONS_NAMES
            by_person &= "lc_source" not in inner(message, "additional_kwargs")
            return [UserMessage(content, words_in(content) if by_person else None)]
    elif role == "system" and any(isinstance(event, ToolResult) for event in events):
        events = list(map(not_by_person, events))  # Pydantic AI passes on a tool's files so
    if content and role == "assistant" and has_call_as_text(text_of(content)):
        events.append(_AS_TEXT)
    return events


def _listed_calls(message: Fields) -> list[ToolCall]:
    # LangChain's messages from before `tool_calls` have only the provider's own.
    raw = {} if message.get("invalid_tool_calls") else inner(message, "additional_kwargs")
    for holder in (message, raw):
        if calls := holder.get("tool_calls"):
            return [openai.chat_call(call) for call in objects(calls, "'tool_calls'")]
        if call := holder.get("function_call"):
            # Some gateways write one with empty fields where there is no call.
            made = (each for each in objects([call], "'function_call'") if any(each.values()))
            return list(map(openai.chat_call, made))
    return []


def _is_among(event: Event, ids: set[str], names: set[str]) -> bool:
    if not isinstance(event, ToolCall):
        return False
    return event.id in ids if event.id and "" not in ids else event.name in names


def _results(message: Fields, content: object) -> list[Event]:
    id = message.get("tool_call_id")
    if id is None and isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and _may_be_result(part))
        events = [event for part in parts for event in read_part(part)]
        if any(isinstance(event, ToolResult) for event in events):
            return events
    failed = message.get("is_error") or message.get("error") or word(message, "status") == "error"
    name = first(message, ("name", "tool_name"))
    return [tool_result(message.get("id") if id is None else id, content, not failed, name)]


def _may_be_result(part: Fields) -> bool:
    """A tool's own output may be any list, and may well look like a call."""
    signs = (word(part, "type"), *part)
    return any(sign.lower().endswith(("result", "response", "-error")) for sign in signs)
