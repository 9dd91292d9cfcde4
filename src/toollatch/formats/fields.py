"""Reads the fields of JSON objects. One API's SDKs write `functionCall` and `function_call`."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

from toollatch.errors import InvalidArgument
from toollatch.outcomes.results import parsed

Fields: TypeAlias = Mapping[Any, Any]

_TIME_KEYS = ("timestamp", "time", "created_at", "createdAt", "created")
_YEAR_5000 = 95_617_584_000


def fold(text: str) -> str:
    """What is left of a key or a fixed value without its letter case and separators."""
    return "".join(text.split()).replace("_", "").replace("-", "").lower()


def key_of(fields: Fields, folded: str) -> Any:
    """The key as it is spelled there, or None."""
    for key in fields:
        if isinstance(key, str) and fold(key) == folded:
            return key
    return None


def first(fields: Fields, keys: Iterable[str]) -> Any:
    """The first of these that is there and is not null."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def word(fields: Fields, key: str) -> str:
    value = fields.get(key)
    return value.strip().lower() if isinstance(value, str) else ""


def inner(fields: Fields, *keys: str) -> dict[str, Any]:
    """The first of these if it is an object, and otherwise an empty one."""
    value = first(fields, keys)
    return value if isinstance(value, dict) else {}


def objects(items: object, what: str) -> list[dict[str, Any]]:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidArgument(f"{what} must be a list of objects")
    return items


def messages_in(value: object, what: str) -> list[dict[str, Any]]:
    """A span's attribute, or a table's column, has them as JSON text."""
    if isinstance(value, str) and (value := parsed(value)) is None:
        raise InvalidArgument(f"{what} must be valid JSON; did an exporter cut the text short?")
    return objects(value, what)


def json_object(value: object) -> dict[str, Any] | None:
    """The object that it is, or that its text holds."""
    value = parsed(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else None


def text_of(content: object) -> str:
    """The text that it is, or that its blocks hold."""
    blocks = content if isinstance(content, list) else [content]
    texts = (first(b, ("text", "content")) if isinstance(b, dict) else b for b in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))


def time_of(fields: Fields) -> float | None:
    return seconds(first(fields, _TIME_KEYS))


def seconds(time: object) -> float | None:
    """Unix time, from ISO 8601 (UTC unless it says) or from Unix time in any usual unit."""
    if isinstance(time, str):
        try:
            time = float(time) if time[4:5] != "-" else _iso_seconds(time)
        except ValueError:
            return None
    if isinstance(time, int | float) and not isinstance(time, bool):
        for unit in (1, 10**3, 10**6, 10**9):
            if 0 <= time < _YEAR_5000 * unit:
                return time / unit
    return None


def _iso_seconds(text: str) -> float:
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
