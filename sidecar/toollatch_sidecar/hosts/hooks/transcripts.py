"""What a host leaves out of its events, and writes in the session's transcript."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI
from toollatch.outcomes.results import parsed
from toollatch.outcomes.table import SUCCEEDED, value_at
from toollatch_sidecar.hosts.hooks.events import BEFORE_TOOL, PROMPT, STOP, HookEvent
from toollatch_sidecar.hosts.hooks.requests import Requests

_Entry = dict[str, object]
# Reads a line of a transcript: None if it is not about the call. The call's start gives an empty
# entry, which ends the search, since anything before it is an earlier call with the same id.
_Reader = Callable[[bytes, str], _Entry | None]

_TRANSCRIPT_TAIL_BYTES = 8 << 20  # an entry holds the command's output
_PAUSES = (0, 0.01, 0.05, 0.2, 0.5)  # a host writes it in the background
_ID_PATHS = {CLAUDE_CODE: "uuid", CODEX: "payload.id", GEMINI_CLI: "id"}
_PROMPTED = "prompted"  # in a bookmark: the host may still be writing a prompt down


def was_rejected(event: HookEvent, call: str) -> bool:
    """Claude Code sends no event when a person declines a call."""
    path = event.text("agent_transcript_path") or event.text("transcript_path")
    decision = _last_entry(path, call, _claude_result).get("permissionDecision")
    return isinstance(decision, dict) and decision.get("decision") == "reject"


def exit_code(event: HookEvent) -> object:
    """Codex gives a hook only a command's output."""
    path, call = event.text("transcript_path"), event.text("tool_use_id")
    return _last_entry(path, call, _codex_command).get("exit_code")


def _codex_command(line: bytes, call: str) -> _Entry | None:
    payload = json.loads(line)["payload"]
    if payload.get("type") == "function_call" and payload["call_id"] == call:
        return {}
    item: _Entry = payload["item"]
    return item if item["type"] == "CommandExecution" and item["id"] == call else None


def _claude_result(line: bytes, call: str) -> _Entry | None:
    entry = json.loads(line)
    blocks = entry["message"]["content"]
    if any(block.get("id") == call for block in blocks):
        return {}
    return entry if [block.get("tool_use_id") for block in blocks] == [call] else None


def _last_entry(path: str, call: str, read: _Reader) -> _Entry:
    """What a transcript says of the call's end. Empty if it says nothing in time."""
    for pause in _PAUSES if call and os.path.isfile(path) else ():
        time.sleep(pause)
        for size in (64 << 10, _TRANSCRIPT_TAIL_BYTES):
            if entry := _last_in_tail(path, size, call, read):
                return entry
    return {}


def _last_in_tail(path: str, size: int, call: str, read: _Reader) -> _Entry | None:
    with open(path, "rb") as transcript:
        transcript.seek(max(transcript.seek(0, os.SEEK_END) - size, 0))
        lines = transcript.read().split(b"\n")
    for line in reversed(lines):
        try:
            if call.encode() in line and (entry := read(line, call)) is not None:
                return entry
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # another kind of entry, or part of one
    return None


def follow_messages(event: HookEvent, host: str, requests: Requests, bookmark: str) -> None:
    """Records the person's messages, before the first call or stop that follows each.

    A prompt's event does not say who wrote it. The transcript does, but only once the model is
    given the prompt. So a bookmark file holds the place in the transcript from which to read on.
    """
    path = event.text("transcript_path")
    if path and event.kind == PROMPT:
        with open(bookmark, "a") as file:  # a place that is there already stays first
            print(os.path.getsize(path) if os.path.isfile(path) else 0, _PROMPTED, file=file)
    if not (path and event.kind in (BEFORE_TOOL, STOP) and os.path.isfile(bookmark)):
        return
    with suppress(FileNotFoundError):
        if not (name := requests.user_event()):
            os.unlink(bookmark)
            return
        with open(bookmark) as file:
            if not (marks := file.read().split()):  # another process has just done this
                return
        for pause in _PAUSES if _PROMPTED in marks else (0,):
            time.sleep(pause)
            messages, lines = _messages_from(host, path, int(marks[0]))
            if messages or event.text("tool_use_id").encode() in lines:
                break
        for id, words in messages.items():
            requests.record_call((name, "", ""), id, SUCCEEDED, words)
        with open(bookmark, "w") as file:
            print(int(marks[0]) + len(lines), file=file)


def _messages_from(host: str, path: str, start: int) -> tuple[dict[str, str], bytes]:
    """The person's messages by their ids, which a fork's copies keep, and the whole lines read."""
    from toollatch.outcomes.prompts import Prompts

    prompts, messages, lines = Prompts(host), {}, b""
    with suppress(FileNotFoundError), open(path, "rb") as transcript:
        prompts.typed_in(parsed(transcript.readline()))  # it says whose transcript this is
        transcript.seek(start)
        lines = transcript.read()
        lines = lines[: lines.rfind(b"\n") + 1]
        for entry in map(parsed, lines.splitlines()):
            if words := prompts.typed_in(entry):
                messages[str(value_at(entry, _ID_PATHS[host]))] = words
    return messages, lines
