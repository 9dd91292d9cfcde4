"""The `Store` operations on a state file."""

import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from toollatch.errors import DataLoss, LatchError
from toollatch.store import base, deletions
from toollatch.store.base import Change, Cursor, Found, Page, Scan, ScanHit, Store, StoredToolset
from toollatch.store.sqlite import layout
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.file import StateFile
from toollatch.store.sqlite.paths import TROUBLE
from toollatch.store.sqlite.scan import Scanner, keys_of_kind

_READ_BYTES: Final = 256 << 10  # in one round, shared among the subjects being loaded
_LEAST_READ_BYTES: Final = 16 << 10  # for each of them, so that a usual one takes a single round

# Emptying the write-ahead log takes several syncs. Past a burst, it gets only a share of the time.
_SCRUB_BURST_SECONDS: Final = 0.5
_SCRUB_SHARE: Final = 0.02


class SqliteStore(Store):
    """A position is the number of the subject's last entry in the log."""

    def __init__(self, path: Path) -> None:
        self._file = StateFile(path)
        self._scanner = Scanner()
        self._must_scrub = False  # the write-ahead log still has bytes that were erased
        self._next_scrub = float("-inf")
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self.close()

    def read(self, revisions: Mapping[str, str | None], cursors: Sequence[Cursor]) -> Found:
        self._file.current()
        toolsets: dict[str, StoredToolset | Exception | None] = {}
        for name, revision in revisions.items():
            stored = self._toolset(name)
            if isinstance(stored, DataLoss) or revision != (stored and stored.revision):
                toolsets[name] = stored
        budget = max(_READ_BYTES // (len(cursors) or 1), _LEAST_READ_BYTES)
        return toolsets, [self._load(layout.key_of(cursor), budget) for cursor in cursors]

    def commit(
        self, changes: Sequence[Change], sync: bool, conditions: Sequence[Cursor] = ()
    ) -> list[Any]:
        """With one writer, every position is current and every condition holds."""
        positions = self._file.write(sync, Contents.commit, changes)
        self._must_scrub |= self._file.contents.erased_secrets
        if self._must_scrub:
            self._scrub()
        return positions

    def scan(self, scan: Scan) -> tuple[list[ScanHit], str]:
        with self._file.paths.explaining_errors():
            return self._scanner.scan(self._file.current().index, scan)

    def toolset_names(self) -> list[str]:
        with self._file.paths.explaining_errors():
            keys = keys_of_kind(self._file.current().index, layout.TOOLSET)
        return sorted(layout.split_key(key)[1] for key in keys)

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        kind: Any = layout.TOOLSET
        facts, now = layout.encode(toolset), time.time_ns() // 1000
        self.commit([Change(name, "", None, None, True, facts, now, kind)], True)

    def expired(self, before: int) -> list[tuple[str, str]]:
        with self._file.paths.explaining_errors():
            keys = self._scanner.expired(self._file.current().index, before)
        return [layout.split_key(key)[1:] for key in keys]

    def check(self) -> None:
        """Also bounds how long an outcome, or the mark, stays unsynced."""
        log = self._file.current().log
        sync = not self._file.marker.is_current(log)
        self._file.write(sync, Contents.execute, "UPDATE checks SET count = count + 1")
        with self._file.paths.explaining_errors():
            self._file.sync_mark()
        if self._must_scrub:
            self._scrub()

    def close(self) -> None:
        with suppress(LatchError):
            self.check()
        self._file.close()

    def _upgrade(self) -> None:
        """The version comes last, so a start that is cut short is taken up by the next."""
        with self._file.paths.explaining_errors():
            if self._file.contents.version == base.FORMAT_VERSION:
                return
            deletions.convert_tombstones(self, self._file.contents.tombstones())
        self._file.write(True, Contents.execute, f"PRAGMA user_version = {base.FORMAT_VERSION}")

    def _toolset(self, name: str) -> StoredToolset | DataLoss | None:
        page = self._load(layout.key_prefix(layout.TOOLSET, name), sys.maxsize)
        if not isinstance(page, Page):
            return page
        return layout.decode(page.facts, type=StoredToolset) if page.facts else None

    def _load(self, key: bytes, budget: int) -> Page | DataLoss | None:
        """Damage fails this subject alone."""
        try:
            page = self._file.contents.read(key, budget)
        except TROUBLE as error:
            explained = self._file.paths.explained(error)
            if isinstance(explained, DataLoss):
                return explained
            raise explained from error
        if page and page.position == layout.UNVOUCHED:
            return self._file.paths.unvouched(key)
        return page

    def _scrub(self) -> None:
        began = time.monotonic()
        if began >= self._next_scrub:
            with suppress(LatchError, *TROUBLE):  # the commit stands, and this is tried again
                if self._file.contents.index.dropped_bounds:
                    self._file.write(False, Contents.rewrite_summaries)
                self._must_scrub = not self._file.empty_wal()
            earliest = began - _SCRUB_BURST_SECONDS / _SCRUB_SHARE
            rest = (time.monotonic() - began) / _SCRUB_SHARE
            self._next_scrub = max(self._next_scrub, earliest) + rest
