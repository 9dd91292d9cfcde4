"""Whether a tool succeeded. Each host reports a shell command that did not in its own way."""
# pathlib is slow to import.
# ruff: noqa: PTH113, PTH123

import json
import os
import time

from toollatch_sidecar.hosts.hooks.events import CODEX, Event, as_json

_TRANSCRIPT_TAIL_BYTES = 8 << 20  # an entry holds the command's output
_TRANSCRIPT_PAUSES = (0, 0.01, 0.05, 0.2, 0.5)  # Codex writes it from another thread


def result_of(event: Event) -> str | None:
    if event.fields.get("is_interrupt"):  # the error is the host's, and says nothing of the tool
        return None
    result = event.fields.get("tool_response", event.fields.get("error"))
    return result if isinstance(result, str) else as_json(result)


def succeeded(event: Event, host: str) -> bool:
    """False for an error, and for a command that was cut short or is still running."""
    response = event.fields.get("tool_response")
    if event.name == "PostToolUseFailure":
        return False
    if host == CODEX and event.tool == "Bash":
        return _codex_exit_code(event) == 0
    if not isinstance(response, dict):
        return True
    if event.name == "AfterTool":
        return not response.get("error") and (
            event.tool != "run_shell_command" or _exited_cleanly(str(response.get("llmContent")))
        )
    if event.tool in ("Bash", "PowerShell"):
        return not (response.get("interrupted") or response.get("backgroundTaskId"))
    return response.get("isError") is not True  # an MCP server's


def _exited_cleanly(report: str) -> bool:
    """Gemini CLI says how a command ended only in its report to the model."""
    lines = report.split("\n")
    if lines[0].startswith("<untrusted_context") and "\nOutput: " not in "\n".join(lines[:2]):
        return False  # cancelled, in the background, or summarised by a model
    endings = {line for line in lines if line.startswith(("Exit Code: ", "Signal: "))}
    return endings <= {"Exit Code: 0", "Signal: (none)"}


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
