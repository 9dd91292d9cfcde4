"""Owning the state: opening it, only if it is fit to write to, and closing it."""

import fcntl
import logging
import os
import sqlite3
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Final, TypeVar

from toollatch.errors import FailedPrecondition, Unavailable
from toollatch.store.base import FORMAT_VERSION
from toollatch.store.sqlite import draft, format1, inspection, layout, locks
from toollatch.store.sqlite._sqlite import Displaced, Marker
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.mark import Mark, read_mark
from toollatch.store.sqlite.paths import TROUBLE, Paths, open_private, size_of, sync_path

AUDIT_BYTES: Final = 8 << 20  # a file up to this size is checked whole before it is used
_OLDEST_SQLITE: Final = (3, 32)
_CHECKPOINT_COMMITS: Final = 1000  # so that few requests wait for one; SQLite bounds the pages

_SETTINGS: Final = f"""
PRAGMA page_size = {layout.PAGE_BYTES};
PRAGMA synchronous = NORMAL;  -- the marker syncs the commits that need it
PRAGMA fullfsync = ON;  -- on macOS, a plain fsync stops at the drive's cache
PRAGMA cache_size = -8192;
PRAGMA wal_autocheckpoint = 4000;
PRAGMA temp_store = MEMORY;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 20000000;
PRAGMA journal_mode = WAL;
"""

_log: Final = logging.getLogger("toollatch")
_files: "weakref.WeakSet[StateFile]" = weakref.WeakSet()
_inherited: list[object] = []  # closing a connection in a forked child can damage the file

_Result = TypeVar("_Result")


class StateFile:
    """Owns the lock, the connection and a descriptor of each file, which `marker` borrows."""

    database: sqlite3.Connection
    contents: Contents
    marker: Marker

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise FailedPrecondition(
                f"a state file needs SQLite 3.32 or later; this Python has {sqlite3.sqlite_version}"
            )
        self.paths = Paths(path)
        self._unusable = ""
        self._must_recover = False  # a write failed, so only the file knows what it holds
        self._commits = 0
        self._connected = False
        self._descriptors: list[int] = []  # of the state, its write-ahead log, its mark, its -shm
        self._synced_mark: Mark | None = None
        with self.paths.explaining_errors():
            self._ownership: locks.Ownership | None = locks.Ownership(self.paths)
            try:
                for leftover in (self.paths.draft, self.paths.remains):  # no erasure would reach it
                    leftover.unlink(missing_ok=True)
                self._open(read_mark(self.paths.mark))
            except BaseException:
                self._ownership.close()
                raise
        _files.add(self)

    def current(self) -> Contents:
        """What is held in memory, in agreement with the file."""
        if self._must_recover and not self._unusable:
            with self.paths.explaining_errors():
                self._recover()
            self._must_recover = False
        if self._unusable:
            raise Unavailable(f"the state file {self.paths.state} {self._unusable}")
        return self.contents

    def write(self, sync: bool, write: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls a method of `Contents` that makes one commit, and moves the mark."""
        contents = self.current()
        self._must_recover = True
        try:
            result = write(contents, *arguments)
            self.marker.confirm(contents.log, sync)
        except TROUBLE as error:
            if isinstance(error, Displaced):
                self.current()  # recovers at once, while a removed file can still be read
            raise self.paths.explained(error) from error
        self._must_recover = False
        self._commits += 1
        # This lets the write-ahead log start again. A sync is quicker when the file need not grow.
        if not self._commits % _CHECKPOINT_COMMITS:
            with suppress(*TROUBLE):  # the commit stands
                self.database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return result

    def empty_wal(self) -> bool:
        """Empties the write-ahead log into the file, unless another program is reading it."""
        self.database.execute("PRAGMA busy_timeout = 0")
        try:
            [(busy, _, _)] = self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.database.execute(f"PRAGMA busy_timeout = {locks.BUSY_SECONDS * 1000:.0f}")
        return not busy

    def sync_mark(self) -> None:
        if self._synced_mark != self.marker.mark:
            os.fsync(self._descriptors[2])
            self._synced_mark = self.marker.mark

    def close(self) -> None:
        if self._ownership is None:
            return
        if self._connected:
            in_place = self.marker.state_in_place
            if in_place and not (self._must_recover or self._unusable):
                with suppress(*TROUBLE):  # the next start takes it for a crash
                    self.contents.record_clean_close()
            self._disconnect(fold=in_place)
        self._unusable = "is closed"
        self._ownership.close()
        self._ownership = None

    def _recover(self) -> None:
        if self._connected:
            self.database.rollback()
            if not self.marker.state_in_place:
                self._unusable = f"was moved, removed or overwritten while in use: {self._rescue()}"
                return
            self.contents = Contents.load(self.database)
            inspection.check_complete(self.paths, self.contents, self.marker.mark)
            if not self.marker.must_reopen:
                self.marker.confirm(self.contents.log, True)  # answers may rest on that write
                return
            self.contents.record_clean_close()
            if not self.empty_wal():  # which is still open here, even if it has been removed
                raise self.paths.in_use()
            self._disconnect()
        self._open(self.marker.mark)

    def _open(self, mark: Mark | None) -> None:
        paths = self.paths
        version = _inspect(paths, mark)
        if version == 1:
            _migrate(paths)
        self._descriptors = [open_private(paths.state)]
        try:
            if not version:  # what a first start left may have another size of page
                for path in (paths.shm, paths.wal):
                    path.unlink(missing_ok=True)
                os.ftruncate(self._descriptors[0], 0)
                paths.state.chmod(0o600)  # SQLite gives its other files the same mode
            self.database = _connect(paths)
            self._connected = True
            self.database.executescript(_SETTINGS)
            self._start((Contents.load if version else Contents.create)(self.database))
        except BaseException:
            self._disconnect()
            raise

    def _start(self, contents: Contents) -> None:
        """Adds the view `in_use`, which shows that the file needs its write-ahead log too."""
        paths, database = self.paths, self.database
        self._descriptors += map(open_private, [paths.wal, paths.mark, paths.shm])
        locks.shadow_lock(self._descriptors[0], locks.IN_STATE)
        locks.shadow_lock(self._descriptors[3], locks.IN_SHM)
        sync_path(paths.state.parent)
        # The mark comes first: without one, an empty write-ahead log would be taken for a loss.
        self._start_marker(contents)
        contents.begin()
        database.execute("DROP VIEW IF EXISTS in_use")
        [(version,)] = database.execute("PRAGMA schema_version")
        database.execute(f"CREATE VIEW in_use AS SELECT {version + 1} AS schema_version")
        database.execute("COMMIT")
        if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise paths.in_use()
        self._start_marker(contents, version + 1)
        self.contents = contents

    def _start_marker(self, contents: Contents, schema_version: int = 0) -> None:
        watched = [self.paths.state, self.paths.wal, self.paths.mark]
        self.marker = Marker(watched, self._descriptors, contents.mark(schema_version))
        self.marker.confirm(contents.log, True)
        self.sync_mark()

    def _rescue(self) -> str:
        """A file that was removed can still be read here. Gives what the operator should do."""
        copy = self.paths.dated("rescued")
        with suppress(OSError):
            if not self.paths.mark.exists():  # without it, a restart would begin with no history
                draft.write_mark(self.paths, self.marker.mark)
        with suppress(*TROUBLE):
            if not os.fstat(self._descriptors[0]).st_nlink:
                with draft.scratch_file(self.paths.draft):
                    draft.vacuum_into(self.database, self.paths.draft)
                    draft.move(self.paths.draft, copy)
                return f"stop, run `{self.paths.command('restore', str(copy))}`, and start again"
        return (
            f"stop, put it back or run `{self.paths.command('restore', 'BACKUP')}`, and start again"
        )

    def _disconnect(self, *, fold: bool = True) -> None:
        """While a shadow lock is held, SQLite does not fold the write-ahead log into the file."""
        if self._connected:
            if fold:
                self._drop_shadow_locks()
            self.database.close()
            self._connected = False
        self._drop_shadow_locks()
        self._close_descriptors()

    def _drop_shadow_locks(self) -> None:
        for descriptor in self._descriptors:
            locks.shadow_lock(descriptor, (0, 0), fcntl.F_UNLCK)

    def _close_descriptors(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _disown(self) -> None:
        if self._ownership is not None:
            self._unusable = (
                "belongs to the process that this one was forked from: to share history "
                "between processes, run a sidecar or use PostgreSQL, Valkey or Redis"
            )
            _inherited.append(self)
            self._close_descriptors()
            os.close(self._ownership.descriptor)
            self._ownership = None


def _inspect(paths: Paths, mark: Mark | None) -> int:
    """Gives the file's format, or 0 if there is nothing in it yet."""
    if not inspection.check_files(paths, mark):
        return 0
    with inspection.snapshot(paths) as database:
        contents = inspection.complete_contents(paths, database, mark)
        [(pages,)] = database.execute("PRAGMA page_count")
        if contents and pages * layout.PAGE_BYTES <= AUDIT_BYTES:
            inspection.audit(contents)
        return inspection.format_of(paths, database, mark)


def _connect(paths: Paths) -> sqlite3.Connection:
    return sqlite3.connect(
        paths.state, timeout=locks.BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def _migrate(paths: Paths) -> None:
    """Until the last step, which is atomic, the file is whole in the old format."""
    _log.info("converting the state file %s to format %d", paths.state, FORMAT_VERSION)
    with draft.scratch_file(paths.draft):
        with inspection.snapshot(paths) as old, draft.writing(paths.draft) as new:
            for subject in format1.subjects(old):
                new.add(*subject)
        with closing(_connect(paths)) as old:  # closing folds the write-ahead log in and removes it
            old.executescript(_SETTINGS)
        if size_of(paths.wal):
            raise paths.in_use()
        sync_path(paths.state.parent)
        draft.give_to_owner(paths, paths.draft)
        draft.move(paths.draft, paths.state)


def _disown_all() -> None:
    for file in _files:
        file._disown()


os.register_at_fork(after_in_child=_disown_all)
