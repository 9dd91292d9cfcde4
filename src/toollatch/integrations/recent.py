"""What an adapter remembers between runs, within a bound."""

import threading
from collections import OrderedDict
from typing import TypeVar

_Value = TypeVar("_Value")


class Recent(OrderedDict[str, _Value]):
    """A mapping that threads may share, and that forgets its oldest keys. Write it with `add`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()

    def add(self, key: str, value: _Value) -> _Value:
        """Gives the value that the key now has: the earlier one, if there was one."""
        with self._lock:
            kept = self.setdefault(key, value)
            if len(self) > self._most:
                self.popitem(last=False)
            return kept
