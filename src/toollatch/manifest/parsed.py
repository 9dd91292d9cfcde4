"""What the JSON and YAML parsers give: plain data that remembers how it was written."""

import json
import math
import re
from collections import Counter
from collections.abc import Container, Mapping
from enum import Enum
from typing import Any

from toollatch.bounds import MAX_NESTING, MAX_REQUEST_BYTES
from toollatch.manifest.problems import Invalid

TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"
TOO_LARGE = f"it is over the limit of {MAX_REQUEST_BYTES >> 20} MiB"

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_LEFT_OUT = object()


class Bare(str):
    """An unquoted YAML scalar. Where a name is expected, `no`, `007` and `1.10` are that text."""

    __slots__ = ()

    def typed(self) -> object:
        """Its value as data. Only what JSON would call a boolean or a number is one."""
        if self in ("true", "True", "TRUE", "false", "False", "FALSE"):
            return self[0] in "tT"
        return json.loads(self) if _NUMBER.fullmatch(self) else str(self)


class Written(dict[str, Any]):
    """A mapping from text. A parser would silently keep the last of a repeated key."""

    repeated: tuple[str, ...] = ()
    line = 0  # known for YAML only
    aliased: Container[str] = ()  # the keys whose values hold a YAML anchor that is used

    @classmethod
    def of(cls, pairs: list[tuple[str, Any]]) -> "Written":
        mapping = cls(pairs)
        if len(mapping) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            mapping.repeated = tuple(key for key, count in counts.items() if count > 1)
        return mapping


def repeated_keys(mapping: Mapping[Any, Any]) -> tuple[str, ...]:
    return mapping.repeated if isinstance(mapping, Written) else ()


class JsonWriter:
    """Writes values as JSON that is the same in every process, up to a total size.

    Keys are sorted. What JSON cannot hold, such as a `runCmd` callable, is left out.
    """

    def __init__(self) -> None:
        self._bytes_left = MAX_REQUEST_BYTES

    def write(self, value: object) -> str:
        text = json.dumps(
            self._plain(value, 0), ensure_ascii=False, separators=(",", ":"), sort_keys=True
        )
        require_unicode(text)
        return text

    def _plain(self, value: object, depth: int) -> object:
        self._bytes_left -= len(value) + 1 if isinstance(value, str) else 1
        if self._bytes_left < 0:
            raise Invalid(TOO_LARGE)
        if isinstance(value, Bare):
            value = value.typed()
        elif isinstance(value, Enum):
            return self._plain(value.value, depth)
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, int):
            return value if value.bit_length() < 14_000 else _LEFT_OUT  # Python's 4,300 digits
        if isinstance(value, float):
            if not math.isfinite(value):
                return _LEFT_OUT
            return int(value) if value.is_integer() and abs(value) < 2**53 else value
        if depth >= MAX_NESTING:
            raise Invalid(TOO_DEEP)
        if isinstance(value, Mapping):
            self._bytes_left -= sum(len(key) for key in value if isinstance(key, str))
            return {
                key if isinstance(key, str) else str(key): plain
                for key, item in value.items()
                if isinstance(key, str | int)
                and (plain := self._plain(item, depth + 1)) is not _LEFT_OUT
            }
        if isinstance(value, list | tuple | set | frozenset):
            items = [one for it in value if (one := self._plain(it, depth + 1)) is not _LEFT_OUT]
            return items if isinstance(value, list | tuple) else sorted(items, key=repr)
        return _LEFT_OUT


def require_unicode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        half = ascii(text[error.start])
        raise Invalid(f"the text holds a lone surrogate, {half}, which is no character") from None
