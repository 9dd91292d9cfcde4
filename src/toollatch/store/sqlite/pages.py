"""SQLite's files, read without SQLite: https://www.sqlite.org/fileformat2.html"""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final, NamedTuple

from toollatch.store.sqlite.layout import PAGE_BYTES

LOCK_BYTE: Final = 0x40000000

_MAGIC: Final = b"SQLite format 3\0"
_TABLE_LEAF: Final = 0x0D
_LONGEST_VALUE: Final = 1 << 30

_WAL_HEADER: Final = struct.Struct(">4I8s2I")
_FRAME_HEADER: Final = struct.Struct(">2I8s2I")


class FileHeader(NamedTuple):
    has_wal: bool  # `VACUUM INTO` makes a file that has none
    reserved: int  # bytes at the end of each page; Apple's SQLite takes 12
    schema_version: int


def read_header(path: Path) -> FileHeader | None:
    with path.open("rb") as file:
        data = file.read(100)
    if len(data) < 100 or not data.startswith(_MAGIC):
        return None
    return FileHeader(data[18] == 2, data[20], int.from_bytes(data[40:44]))


def wal_is_broken(wal: bytes) -> bool:
    """Whether SQLite would drop a commit that was written whole.

    A log is written over its earlier contents, whose frames have another salt. So a bad frame shows
    damage only if it cannot be one that a kill left half overwritten.
    """
    if len(wal) < _WAL_HEADER.size:
        return True
    magic, _, page_bytes, _, salt, *sums = _WAL_HEADER.unpack_from(wal)
    order = ">" if magic & 1 else "<"
    if _checksum(order, wal[:24], [0, 0]) != sums:
        return True
    frames = _frames(wal, page_bytes)
    for start, (_, commits, frame_salt, *stored), page in frames:
        follows = _checksum(order, wal[start : start + 8] + page, sums) == stored
        if follows and frame_salt == salt:
            sums = stored
            continue
        ends_file = start + _FRAME_HEADER.size + page_bytes == len(wal)
        if commits and (follows or (frame_salt == salt and ends_file)):
            return True
        return any(commits and later == salt for _, (_, commits, later, *_), _ in frames)
    return False


def wal_leaves_a_hole(wal: bytes, file_bytes: int) -> bool:
    """Whether a sound log rests on pages that a file of this size does not have."""
    _, _, page_bytes, _, salt, _, _ = _WAL_HEADER.unpack_from(wal)
    present, page_count = {LOCK_BYTE // page_bytes + 1}, 0  # SQLite never writes that one
    for _, (number, commits, frame_salt, _, _), _ in _frames(wal, page_bytes):
        if frame_salt == salt:
            present.add(number)
            page_count = commits or page_count
    return not present.issuperset(range(file_bytes // page_bytes + 1, page_count + 1))


def transactions(wal: bytes) -> Iterator[dict[int, bytes]]:
    """The pages of each, unchecked, and also those that follow damage."""
    salts = {wal[16:24], wal[40:48]}  # the header's, or should that be damaged, the first frame's
    pages = {}
    for _, (number, commits, salt, _, _), page in _frames(wal, PAGE_BYTES):
        if salt in salts:
            pages[number] = page
            if commits:
                yield pages
                pages = {}


def values(page: bytes, page_at: Callable[[int], bytes], reserved: int) -> Iterator[bytes]:
    """The last column of each row on a page, as far as it looks like a table's leaf."""
    if len(page) < PAGE_BYTES or page[0] != _TABLE_LEAF:
        return
    usable = PAGE_BYTES - reserved
    most, least = usable - 35, (usable - 12) * 32 // 255 - 23  # of a cell, on its own page
    cells = min(int.from_bytes(page[3:5]), PAGE_BYTES // 16)
    for at in struct.unpack_from(f">{cells}H", page, 8):
        size, at = _varint(page, at)
        _, at = _varint(page, at)
        local = size
        if size > most:
            local = least + (size - least) % (usable - 4)
            local = local if local <= most else least
        payload = bytearray(page[at : at + local])
        following = int.from_bytes(page[at + local : at + local + 4])
        seen = set()
        while len(payload) < size <= _LONGEST_VALUE and following and following not in seen:
            seen.add(following)
            overflow = page_at(following)
            payload += overflow[4:usable]
            following = int.from_bytes(overflow[:4])
        yield bytes(payload[_varint(payload[:9], 0)[0] : size])


def _frames(wal: bytes, page_bytes: int) -> Iterator[tuple[int, tuple[Any, ...], bytes]]:
    """Of each whole frame: where it starts, its header and its page."""
    size = _FRAME_HEADER.size + page_bytes
    for start in range(_WAL_HEADER.size, len(wal) - size + 1, size):
        page = wal[start + _FRAME_HEADER.size : start + size]
        yield start, _FRAME_HEADER.unpack_from(wal, start), page


def _varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """Its value, and where it ends. Ours never need the ninth byte."""
    value = 0
    for byte in data[at : at + 8]:
        value = value << 7 | byte & 0x7F
        at += 1
        if byte < 0x80:
            break
    return value, at


def _checksum(order: str, data: bytes, sums: list[int]) -> list[int]:
    first, second = sums
    for one, two in struct.iter_unpack(f"{order}2I", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + two + first) & 0xFFFFFFFF
    return [first, second]
