"""SQLite's files, read without SQLite: https://www.sqlite.org/fileformat2.html"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple

_MAGIC: Final = b"SQLite format 3\0"
_WAL_HEADER: Final = struct.Struct(">4I8s2I")
_FRAME_HEADER: Final = struct.Struct(">2I8s2I")


class Header(NamedTuple):
    has_wal: bool  # `VACUUM INTO` makes a file that has none
    schema_version: int


def read_header(path: Path) -> Header | None:
    with path.open("rb") as file:
        data = file.read(100)
    if len(data) < 100 or not data.startswith(_MAGIC):
        return None
    return Header(data[18] == 2, int.from_bytes(data[40:44]))


class Frame(NamedTuple):
    page: int
    offset: int  # of the page's bytes
    commits: bool
    salted: bool  # as the header is; a frame left from before the log was last restarted is not
    summed: bool  # its checksum follows from that of the frame before


def frames(wal: bytes) -> Iterator[Frame]:
    if len(wal) < _WAL_HEADER.size:
        return
    magic, _, page_bytes, _, salt, *sums = _WAL_HEADER.unpack_from(wal)
    order = ">" if magic & 1 else "<"
    if _checksum(order, wal[:24], [0, 0]) != sums:
        yield Frame(0, 0, commits=False, salted=True, summed=False)
        return
    size = _FRAME_HEADER.size + page_bytes
    for start in range(_WAL_HEADER.size, len(wal) - size + 1, size):
        page, pages, frame_salt, *stored = _FRAME_HEADER.unpack_from(wal, start)
        offset = start + _FRAME_HEADER.size
        summed = _checksum(order, wal[start : start + 8] + wal[offset : start + size], sums)
        yield Frame(page, offset, pages > 0, frame_salt == salt, summed == stored)
        sums = stored


def wal_is_broken(wal: bytes) -> bool:
    """Whether SQLite would drop frames that were written whole."""
    ended = False
    for frame in frames(wal):
        ended |= not (frame.salted and frame.summed)
        if ended and frame.salted:
            return True
    return False


def _checksum(order: str, data: bytes, sums: list[int]) -> list[int]:
    first, second = sums
    for one, two in struct.iter_unpack(f"{order}2I", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + two + first) & 0xFFFFFFFF
    return [first, second]
