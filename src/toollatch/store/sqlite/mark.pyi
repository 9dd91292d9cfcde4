from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from toollatch.store.sqlite.log import Log

RING: int

class Mark(NamedTuple):
    identity: int
    end: int
    time: int
    schema_version: int

class Displaced(OSError): ...

class Marker:
    mark: Mark
    must_reopen: bool
    state_in_place: bool
    def __init__(self, paths: Sequence[Path], descriptors: Sequence[int], mark: Mark) -> None: ...
    def is_current(self, log: Log) -> bool: ...
    def confirm(self, log: Log, sync: bool) -> None: ...

def read_mark(path: Path) -> Mark | None: ...
def pack_mark(mark: Mark) -> bytes: ...
def hash_in_ring(data: bytes, number: int) -> int | None: ...
