"""What an adapter remembers between runs, within a bound."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """A mapping that threads may share, and that forgets its oldest keys."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[str, _Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> _Value | None:
        return self._values.get(key)

    def add(self, key: str, value: _Value) -> _Value:
        """Gives the value that the key now has: the earlier one, if there was one."""
        with self._lock:
            kept = self._values.setdefault(key, value)
            if len(self._values) > self._most:
                self._values.popitem(last=False)
            return kept

    def discard(self, key: str) -> None:
        if key in self._values:
            with self._lock:
                self._values.pop(key, None)
