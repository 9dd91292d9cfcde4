"""The schemas that come with calls. They are compiled while a call waits, so the work is bounded.

One that is not compiled declares nothing, so its call is read as one that has no schema.
"""

_MAX_LENGTH = 128 << 10  # characters, as are the next three
_CACHED = 2 << 20
_AT_ONCE = 256 << 10  # that are compiled in a burst
_A_SECOND = 64 << 10  # and after it


class CallSchemas:
    def __init__(self) -> None:
        self._compiled: dict[str, Schema | None] = {}
        self._cached = 0
        self._credit, self._credited_at = float(_AT_ONCE), monotonic()

    def get(self, text: str) -> Schema | None:
        """None if there is none, or it is bad, too complex, or one too many just now."""
        if text in self._compiled or not 0 < len(text) <= _MAX_LENGTH:
            return self._compiled.get(text)
        now = monotonic()
        self._credit = min(_AT_ONCE, self._credit + _A_SECOND * (now - self._credited_at))
        self._credited_at = now
        if self._credit < len(text):
            return None
        self._credit -= len(text)
        if self._cached > _CACHED:
            self._compiled, self._cached = {}, 0
        self._cached += len(text) + 1024
        schema = self._compiled[text] = _compile(text)
        return schema


def _compile(text: str) -> Schema | None:
    try:
        written = decode_json(text)
    except (ValueError, RecursionError):
        return None
    schema = Schema(written, steps=2 * len(text)) if isinstance(written, dict) else None
    return None if schema is None or schema.too_complex else schema


schema_in = CallSchemas().get
