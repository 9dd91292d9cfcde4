"""One owner for a state, and no other program that takes it for unused."""

import fcntl
import os
import struct
import sys
import time
from contextlib import suppress
from typing import Final

from toollatch.store.sqlite.pages import LOCK_BYTE
from toollatch.store.sqlite.paths import Paths, make_private_folders, open_private

BUSY_SECONDS: Final = 2.0  # how long another program's lock is waited for

# The bytes that each open SQLite connection holds a read lock on: start and length.
IN_STATE: Final = (LOCK_BYTE + 2, 510)
IN_SHM: Final = (128, 1)


class Ownership:
    """Its descriptor holds a state's lock, until it is closed."""

    def __init__(self, paths: Paths) -> None:
        make_private_folders(paths.state.parent)
        self.descriptor = open_private(paths.lock)
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _wait_until_unopened(paths)
        except BaseException as error:
            os.close(self.descriptor)
            if isinstance(error, BlockingIOError):
                raise paths.in_use() from None
            raise

    def close(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)  # a child being started may still have a copy
        os.close(self.descriptor)


def _wait_until_unopened(paths: Paths) -> None:
    """Finds a reader, or an owner that the lock misses because someone has removed its file."""
    deadline = time.monotonic() + BUSY_SECONDS
    with suppress(FileNotFoundError), paths.state.open("r+b") as file:
        while True:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, IN_STATE[1], IN_STATE[0])
                return
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise paths.in_use() from None
                time.sleep(0.02)


def shadow_lock(descriptor: int, span: tuple[int, int], kind: int = fcntl.F_RDLCK) -> None:
    """Repeats a lock of SQLite's on a descriptor of our own.

    A process loses SQLite's locks as soon as any part of it closes the file, as a host that merely
    reads its own folder does. The next program to open the state would then think itself alone,
    and remove the write-ahead log. These locks belong to the descriptor, and stay. Where there are
    none, the removal is noticed at the next commit.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, *span, 0))
