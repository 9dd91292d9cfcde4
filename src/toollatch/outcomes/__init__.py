"""How a call ended, by what its host or protocol reported.

`table.py` is the mechanism, and each JSON file lists the shapes of one host or protocol. The hook
imports this package at every event, so it must import nothing slow, such as `typing` or `pathlib`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as Any
else:
    Any = object
