"""A new state file, written aside, so that a kill at any point leaves the old one as it was."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

from toollatch.store.base import StoredToolset
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.paths import open_private, sync_path

_ENTRY_BYTES: Final = 64 << 10  # a longer history is cut up, so that it can be loaded in parts
_SETTINGS: Final = f"""
PRAGMA page_size = {layout.PAGE_BYTES};
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
"""


class Draft:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    def add(self, key: bytes, facts: bytes, time: int, open_since: int, previous: int = 0) -> None:
        log, index = self.contents.log, self.contents.index
        for start in range(0, len(facts) or 1, _ENTRY_BYTES):
            previous = log.add(key, previous, facts[start : start + _ENTRY_BYTES], time, open_since)
        if not log.in_one_statement:
            log.save()
        while index.is_due(log.end):
            index.write_next(log.end)

    def refuse(self, key: bytes, time: int) -> None:
        self.add(key, b"", time, 0, layout.UNVOUCHED)

    def add_toolset(self, name: str, toolset: StoredToolset | None) -> None:
        self.contents.put_toolset(name, toolset)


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
        contents = Contents.create(database) if is_new else Contents.load(database)
        contents.begin()
        database.execute("DROP VIEW IF EXISTS in_use")
        yield Draft(contents)
        contents.write_index()
        contents.save_catalog()
    sync_path(path)


def move_into_place(draft: Path, target: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # root may be at work for the sidecar's user
        owner = target.stat()
        os.chown(draft, owner.st_uid, owner.st_gid)
    draft.replace(target)
    sync_path(target.parent)
