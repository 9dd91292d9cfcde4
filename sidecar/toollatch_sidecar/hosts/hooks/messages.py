"""Records the person's messages, before the first call or stop that follows each.

A prompt's event does not say who wrote it. The transcript does, but only once the model is given
the prompt. So a bookmark file holds the place in the transcript from which to read on.
"""
# pathlib is slow to import.
# ruff: noqa: PTH108, PTH113, PTH123, PTH202

import os
import time
from contextlib import suppress

from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI
from toollatch.outcomes.results import parsed
from toollatch.outcomes.table import SUCCEEDED, value_at
from toollatch_sidecar.hosts.hooks.events import PROMPT, HookEvent
from toollatch_sidecar.hosts.hooks.requests import Requests
from toollatch_sidecar.hosts.hooks.transcripts import PAUSES

_ID_PATHS = {CLAUDE_CODE: "uuid", CODEX: "payload.id", GEMINI_CLI: "id"}
_PROMPTED = "prompted"  # in a bookmark: the host may still be writing a prompt down


def follow(event: HookEvent, host: str, requests: Requests, bookmark: str) -> None:
    path = event.text("transcript_path")
    if event.kind == PROMPT:
        with open(bookmark, "a") as file:  # a place that is there already stays first
            print(os.path.getsize(path) if os.path.isfile(path) else 0, _PROMPTED, file=file)
        return
    with suppress(FileNotFoundError):
        if not (name := requests.user_event()):
            os.unlink(bookmark)
            return
        with open(bookmark) as file:
            if not (marks := file.read().split()):  # another process has just done this
                return
        for pause in PAUSES if _PROMPTED in marks else (0,):
            time.sleep(pause)
            messages, lines = _read(host, path, int(marks[0]))
            if messages or event.text("tool_use_id").encode() in lines:
                break
        for id, words in messages.items():
            requests.record_call((name, "", ""), id, SUCCEEDED, words)
        with open(bookmark, "w") as file:
            print(int(marks[0]) + len(lines), file=file)


def _read(host: str, path: str, start: int) -> tuple[dict[str, str], bytes]:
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
