"""The decision log: a line of JSON for each verdict, written off the event loop."""

import io
import json
import logging
import os
import sys
import threading
import time
from collections import deque
from pathlib import Path

from toollatch.core.answers import Verdict
from toollatch_sidecar.observe.logs import timestamp

log = logging.getLogger(__name__)

STANDARD_OUTPUT = Path("-")
_VERDICT_FIELDS = ("tool", "allowed", "reason", "rule", "cause", "tools", "run", "replayed")
_MAX_WAITING = 65_536
_LINES_A_WRITE = 256
_WRITE_EVERY = 0.05  # seconds
_CLOSE_WITHIN = 3.0  # seconds


class DecisionLog:
    """If the file cannot keep up, lines are dropped and counted: answers never wait for it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = self._open()
        self._waiting: deque[tuple[float, str, str, Verdict]] = deque()
        self._overflowed = 0  # each of these two counts has one thread that writes it
        self._unwritten = 0
        self._failing = False
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._run, name="decision-log", daemon=True)
        self._writer.start()

    @property
    def dropped(self) -> int:
        return self._overflowed + self._unwritten

    def add(self, toolset: str, conversation: str, verdict: Verdict) -> None:
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append((time.time(), toolset, conversation, verdict))
            return
        if not self._overflowed:
            log.warning("The decision log cannot keep up, so lines are being dropped")
        self._overflowed += 1

    def close(self) -> None:
        self._closing.set()
        self._writer.join(_CLOSE_WITHIN)
        if lost := self.dropped + len(self._waiting):
            log.warning("The decision log lacks %d lines", lost)

    def _run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(_WRITE_EVERY)
            while count := min(len(self._waiting), _LINES_A_WRITE):
                self._write([_line(*self._waiting.popleft()) for _ in range(count)])
        self._file.close()

    def _write(self, lines: list[str]) -> None:
        # A failed write may have left part of a line, which must not swallow the next one.
        rest = ("\n" * self._failing + "".join(lines)).encode()
        try:
            if self._was_rotated():
                moved, self._file = self._file, self._open()
                moved.close()
            while rest:
                rest = rest[os.write(self._file.fileno(), rest) :]
        except OSError as error:
            if not self._failing:
                log.error("Cannot write the decision log %s: %s", self._path, error.strerror)
            self._failing = True
            self._unwritten += len(lines)
        else:
            self._failing = False

    def _open(self) -> io.FileIO:
        if self._path == STANDARD_OUTPUT:
            return io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        return io.FileIO(self._path, "a", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _was_rotated(self) -> bool:
        if self._path == STANDARD_OUTPUT:
            return False
        try:
            return not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            return True


def _line(seconds: float, toolset: str, conversation: str, verdict: Verdict) -> str:
    entry = {"time": timestamp(seconds), "toolset": toolset, "conversation": conversation}
    entry |= {name: getattr(verdict, name) for name in _VERDICT_FIELDS}
    if verdict.reason:
        entry["reason"] = verdict.reason.name
    return json.dumps(entry) + "\n"  # all ASCII, so no reader finds a line break inside
