"""Owning the state file, and deciding whether it is fit to write to."""

import fcntl
import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import msgspec

from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, Unavailable
from toollatch.store.base import StoredToolset
from toollatch.store.sqlite.heads import Heads
from toollatch.store.sqlite.layout import APPLICATION_ID, SCHEMA, VERSION, checksum
from toollatch.store.sqlite.log import Damaged
from toollatch.text import quoted

AUDIT_BYTES: Final = 8 << 20  # a file up to this size is checked whole before it is used
BUSY_SECONDS: Final = 2.0
_OLDEST_SQLITE: Final = (3, 32)  # the first to take more than 999 parameters

_SETTINGS: Final = """
PRAGMA page_size = 8192;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;  -- on macOS, a plain fsync stops at the drive's cache
PRAGMA cache_size = -16384;
PRAGMA temp_store = MEMORY;
PRAGMA secure_delete = FAST;
PRAGMA journal_size_limit = 16777216;
"""

_files: "weakref.WeakSet[StateFile]" = weakref.WeakSet()
_inherited: list[object] = []  # closing a connection in a forked child can damage the file


class StateFile:
    """A locked, checked and open file. `heads` is its index as it was found."""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise FailedPrecondition(
                f"a state file needs SQLite 3.32 or later; this Python has {sqlite3.sqlite_version}"
            )
        self.path = Path(os.path.realpath(path))
        self._log_path = Path(f"{self.path}-wal")
        self._unusable = ""
        with self.explaining_errors():
            if self.path.exists() and not self.path.is_file():
                raise InvalidArgument(f"the state must be a file, and {self.path} is not one")
            _make_private_folders(self.path.parent)
            # A lock of its own: closing any descriptor of the file itself drops SQLite's locks.
            self._lock = open(f"{self.path}-lock", "ab", opener=_private)  # noqa: SIM115
            try:
                self._take_lock()
                heads = self._inspect()
                self.database = self._connect(create=heads is None)
                self.heads = heads or Heads(self.database)
                self._identity = self.path.stat()
            except BaseException:
                self._lock.close()
                raise
        _files.add(self)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        if self._unusable:
            raise Unavailable(f"the state file {self.path} {self._unusable}")
        try:
            yield
        except (Damaged, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self.damaged(error) from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            # Our statements are fixed, so a plain error means that the tables have changed.
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise self.damaged(error) from error
            raise Unavailable(f"cannot use the state file {self.path}: {error}") from error
        except OSError as error:
            raise Unavailable(f"cannot use the state file {self.path}: {error}") from error

    def damaged(self, cause: Exception) -> DataLoss:
        return DataLoss(f"the state file {self.path} is damaged ({cause}): restore it from a copy")

    def check_in_place(self) -> None:
        """What is written to a removed file would be gone at the next start."""
        if not (self.path.exists() and os.path.samestat(self.path.stat(), self._identity)):
            raise Unavailable(f"the state file {self.path} was moved or removed while in use")

    def close(self) -> None:
        if not self._unusable:
            self._unusable = "is closed"
            self.database.close()
            fcntl.flock(self._lock, fcntl.LOCK_UN)  # a child being started may still have a copy
            self._lock.close()

    def _disown(self) -> None:
        self._unusable = (
            "belongs to the process that this one was forked from: "
            "to share history between processes, run a sidecar or use Valkey or Redis"
        )
        _inherited.append(self.database)
        self._lock.close()

    def _take_lock(self) -> None:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise self._in_use() from None

    def _in_use(self) -> FailedPrecondition:
        return FailedPrecondition(
            f"the state file {self.path} is already in use by another sidecar or program: "
            "stop that one or choose another file; to share history, use Valkey or Redis"
        )

    def _foreign(self) -> FailedPrecondition:
        return FailedPrecondition(
            f"{self.path} is not a toollatch state file, or its header is damaged: "
            "choose another path"
        )

    def _inspect(self) -> Heads | None:
        """Reads the file without changing it. Gives None if there is nothing in it yet."""
        if not self.path.exists():
            os.close(_private(str(self.path), os.O_CREAT | os.O_WRONLY))
            return None
        size, log_size = _size(self.path), _size(self._log_path)
        if not size:
            if log_size:
                raise Damaged("it is empty, but its write-ahead log is not")
            return None
        # Read-only, so that closing does not fold the write-ahead log into a file that we refuse.
        uri = f"{self.path.as_uri()}?{'mode=ro' if log_size else 'immutable=1'}"
        with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as database:
            [(application, version, tables)] = database.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            )
            [(pages,)] = database.execute("PRAGMA page_count")
            if (application, version, tables, pages) == (0, 0, 0, 1):
                return None  # a start that was cut short
            if application != APPLICATION_ID:
                raise self._foreign()
            if version != VERSION:
                raise FailedPrecondition(
                    f"the state file {self.path} has format {version}, and this toollatch reads "
                    f"only format {VERSION}: use the newer toollatch that wrote it"
                )
            heads = Heads(database)
            if size + log_size <= AUDIT_BYTES:
                _audit(database, heads)
            return heads

    def _connect(self, *, create: bool) -> sqlite3.Connection:
        database = sqlite3.connect(
            self.path,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )
        try:
            if create:
                self.path.chmod(0o600)  # SQLite gives its other files the same mode
            database.executescript(_SETTINGS + "PRAGMA journal_mode = WAL;")
            self._check_alone(database)
            if create:
                database.executescript(SCHEMA)
        except BaseException:
            database.close()
            raise
        return database

    def _check_alone(self, database: sqlite3.Connection) -> None:
        """Finds an owner that the lock misses, as when someone has removed the lock's file."""
        try:
            database.executescript(
                "SELECT count(*) FROM sqlite_master; PRAGMA locking_mode = EXCLUSIVE;"
                "BEGIN IMMEDIATE; PRAGMA locking_mode = NORMAL; COMMIT;"
            )
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise self._in_use() from None
            raise


def read_toolset(database: sqlite3.Connection, name: str) -> StoredToolset:
    row = database.execute("SELECT * FROM toolsets WHERE name = ?", (name,)).fetchone()
    if row is None or checksum((name, row[1], row[3])) != row[2]:
        raise Damaged(f"toolset {quoted(name)} fails its checksum")
    return StoredToolset(revision=row[1], rules=row[3])


def _audit(database: sqlite3.Connection, heads: Heads) -> None:
    [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Damaged(" ".join(verdict.split()))
    heads.audit(database)
    for (name,) in database.execute("SELECT name FROM toolsets").fetchall():
        read_toolset(database, name)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _make_private_folders(folder: Path) -> None:
    for part in [*reversed(folder.parents), folder]:
        if not part.exists():
            part.mkdir(mode=0o700, exist_ok=True)


def _disown_all() -> None:
    for file in _files:
        file._disown()


os.register_at_fork(after_in_child=_disown_all)
