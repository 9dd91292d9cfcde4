"""Whether a state is whole, found out without changing it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from shlex import quote
from typing import Final

import msgspec

from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store.sqlite import layout, log, pages
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.index import hash_key
from toollatch.store.sqlite.layout import Damaged
from toollatch.store.sqlite.mark import Mark
from toollatch.store.sqlite.paths import Paths, size_of

BUSY_SECONDS: Final = 2.0

Progress = Callable[[int, int], None]  # is told how much is done, and of how much


class Inventory(msgspec.Struct):
    conversations: int = 0
    counts: int = 0
    toolsets: int = 0
    last_write: int = 0  # microseconds since 1970; 0 if there has been none


def ignore_progress(done: int, total: int) -> None:
    pass


@contextmanager
def snapshot(paths: Paths) -> Iterator[sqlite3.Connection]:
    """Read-only, so that closing does not fold the write-ahead log into a file that is refused."""
    uri = f"{paths.state.as_uri()}?{'mode=ro' if paths.wal.exists() else 'immutable=1'}"
    database = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)
    with closing(database):
        database.execute("BEGIN")
        yield database


def check_files(paths: Paths, mark: Mark | None) -> bool:
    """Raises if the files do not belong together. Gives whether there is anything in them."""
    has_wal = size_of(paths.wal) > 0
    if not size_of(paths.state):
        if mark or has_wal:
            left = [path for path in (paths.wal, paths.mark) if path.exists()]
            raise DataLoss(
                f"the state file {paths.state} is missing or empty, but {left[0].name} shows that "
                "it has been used. Put it back, or run "
                f"`toollatch restore BACKUP --state {quote(str(paths.state))}`; "
                f"to start with no history, remove {' and '.join(map(str, left))}"
            )
        return False
    header = pages.read_header(paths.state)
    if header is None:
        raise paths.damaged("its header is not SQLite's") if mark else paths.foreign()
    if has_wal and (not header.has_wal or (mark and header.schema_version < mark.schema_version)):
        raise paths.lost(
            f"does not belong with the {paths.wal.name} beside it, "
            "as when a backup is copied over the file"
        )
    return True


def format_of(paths: Paths, database: sqlite3.Connection, mark: Mark | None) -> int:
    """0 for a first start that was cut short."""
    [(application, version, tables)] = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    )
    [(page_count,)] = database.execute("PRAGMA page_count")
    if (application, version, tables, page_count) == (0, 0, 0, 1) and not mark:
        return 0
    if application != layout.APPLICATION_ID:
        raise paths.damaged("its header is not toollatch's") if mark else paths.foreign()
    if not 1 <= version <= layout.VERSION:
        raise FailedPrecondition(
            f"the state file {paths.state} has format {version}, and this toollatch reads up to "
            f"format {layout.VERSION}: use the newer toollatch that wrote it, or if there is none, "
            "run `toollatch salvage`"
        )
    if mark and version < layout.VERSION:
        raise _replaced(paths)
    return int(version)


def was_left_open(database: sqlite3.Connection) -> bool:
    """Whether this is the very file that an owner had open. Any copy that SQLite makes is whole
    by itself, and is told apart by its new schema version."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'in_use'").fetchall():
        return False
    [(marked, present)] = database.execute("SELECT * FROM in_use, pragma_schema_version")
    return bool(marked == present)


def check_complete(paths: Paths, contents: Contents, mark: Mark | None) -> None:
    """Raises if writes that were answered may be missing from the end."""
    if mark and mark.identity != contents.state.identity:
        raise _replaced(paths)
    if mark and mark.end <= contents.log.end:
        return
    if not was_left_open(contents.database):
        if mark:
            raise paths.lost(
                f"lacks writes that were answered: it is older than {paths.mark.name} says, "
                "as when a backup is copied over the file"
            )
    elif not size_of(paths.wal):
        raise paths.lost(
            f"was not closed, and {paths.wal.name}, which holds its latest writes, is missing",
            f"Put back the {paths.wal.name} and {paths.mark.name} that were beside it. ",
        )
    elif mark or pages.wal_is_broken(paths.wal.read_bytes()):
        raise paths.lost(f"lacks writes that were answered: {paths.wal.name} is damaged")


def _replaced(paths: Paths) -> DataLoss:
    return paths.lost(
        f"is not the one that {paths.mark.name} was written for, "
        "as when a backup is copied over the file"
    )


def check_pages(database: sqlite3.Connection) -> None:
    [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Damaged(" ".join(verdict.split()))


def audit(contents: Contents, progress: Progress = ignore_progress) -> Inventory:
    """Reads everything, and raises unless every chain is whole and has its head."""
    database, index = contents.database, contents.index
    check_pages(database)
    [(rows,)] = database.execute("SELECT count(*) FROM log")
    total = rows + len(index.blocks)
    links = 0
    for done, body in enumerate(log.bodies(database, 1)):
        links += log.sum_links(body)
        progress(done, total)
    subjects = [0, 0]
    for done, block in enumerate(index.blocks, rows + 1):
        for key, number, _, _ in index.heads(block):
            links -= log.link(hash_key(key), number)
            subjects[key[0]] += 1
        progress(done, total)
    if links % 2**64:
        raise Damaged("its index does not match its log")
    toolsets = contents.catalog.toolsets
    for name, registration in toolsets.items():
        if registration.checksum:
            contents.toolset(name)
    return Inventory(*subjects, len(toolsets), contents.log.time)
