"""The sidecar's own log, on standard error: lines for people, or JSON."""

import json
import logging
import time
from datetime import UTC, datetime

from toollatch.text import printable

_WARNINGS_A_MINUTE = 20


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Further lines are indented, so that no text inside a message passes for a record.
        message = "\n    ".join(map(printable, super().format(record).split("\n")))
        return f"{timestamp(record.created)} {record.levelname:<7} {message}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": timestamp(record.created), "level": record.levelname.lower()}
        return json.dumps(entry | {"logger": record.name, "message": super().format(record)})


class Warnings:
    """Rate-limits warnings that any request can cause: each text once a minute, and 20 at most."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._logged: set[str] = set()
        self._minute_ends = 0.0

    def add(self, text: str) -> None:
        if (now := time.monotonic()) >= self._minute_ends:
            self._logged, self._minute_ends = set(), now + 60
        if text not in self._logged and len(self._logged) < _WARNINGS_A_MINUTE:
            self._logged.add(text)
            self._log.warning("%s", text)


def configure_logging(log_format: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if log_format == "json" else TextFormatter())
    logging.basicConfig(handlers=[handler], level=level.upper())
    logging.captureWarnings(True)
