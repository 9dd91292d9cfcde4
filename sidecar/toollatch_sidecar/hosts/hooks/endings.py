"""How a call ended. Each host reports a shell command's failure in its own way."""
# pathlib is slow to import.
# ruff: noqa: PTH113, PTH123

import json
import os
import time

from toollatch_sidecar.hosts.hooks.events import CODEX, Event, as_json
from toollatch_sidecar.hosts.hooks.requests import DOUBT, ERROR, SUCCESS, Ending

_TRANSCRIPT_TAIL_BYTES = 8 << 20  # an entry holds the command's output
_TRANSCRIPT_PAUSES = (0, 0.01, 0.05, 0.2, 0.5)  # Codex writes it from another thread


def result_of(event: Event) -> str:
    result = event.fields.get("tool_response", event.fields.get("error"))
    return result if isinstance(result, str) else as_json(result)


def ending_of(event: Event, host: str) -> Ending:
    response = event.fields.get("tool_response")
    if event.name == "PostToolUseFailure":
        return DOUBT if event.fields.get("is_interrupt") else ERROR
    if host == CODEX and event.tool == "Bash":
        code = _codex_exit_code(event)
        return DOUBT if code is None else SUCCESS if code == 0 else ERROR
    if not isinstance(response, dict):
        return SUCCESS
    if event.name == "AfterTool" and response.get("error"):
        return ERROR
    if event.tool == "run_shell_command":
        return _gemini_command(str(response.get("llmContent")))
    if event.tool in ("Bash", "PowerShell"):
        return DOUBT if response.get("interrupted") or response.get("backgroundTaskId") else SUCCESS
    return ERROR if response.get("isError") is True else SUCCESS  # an MCP server's


def _gemini_command(report: str) -> Ending:
    """Gemini CLI says how a command ended only in its report to the model."""
    lines = report.split("\n")
    if lines[0].startswith("<untrusted_context") and "\nOutput: " not in "\n".join(lines[:2]):
        return DOUBT  # cancelled, in the background, or summarised by a model
    if any(line.startswith("Signal: ") and line != "Signal: (none)" for line in lines):
        return DOUBT
    failed = any(line.startswith("Exit Code: ") and line != "Exit Code: 0" for line in lines)
    return ERROR if failed else SUCCESS


def _codex_exit_code(event: Event) -> object:
    """Codex gives a hook only the output. The exit code is in the session's transcript."""
    path, call = event.text("transcript_path"), event.text("tool_use_id")
    for pause in _TRANSCRIPT_PAUSES if call and os.path.isfile(path) else ():
        time.sleep(pause)
        for size in (64 << 10, _TRANSCRIPT_TAIL_BYTES):
            if item := _last_command(path, size, call):
                return item.get("exit_code")
    return None


def _last_command(path: str, size: int, call: str) -> dict[str, object] | None:
    with open(path, "rb") as transcript:
        transcript.seek(max(transcript.seek(0, os.SEEK_END) - size, 0))
        lines = transcript.read().split(b"\n")
    for line in reversed(lines):
        if call.encode() not in line:
            continue
        try:
            payload = json.loads(line)["payload"]
            if payload.get("type") == "function_call" and payload["call_id"] == call:
                return None  # its start: anything before is an earlier call with this id
            item: dict[str, object] = payload["item"]
            if item["type"] == "CommandExecution" and item["id"] == call:
                return item
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # another kind of entry, or part of one
    return None
