"""The files of one state, and the errors that name them."""

import os
import shlex
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, LatchError, Unavailable
from toollatch.store.base import Kind
from toollatch.store.sqlite.layout import TOOLSET, Damaged, is_damage, split_key
from toollatch.text import quoted

TROUBLE = (Damaged, msgspec.DecodeError, UnicodeDecodeError, sqlite3.Error, OSError)


class Paths:
    def __init__(self, path: Path) -> None:
        self.state = Path(os.path.realpath(path))
        self.wal = Path(f"{self.state}-wal")
        self.shm = Path(f"{self.state}-shm")
        self.journal = Path(f"{self.state}-journal")  # only while a copy gets a write-ahead log
        self.mark = Path(f"{self.state}-mark")
        self.lock = Path(f"{self.state}-lock")
        self.draft = Path(f"{self.state}-draft")  # of a file that is to take the state's place
        self.remains = Path(f"{self.state}-remains")  # what a salvage has found so far
        with self.explaining_errors():
            if self.state.exists() and not self.state.is_file():
                raise InvalidArgument(f"the state must be a file, and {self.state} is not one")

    def dated(self, label: str) -> Path:
        """A name beside the state that is not in use."""
        name = f"{self.state}.{label}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
        while any(Path(name + suffix).exists() for suffix in ("", "-wal")):
            name += "+"
        return Path(name)

    def command(self, *words: str) -> str:
        return shlex.join(["toollatch", *words, "--state", str(self.state)])

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except TROUBLE as error:
            raise self.explained(error) from error

    def explained(self, error: Exception) -> LatchError:
        if isinstance(error, sqlite3.Error):
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                return self.foreign()
            # Our statements are fixed, so a plain error means that the tables have changed.
            if code == sqlite3.SQLITE_ERROR or is_damage(error):
                return self.damaged(error)
        if isinstance(error, sqlite3.Error | OSError):
            return Unavailable(f"cannot use the state file {self.state}: {error}")
        return self.damaged(error)

    def damaged(self, cause: object) -> DataLoss:
        return self.lost(f"is damaged ({cause})")

    def lost(self, what: str, first_way_out: str = "") -> DataLoss:
        return DataLoss(
            f"the state file {self.state} {what}. {first_way_out}"
            f"To keep what can be vouched for, run `{self.command('salvage')}`; "
            f"to go back to a backup, `{self.command('restore', 'BACKUP')}`"
        )

    def wal_missing(self) -> DataLoss:
        what = f"was not closed, and {self.wal.name}, which holds its latest writes, is missing"
        return self.lost(what, "Put back the files that were beside it. ")

    def wal_damaged(self) -> DataLoss:
        return self.lost(f"lacks writes that were answered: {self.wal.name} is damaged")

    def mismatched(self, other: Path) -> DataLoss:
        example = "as when a backup is copied over the file"
        return self.lost(f"does not belong with the {other.name} beside it, {example}")

    def unvouched(self, key: bytes) -> DataLoss:
        kind, toolset, _ = split_key(key)
        what = {
            TOOLSET: f"the rules of toolset {quoted(toolset)}: register them again",
            Kind.COUNT: "this count: find out what was used, and then run `toollatch usage --free`",
            Kind.ITEM: "this request for approval: it lapses by itself",
        }.get(kind, "this conversation: find out what was done, and then delete it")
        return DataLoss(f"the salvage of {self.state} could not vouch for {what}")

    def foreign(self) -> FailedPrecondition:
        return FailedPrecondition(
            f"{self.state} is not a toollatch state file, or its header is damaged: "
            "choose another path, or if it was one, run `toollatch salvage` or `toollatch restore`"
        )

    def in_use(self) -> FailedPrecondition:
        return FailedPrecondition(
            f"the state file {self.state} is already in use by another sidecar or program: stop "
            "that one or choose another file; to share history, use PostgreSQL, Valkey or Redis"
        )


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def open_private(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def make_private_folders(folder: Path) -> None:
    for part in [*reversed(folder.parents), folder]:
        if not part.exists():
            part.mkdir(mode=0o700, exist_ok=True)
            sync_path(part.parent)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
