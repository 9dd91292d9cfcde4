"""Claude Code's session logs, and what it prints with `--output-format stream-json`."""

from toollatch.formats.events import Entry, Message, id_text
from toollatch.formats.fields import Fields, first, inner, time_of, word

# These speak of calls that the messages hold.
_REPORTS = ("attachment", "progress", "result", "stream_event", "system", "tool_progress")
_NOT_FROM_THE_USER = ("isMeta", "isCompactSummary", "isSidechain", "parent_tool_use_id")


def entries(record: Fields) -> list[Entry] | None:
    session = first(record, ("sessionId", "session_id"))
    kind = word(record, "type")
    if kind == "progress" and (of_subagent := inner(inner(record, "data"), "message")):
        if "role" in of_subagent:
            of_subagent = {"type": of_subagent["role"], "message": of_subagent}
        return entries({**of_subagent, "sessionId": session, "isSidechain": True})
    if kind in ("user", "assistant") and (message := inner(record, "message")):
        message = _with_tools_result({"role": kind, **message}, record)
        if kind == "user" and any(record.get(key) for key in _NOT_FROM_THE_USER):
            message["role"] = "system"
        conversation = None if session is None else str(session)
        return [Entry([message], conversation, time_of(record), id_text(record.get("uuid")))]
    return [] if session is not None and kind in _REPORTS else None


def _with_tools_result(message: Message, record: Fields) -> Message:
    """Rules read the result as hooks get it, which is not the text that the model got."""
    match message.get("content"), inner(record, "toolUseResult", "tool_use_result"):
        case [{"type": "tool_result"} as block], result if result:
            message["content"] = [{**block, "content": result}]
    return message
