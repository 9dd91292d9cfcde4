"""Whether a state is whole, found out without changing it."""

import glob
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import msgspec
from xxhash import xxh3_64_intdigest

from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store.base import FORMAT_VERSION, LIMITS_ID, Kind
from toollatch.store.sqlite import _sqlite, layout, locks, pages
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.layout import Damaged
from toollatch.store.sqlite.mark import Mark
from toollatch.store.sqlite.paths import Paths, size_of

Progress = Callable[[int, int], None]  # is told how much is done, and of how much


class Inventory(msgspec.Struct):
    format: int
    conversations: int = 0
    counts: int = 0
    toolsets: int = 0
    last_write: int = 0  # microseconds since 1970; 0 if there has been none
    refused: list[tuple[str, str, str]] = []  # since a salvage: kind, toolset and id
    refuses_others: bool = False  # whose ids were lost too

    def add(self, key: bytes) -> None:
        self.conversations += key[0] == Kind.CONVERSATION
        self.counts += key[0] == Kind.COUNT and layout.split_key(key)[2] != LIMITS_ID
        self.toolsets += key[0] == layout.TOOLSET


def ignore_progress(done: int, total: int) -> None:
    pass


@contextmanager
def snapshot(paths: Paths) -> Iterator[sqlite3.Connection]:
    """Read-only, so that closing does not fold the write-ahead log into a file that is refused."""
    header = pages.read_header(paths.state)
    with_wal = header and header.has_wal and paths.wal.exists()
    uri = f"{paths.state.as_uri()}?{'mode=ro' if with_wal else 'immutable=1'}"
    database = sqlite3.connect(uri, uri=True, timeout=locks.BUSY_SECONDS, isolation_level=None)
    with closing(database):
        database.execute("BEGIN")
        yield database


def check_files(paths: Paths, mark: Mark | None) -> bool:
    """Raises if the files do not belong together. Gives whether there is anything in them."""
    has_wal = size_of(paths.wal) > 0
    if not size_of(paths.state):
        if mark or has_wal:
            rescued = paths.state.parent.glob(f"{glob.escape(paths.state.name)}.rescued-*")
            restore = paths.command("restore", max(map(str, rescued), default="BACKUP"))
            raise DataLoss(
                f"the state file {paths.state} is missing or empty, but the files beside it show "
                f"that it has been used. Put it back, or run `{restore}`; "
                f"to start with no history, remove {paths.wal.name} and {paths.mark.name}"
            )
        return False
    header = pages.read_header(paths.state)
    if header is None:
        raise paths.damaged("its header is not SQLite's") if mark else paths.foreign()
    if has_wal and (not header.has_wal or (mark and header.schema_version < mark.schema_version)):
        raise paths.mismatched(paths.wal)
    return True


def format_of(paths: Paths, database: sqlite3.Connection, mark: Mark | None) -> int:
    """The file's format, or 0 if its first start was cut short."""
    [(application, version, tables)] = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    )
    [(page_count,)] = database.execute("PRAGMA page_count")
    if (application, version, tables, page_count) == (0, 0, 0, 1) and not mark:
        return 0
    if application != layout.APPLICATION_ID:
        raise paths.damaged("its header is not toollatch's") if mark else paths.foreign()
    if not 1 <= version <= FORMAT_VERSION:
        raise FailedPrecondition(
            f"the state file {paths.state} has format {version}, and this toollatch reads up to "
            f"format {FORMAT_VERSION}: use the newer toollatch that wrote it, or if there is none, "
            "run `toollatch salvage`"
        )
    if mark and version == 1:
        raise paths.mismatched(paths.mark)
    return int(version)


def has_in_use_view(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'in_use'").fetchall())


def _was_left_open(database: sqlite3.Connection) -> bool:
    """Whether this is the very file that an owner had open. Any copy that SQLite makes is whole
    by itself, and is told apart by its new schema version."""
    if not has_in_use_view(database):
        return False
    [(marked, present)] = database.execute("SELECT * FROM in_use, pragma_schema_version")
    return bool(marked == present)


def complete_contents(
    paths: Paths, database: sqlite3.Connection, mark: Mark | None
) -> Contents | None:
    """None for a file in format 1, or with nothing in it."""
    if format_of(paths, database, mark) <= 1:
        # Release 0.1 kept no mark, so only SQLite's own files can show a loss.
        if size_of(paths.wal):
            _check_wal(paths)
        elif paths.shm.exists() and not paths.wal.exists():
            raise paths.wal_missing()
        return None
    contents = Contents.load(database)
    check_complete(paths, contents, mark)
    return contents


def check_complete(paths: Paths, contents: Contents, mark: Mark | None) -> None:
    """Raises if writes that were answered may be missing from the end."""
    if mark and mark.identity != contents.state.identity:
        raise paths.mismatched(paths.mark)
    if mark and mark.end <= contents.log.end:
        return
    if not _was_left_open(contents.database):
        if mark:
            raise paths.lost(
                f"lacks writes that were answered: it is older than {paths.mark.name} says, "
                "as when a backup is copied over the file"
            )
    elif not size_of(paths.wal):
        raise paths.wal_missing()
    elif mark:
        raise paths.wal_damaged()
    else:
        _check_wal(paths)


def _check_wal(paths: Paths) -> None:
    """Looks for damage in the write-ahead log itself, for a state with no high-water mark."""
    wal = paths.wal.read_bytes()
    if pages.wal_is_broken(wal):
        if wal == paths.wal.read_bytes():  # or an owner is writing it
            raise paths.wal_damaged()
    elif pages.wal_leaves_a_hole(wal, size_of(paths.state)):
        raise paths.mismatched(paths.wal)


def check_pages(database: sqlite3.Connection) -> None:
    [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Damaged(" ".join(verdict.split()))


def audit(contents: Contents, progress: Progress = ignore_progress) -> Inventory:
    """Reads everything, and raises unless every chain is whole and has its head.

    It adds a hash of each entry's key and number, and takes that away for each entry or head that
    points to it. Nothing is left over if and only if every chain is whole.
    """
    database, index = contents.database, contents.index
    [(total,)] = database.execute(
        "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
    )
    inventory = Inventory(
        contents.version, last_write=contents.log.time, refuses_others=bool(contents.doubts)
    )
    done = links = 0
    refused: list[bytes] = []
    for body in _sqlite.bodies(database, 1):
        for key, number, previous, _, _, _ in _sqlite.unpack_entries(body):
            links += xxh3_64_intdigest(key, seed=number)
            if previous > 0:
                links -= xxh3_64_intdigest(key, seed=previous)
            elif previous:
                refused.append(key)
        done += 1 + len(body) // layout.PAGE_BYTES
        progress(done, total)
    for block in index.blocks:
        for key, number, _, _ in index.heads(block):
            links -= xxh3_64_intdigest(key, seed=number)
            inventory.add(key)
        done += layout.BLOCK_PAGES
        progress(done, total)
    if links:
        raise Damaged("its index does not match its log")
    check_pages(database)
    for kind, toolset, name in map(layout.split_key, sorted(refused)):
        word = "toolset" if kind == layout.TOOLSET else Kind(kind).name.lower()
        inventory.refused.append((word, toolset, name))
    return inventory
