"""What a host leaves out of its events, and writes in the session's transcript."""
# pathlib is slow to import.
# ruff: noqa: PTH113, PTH123

import json
import os
import time
from collections.abc import Callable

from toollatch_sidecar.hosts.hooks.events import HookEvent

_Entry = dict[str, object]
# Reads a line of a transcript: None if it is not about the call. The call's start gives an empty
# entry, which ends the search, since anything before it is an earlier call with the same id.
_Reader = Callable[[bytes, str], _Entry | None]

_TRANSCRIPT_TAIL_BYTES = 8 << 20  # an entry holds the command's output
PAUSES = (0, 0.01, 0.05, 0.2, 0.5)  # a host writes it in the background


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
    for pause in PAUSES if call and os.path.isfile(path) else ():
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
