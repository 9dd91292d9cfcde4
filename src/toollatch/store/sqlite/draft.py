"""A new state file, written aside, so that a kill at any point leaves the old one as it was."""

import os
import secrets
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from toollatch.store.base import Kind
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.layout import Doubts, Table
from toollatch.store.sqlite.mark import Mark
from toollatch.store.sqlite.paths import Paths, open_private, size_of, sync_path

_ENTRY_BYTES: Final = 64 << 10  # a longer history is cut up, so that it can be loaded in parts
_SETTINGS: Final = f"""
PRAGMA page_size = {layout.PAGE_BYTES};
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
"""


class Draft(Contents):
    def diverge(self) -> None:
        """For a copy that goes on by itself, and must never be taken for the original."""
        self.state.identity = secrets.randbits(64)

    def add(self, key: bytes, facts: bytes, time: int, open_since: int, previous: int = 0) -> None:
        log, index = self.log, self.index
        most = sys.maxsize if key[0] == Kind.ITEM else _ENTRY_BYTES
        for start in range(0, len(facts) or 1, most):
            previous = log.add(key, previous, facts[start : start + most], time, open_since)
        if not log.in_one_statement:
            log.save()
        while index.is_due(log.end):
            index.write_next(log.end)

    def refuse(self, key: bytes) -> None:
        """Makes reads of a subject fail. It is dated now, so that it does not expire early."""
        self.add(key, b"", time.time_ns() // 1000, 0, layout.UNVOUCHED)

    def doubt(self, doubts: Doubts) -> None:
        if doubts.hashes or doubts.ranges:
            self.state.doubts = layout.put(self.database, Table.doubts, 1, layout.encode(doubts))


@contextmanager
def scratch_file(path: Path) -> Iterator[None]:
    """An empty, private file, which is removed unless it has been moved."""
    path.unlink(missing_ok=True)
    os.close(open_private(path))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Draft]:
    """Fills a scratch file, new or copied, and leaves it closed, indexed and synced."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        is_new = not path.stat().st_size
        database.executescript(_SETTINGS)
        draft = Draft.create(database) if is_new else Draft.load(database)
        draft.begin()
        yield draft
        draft.record_clean_close()
    sync_path(path)


def vacuum_into(database: sqlite3.Connection, path: Path) -> None:
    database.rollback()
    database.execute("VACUUM INTO CAST(? AS TEXT)", (bytes(path),))
    sync_path(path)


def move(source: Path, target: Path) -> None:
    source.replace(target)
    sync_path(target.parent)


def give_to_owner(paths: Paths, *files: Path) -> None:
    """Root may be at work for the sidecar's user."""
    owner = (paths.state if paths.state.exists() else paths.state.parent).stat()
    for file in files:
        with suppress(PermissionError):
            os.chown(file, owner.st_uid, owner.st_gid)


def install(paths: Paths, mark: Mark) -> Path | None:
    """Puts the draft in the place of a state that may be damaged, and says where that is kept.

    The mark comes last: until then a start is refused, and the new file can be restored as it is.
    """
    kept = _keep(paths)
    give_to_owner(paths, paths.draft, paths.lock)
    move(paths.draft, paths.state)
    for path in (paths.wal, paths.shm, paths.journal):
        path.unlink(missing_ok=True)
    sync_path(paths.state.parent)
    write_mark(paths, mark)
    return kept


def write_mark(paths: Paths, mark: Mark) -> None:
    with scratch_file(paths.draft):
        paths.draft.write_bytes(mark.header())
        sync_path(paths.draft)
        give_to_owner(paths, paths.draft)
        move(paths.draft, paths.mark)


def _keep(paths: Paths) -> Path | None:
    if not size_of(paths.state) and not size_of(paths.wal):
        return None
    kept = Paths(paths.dated("replaced"))
    for old, new in ((paths.state, kept.state), (paths.wal, kept.wal), (paths.mark, kept.mark)):
        if old.exists():
            try:
                os.link(old, new)
            except OSError:  # a file system without hard links
                shutil.copy2(old, new)
                sync_path(new)
    sync_path(paths.state.parent)
    return kept.state
