"""Which files are used, which are refused, and who may have one."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from tests.contract.stores.driver import append, change, read
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, LatchError, Unavailable
from toollatch.store.base import StoredToolset
from toollatch.store.sqlite import locks
from toollatch.store.sqlite.store import SqliteStore

NAMES = [f"conversation-{number}" for number in range(30)]


def fill(store):
    store.save_toolset("shop", StoredToolset("r1", b"the rules"))
    for name in NAMES:
        append(store, name, b"first " * 20, b"second", name.encode())


def contents(store):
    return store.read({"shop": None}, [])[0], [read(store, name) for name in NAMES]


def edit(path, sql):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


def saved(path):
    """The bytes of the file and of its write-ahead log."""
    return [
        part.read_bytes() for part in (path, path.with_name(f"{path.name}-wal")) if part.exists()
    ]


def assert_refused(path, error, words):
    before = saved(path), path.stat().st_mode
    with pytest.raises(error, match=words):
        SqliteStore(path)
    assert (saved(path), path.stat().st_mode) == before


@pytest.fixture
def filled(path):
    with closing(SqliteStore(path)) as store:
        fill(store)
    return path


def test_files_and_new_folders_are_private(tmp_path):
    usual = os.umask(0)
    try:
        store = SqliteStore(tmp_path / "a" / "b" / "state.db")
    finally:
        os.umask(usual)
    with closing(store):
        modes = {part.name: stat.S_IMODE(part.stat().st_mode) for part in tmp_path.rglob("*")}
    files = {f"state.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm", "-mark", "-lock")}
    assert modes == {"a": 0o700, "b": 0o700, **files}


def test_an_empty_file_is_taken_and_made_private(path):
    path.touch(0o644)
    SqliteStore(path).close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_first_start_that_was_cut_short_can_be_repeated(path):
    edit(path, "PRAGMA journal_mode = WAL")
    with closing(SqliteStore(path)) as store:
        assert append(store, "c", b"facts") == 1


def test_a_path_with_url_characters_is_only_a_path(tmp_path):
    path = tmp_path / "état 100%25?mode=memory#.db"
    with closing(SqliteStore(path)) as store:
        append(store, "c", b"facts")
    with closing(SqliteStore(path)) as store:
        assert read(store, "c").facts == b"facts"


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InvalidArgument, match="must be a file"):
        SqliteStore(tmp_path)


@pytest.mark.parametrize("text", [b"\n", b"tools: []\n", b"tools: []\n" * 1000, bytes(8192)])
def test_a_file_of_another_kind_is_refused(path, text):
    path.write_bytes(text)
    assert_refused(path, FailedPrecondition, "not a toollatch state file")


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_another_programs_database_is_refused(path, mode):
    edit(path, f"PRAGMA journal_mode = {mode}; CREATE TABLE log (line)")
    assert_refused(path, FailedPrecondition, "not a toollatch state file")


def test_a_newer_format_is_refused(filled):
    edit(filled, "PRAGMA user_version = 4")
    assert_refused(filled, FailedPrecondition, "has format 4")


def test_a_refused_file_keeps_its_write_ahead_log(filled, tmp_path):
    with closing(sqlite3.connect(filled)) as database:
        database.executescript("PRAGMA user_version = 4")
        for suffix in ("", "-wal"):
            shutil.copy(f"{filled}{suffix}", tmp_path / f"crashed.db{suffix}")
    assert_refused(tmp_path / "crashed.db", FailedPrecondition, "has format 4")


@pytest.mark.parametrize("size", [50, 4096, 8192, -4096])
def test_a_truncated_file_is_refused(filled, size):
    filled.write_bytes(filled.read_bytes()[:size])
    assert_refused(filled, LatchError, "damaged")


def test_an_emptied_file_beside_a_write_ahead_log_is_refused(path):
    path.touch()
    path.with_name("state.db-wal").write_bytes(b"the only history left")
    assert_refused(path, DataLoss, "missing or empty")


@pytest.mark.parametrize("table", ["log", "blocks", "summaries", "state"])
@pytest.mark.parametrize(
    "damage", ["UPDATE {} SET data = x'00'", "DELETE FROM {}", "DROP TABLE {}"]
)
def test_a_small_damaged_file_is_refused(filled, table, damage):
    edit(filled, damage.format(table))
    assert_refused(filled, DataLoss, "damaged.*toollatch salvage")


def test_a_changed_byte_is_refused_or_harmless(filled):
    with closing(SqliteStore(filled)) as store:
        expected = contents(store)
    original, refused = filled.read_bytes(), 0
    offsets = [offset for offset, byte in enumerate(original) if byte or offset < 120]
    for offset in offsets[:: len(offsets) // 150]:
        changed = bytearray(original)
        changed[offset] ^= 1 << offset % 8
        filled.write_bytes(changed)
        try:
            store = SqliteStore(filled)
        except LatchError:
            refused += 1
            assert saved(filled) == [changed], offset
        else:
            with closing(store):
                assert contents(store) == expected, offset
    assert refused > 100


def test_a_second_owner_is_refused_and_disturbs_nothing(path, tmp_path):
    with closing(SqliteStore(path)) as store:
        (tmp_path / "link.db").symlink_to(path)
        for name in (path, tmp_path / "link.db"):
            with pytest.raises(FailedPrecondition, match="already in use"):
                SqliteStore(name)
        append(store, "c", b"facts")
    with closing(SqliteStore(path)) as store:
        assert read(store, "c").facts == b"facts"


def test_removing_the_lock_file_does_not_let_a_second_owner_in(path, monkeypatch):
    monkeypatch.setattr(locks, "BUSY_SECONDS", 0)
    with closing(SqliteStore(path)) as store:
        path.with_name("state.db-lock").unlink()
        with pytest.raises(FailedPrecondition, match="already in use"):
            SqliteStore(path)
        append(store, "c", b"facts")
        assert read(store, "c").facts == b"facts"


def test_it_can_be_backed_up_while_in_use(path, tmp_path):
    with closing(SqliteStore(path)) as store:
        fill(store)
        edit(path, f"VACUUM INTO '{tmp_path / 'copy.db'}'")
        with closing(SqliteStore(tmp_path / "copy.db")) as copy:
            assert contents(copy) == contents(store)


def test_a_forked_child_is_told_and_keeps_no_lock(path, pytestconfig):
    script = """
import os, pathlib, sys
from tests.contract.stores.driver import append, read
from toollatch.store.sqlite.store import SqliteStore
path = pathlib.Path(sys.argv[1])
store = SqliteStore(path)
(told, tell), (parent_done, end_parent) = os.pipe(), os.pipe()
if not os.fork():
    os.close(end_parent)
    try:
        append(store, "c", b"child")
    except Exception as error:
        print(error, flush=True)
    os.write(tell, b".")
    os.read(parent_done, 1)
    sys.exit(store.close())
os.read(told, 1)
append(store, "c", b"parent")
store.close()
print(read(SqliteStore(path), "c").facts)
"""
    command = [sys.executable, "-c", script, path]
    output = subprocess.check_output(command, text=True, cwd=pytestconfig.rootpath)
    complaint, facts = output.splitlines()
    assert "forked" in complaint
    assert facts == "b'parent'"


def test_a_removed_file_stops_the_store(path):
    with closing(SqliteStore(path)) as store:
        path.unlink()
        for attempt in (store.check, lambda: store.commit([change("c", b"facts")], True)):
            with pytest.raises(Unavailable, match="moved, removed"):
                attempt()


def test_a_store_that_is_dropped_is_closed(path, tmp_path):
    append(SqliteStore(path), "c", b"facts")
    for name in (shutil.copy(path, tmp_path / "copy.db"), path):
        assert read(SqliteStore(name), "c").facts == b"facts"


def test_a_closed_store_says_so(path):
    store = SqliteStore(path)
    store.close()
    store.close()
    with pytest.raises(Unavailable, match="is closed"):
        read(store, "c")
