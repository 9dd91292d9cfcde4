"""A forked session keeps what the model has seen, so its conversation must be forked too.

The host says that it is a fork when the session starts, but names the parent only in a transcript
that it may write later. So the start leaves a flag file, and the first call does the fork.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.outcomes.agents import CLAUDE_CODE, CODEX
from toollatch_sidecar.hosts.hooks import events
from toollatch_sidecar.hosts.hooks.events import HookEvent
from toollatch_sidecar.hosts.hooks.requests import Requests

_PAUSES = (0, 0.05, 0.1, 0.2, 0.4, 0.75, 1)
_NO_PARENT = (
    "this session is a fork, and no transcript names its parent, so what has already run is not "
    "known. Start a new session, or give the hook --conversation."
)


def follow(event: HookEvent, host: str, requests: Requests, flag: str) -> None:
    """`flag` is the path of a file that says that this session may still need its fork."""
    # A resumed session may be a fork too: one that has made no call yet, or an imported one.
    if event.kind == events.SESSION_START and event.text("source") in ("fork", "resume"):
        with open(flag, "w") as file:
            file.write(event.text("source"))
    if event.kind not in (events.BEFORE_TOOL, events.STOP, events.SESSION_END):
        return
    try:
        with open(flag) as file:
            certain = file.read() != "resume"
    except FileNotFoundError:
        return
    if event.kind != events.SESSION_END and not requests.has_runs():
        _fork(event, host, requests, certain)
    with suppress(FileNotFoundError):
        os.unlink(flag)


def _fork(event: HookEvent, host: str, requests: Requests, certain: bool) -> None:
    path = event.text("transcript_path")
    for pause in _PAUSES if certain and path else (0,):
        time.sleep(pause)
        if (ancestors := _ancestors(host, path, certain)) or not certain:
            break
    else:
        raise InvalidArgument(_NO_PARENT)
    # An ancestor that was itself forked, and made no call, has no conversation yet.
    for parent, child in zip(ancestors, [*ancestors[1:], event.text("session_id")], strict=False):
        with suppress(FailedPrecondition):  # it exists
            requests.fork(parent, child)


def _ancestors(host: str, path: str, being_written: bool) -> list[str]:
    """The ids of the sessions that this one comes from, oldest first."""
    if not os.path.isfile(path):
        return []
    if host == CLAUDE_CODE:
        return _claude_ancestors(path, being_written)
    return [*(_codex_parents if host == CODEX else _gemini_parents)(path)][::-1]


def _claude_ancestors(path: str, being_written: bool) -> list[str]:
    """A copied reply names the session that got it, and a summary names the transcript that it
    replaces. The whole copy has been written once a reply of this session's own follows it.
    """
    sessions: list[str | None] = []
    with open(path, "rb") as transcript:
        for line in transcript:
            with suppress(ValueError):  # it is half written
                if (entry := json.loads(line)).get("type") == "assistant":
                    sessions.append(entry.get("requestSessionId"))
                elif entry.get("isCompactSummary"):
                    sessions += re.findall(r"/([0-9a-f-]{36})\.jsonl", str(entry["message"]))[-1:]
    if being_written and sessions[-1:] != [None]:
        return []
    return [
        session
        for session in dict.fromkeys(sessions)
        if session and f"/{session}.jsonl" not in path
    ]


def _codex_parents(path: str) -> Iterator[str]:
    from glob import escape, glob

    sessions = escape(path.rsplit("/", 4)[0])  # above year, month and day
    while parent := _codex_session(path).get("forked_from_id"):
        if not (found := glob(f"{sessions}/*/*/*/rollout-*-{escape(parent)}.jsonl")):
            yield parent
            return
        path = found[0]
        yield _codex_session(path).get("session_id", parent)  # it may be a sub-agent's thread


def _codex_session(path: str) -> dict[str, str]:
    with open(path, "rb") as transcript:
        session: dict[str, str] = json.loads(transcript.readline()).get("payload", {})
    return session


def _gemini_parents(path: str) -> Iterator[str]:
    """`--session-file` imports a session under a new id."""
    if imported := _near_start(path, r'"type":"info","content":"Imported session from (.+?)",'):
        if not (parent := _near_start(imported, r'"sessionId":\s*"(.+?)"')):
            raise InvalidArgument(_NO_PARENT)
        yield parent


def _near_start(path: str, pattern: str) -> str:
    """The JSON string that the pattern captures."""
    with suppress(FileNotFoundError), open(path, errors="replace") as transcript:
        if found := re.search(pattern, transcript.read(64 << 10)):
            return str(json.loads(f'"{found[1]}"'))
    return ""
