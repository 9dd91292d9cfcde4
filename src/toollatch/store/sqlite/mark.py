"""The high-water mark: a small file beside the state that says how far its log has come.

SQLite takes a lost or damaged write-ahead log for writes that never ended, and an old file for the
present one. The mark tells. It moves only after a sync, so it is never ahead of the disk, and it
need not be synced itself: power loss can only leave it behind.

After its header comes a ring with the hash of the key that took each of the latest numbers. From
that, a salvage learns whose writes were lost.
"""

import struct
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from toollatch.store.sqlite._sqlite import hash_key

_FIELDS: Final = struct.Struct("<Qqqq")


class Mark(NamedTuple):
    identity: int
    end: int
    time: int
    schema_version: int  # which the file itself has had since this owner opened it

    def header(self) -> bytes:
        fields = _FIELDS.pack(*self)
        return fields + hash_key(fields).to_bytes(8, "little")


def read_mark(path: Path) -> Mark | None:
    """None if it is missing or damaged."""
    for _ in range(3):  # its owner may be writing it
        with suppress(FileNotFoundError, struct.error), path.open("rb") as file:
            header = file.read(_FIELDS.size + 8)
            if (mark := Mark(*_FIELDS.unpack_from(header))).header() == header:
                return mark
    return None
