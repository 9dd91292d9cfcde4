"""How a call ended. Each host reports a shell command's failure in its own way."""
# pathlib is slow to import.
# ruff: noqa: PTH113, PTH123

import json
import os
import re
import time
from collections.abc import Callable

from toollatch_sidecar.hosts.hooks.events import CODEX, Event, as_json
from toollatch_sidecar.hosts.hooks.requests import DOUBT, ERROR, SUCCESS, Ending

_Entry = dict[str, object]
# Reads a line of a transcript: None if it is not about the call. The call's start gives an empty
# entry, which ends the search, since anything before it is an earlier call with the same id.
_Reader = Callable[[bytes, str], _Entry | None]

_TRANSCRIPT_TAIL_BYTES = 8 << 20  # an entry holds the command's output
_TRANSCRIPT_PAUSES = (0, 0.01, 0.05, 0.2, 0.5)  # a host writes it in the background
_CLAUDE_SHELLS = "Bash", "PowerShell"
_TIMED_OUT, _SIGNALLED = 124, 128  # exit codes: the first, and those above the second
# A host reports a call that got no answer as it does a tool's own error. Only the words differ.
_NO_ANSWER = (
    r"(?i)^MCP (server|error -32)|timed out|timeout|connection (closed|lost|reset)|ECONNRESET"
    r"|socket|transport|fetch failed|HTTP error|aborted|interrupted|killed"
    r'|"response":\{"error":'  # Gemini CLI's, for whatever its MCP client threw
)


def result_of(event: Event) -> str:
    result = event.fields.get("tool_response", event.fields.get("error"))
    return result if isinstance(result, str) else as_json(result)


def ending_of(event: Event, host: str) -> Ending:
    response = event.fields.get("tool_response")
    if event.name == "PostToolUseFailure":
        return DOUBT if event.fields.get("is_interrupt") else _claude_error(event)
    if host == CODEX and event.tool == "Bash":
        return _exited(_codex_exit_code(event))
    if event.tool == "run_shell_command":
        return _gemini_command(response if isinstance(response, dict) else {})
    if not isinstance(response, dict):
        return SUCCESS
    if event.name == "AfterTool" and (error := response.get("error")):
        return _reported(str(error))
    if event.tool in _CLAUDE_SHELLS:
        return DOUBT if response.get("interrupted") or response.get("backgroundTaskId") else SUCCESS
    return ERROR if response.get("isError") is True else SUCCESS  # an MCP server's


def was_rejected(event: Event, call: str) -> bool:
    """Claude Code sends no event when a person declines a call. Its transcript says so."""
    path = event.text("agent_transcript_path") or event.text("transcript_path")
    decision = _last_entry(path, call, _claude_result).get("permissionDecision")
    return isinstance(decision, dict) and decision.get("decision") == "reject"


def _exited(code: object) -> Ending:
    if not isinstance(code, int) or code == _TIMED_OUT or not 0 <= code <= _SIGNALLED:
        return DOUBT
    return ERROR if code else SUCCESS


def _reported(error: str) -> Ending:
    return DOUBT if re.search(_NO_ANSWER, error) else ERROR


def _claude_error(event: Event) -> Ending:
    error = event.text("error")
    if event.tool not in _CLAUDE_SHELLS:
        return _reported(error)
    code = re.match(r"Exit code ([1-9]\d{0,9})", error)
    return _exited(int(code[1])) if code and "Command timed out" not in error else DOUBT


def _gemini_command(response: dict[str, object]) -> Ending:
    """Gemini CLI says how a command ended only in its report to the model."""
    report = str(response.get("llmContent"))
    # With no output first, it was cancelled, is in the background, or was summarised by a model.
    if response.get("error") or not re.match(r"(<untrusted_context.*\n)?Output: ", report):
        return DOUBT
    if re.search(r"(?m)^Signal: (?!\(none\))", report):
        return DOUBT
    codes = re.findall(r"(?m)^Exit Code: (?!0$)(.{0,9})", report)  # the output may hold one too
    return _exited(int(codes[-1]) if codes[-1].isdecimal() else None) if codes else SUCCESS


def _codex_exit_code(event: Event) -> object:
    """Codex gives a hook only the output. The exit code is in the session's transcript."""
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
    for pause in _TRANSCRIPT_PAUSES if call and os.path.isfile(path) else ():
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
