"""Replacing the file: migration, restore and salvage, and a kill at each point of them."""

import itertools
import os
import shutil
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.contract.stores.driver import append, change, read
from tests.support.damage import copy_state
from toollatch.errors import DataLoss, FailedPrecondition, NotFound
from toollatch.store.base import Order, Scan
from toollatch.store.sqlite import contents, draft, file, locks, upkeep
from toollatch.store.sqlite.store import SqliteStore

FORMAT_1 = Path(__file__).with_name("format-1.db")

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def facts_in(path, name="café"):
    with closing(SqliteStore(path)) as store:
        return read(store, name).facts


def looks_of(folder):
    return frozenset((part, part.stat()[1:7], part.stat().st_mtime_ns) for part in folder.iterdir())


def after_each_kill(original, folder, work):
    """Yields a state in which `work` was killed, after each line that changed the files."""
    watched = {contents.__file__, draft.__file__, file.__file__}
    for survived in itertools.count():
        path = copy_state(original, folder / str(survived) / "state.db")
        if not (child := os.fork()):
            seen = set()

            def trace(frame, *_, seen=seen, survived=survived, folder=path.parent):
                if frame.f_code.co_filename not in watched:
                    return None
                seen.add(looks_of(folder))
                if len(seen) > survived:
                    os._exit(9)
                return trace

            try:
                sys.settrace(trace)
                work(path)
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 9)
        yield path
        if not code:
            assert survived > 8
            return


@pytest.fixture
def old_facts():
    with closing(sqlite3.connect(f"{FORMAT_1.as_uri()}?immutable=1", uri=True)) as database:
        return b"".join(facts for (facts,) in database.execute("SELECT facts FROM log"))


@pytest.fixture
def crashed_format_1(tmp_path):
    """Its last rows are only in its write-ahead log."""
    live = shutil.copy(FORMAT_1, tmp_path / "live.db")
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        last = database.execute("SELECT * FROM log, progress WHERE id > indexed").fetchall()
        database.executescript(
            f"DELETE FROM log WHERE id >= {last[0][0]}; PRAGMA wal_checkpoint(TRUNCATE)"
        )
        database.executemany("INSERT INTO log VALUES (?,?,?,?,?,?)", [row[:6] for row in last])
        return copy_state(live, tmp_path / "crashed" / "state.db")


def test_a_migration_survives_a_kill_at_any_point(crashed_format_1, old_facts, tmp_path):
    for path in after_each_kill(crashed_format_1, tmp_path, SqliteStore):
        assert facts_in(path) == old_facts
        assert {part.name[8:] for part in path.parent.iterdir()} == {"", "-lock", "-mark"}


def flip_a_bit_of_the_log(path):
    wal = bytearray(Path(f"{path}-wal").read_bytes())
    wal[500] ^= 1
    Path(f"{path}-wal").write_bytes(wal)


def copy_a_backup_over(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        database.execute("VACUUM INTO ?", (f"{path}.backup",))
    shutil.copyfile(f"{path}.backup", path)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (flip_a_bit_of_the_log, "-wal is damaged"),
        (lambda path: Path(f"{path}-wal").unlink(), "-wal, which holds .* is missing"),
        (copy_a_backup_over, "a backup is copied over the file"),
    ],
)
def test_an_old_file_that_lost_its_last_writes_serves_only_by_consent(
    crashed_format_1, old_facts, mishap, cause
):
    path = crashed_format_1
    mishap(path)
    for work in (SqliteStore, upkeep.verify, lambda _: upkeep.back_up(path, path.with_name("b"))):
        with pytest.raises(DataLoss, match=cause):
            work(path)
    with pytest.raises(FailedPrecondition, match="--accept-loss"):
        upkeep.salvage(path)
    upkeep.salvage(path, accept_loss=True)
    assert old_facts.startswith(facts_in(path)) and 0 < len(facts_in(path)) < len(old_facts)


def test_a_plain_copy_of_an_old_file_is_not_taken_for_the_one_that_has_grown_since(path, tmp_path):
    """Nothing in the copy leads to the log's pages, so SQLite finds no fault."""
    live = shutil.copy(FORMAT_1, tmp_path / "live.db")
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        database.executescript(
            "CREATE TABLE later AS SELECT zeroblob(50000) a UNION ALL SELECT 1;"
            "PRAGMA wal_checkpoint(TRUNCATE); UPDATE later SET a = 2 WHERE a = 1"
        )
        shutil.copyfile(FORMAT_1, copy_state(live, path))
    with pytest.raises(DataLoss, match="a backup is copied over the file"):
        SqliteStore(path)
    with pytest.raises(FailedPrecondition, match="--accept-loss"):
        upkeep.salvage(path)


def test_an_old_file_whose_owner_was_killed_within_a_frame_opens(crashed_format_1, old_facts):
    """The frame has its new header, and still the page of the log's last lap."""
    wal = Path(f"{crashed_format_1}-wal")
    whole = wal.read_bytes()
    size = 24 + int.from_bytes(whole[8:12])
    wal.write_bytes(whole + whole[-size:][:24] + b"old lap!" * (size // 4))
    assert facts_in(crashed_format_1) == old_facts


def test_what_a_first_start_of_the_old_release_left_is_made_anew(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")
    with closing(SqliteStore(path)) as store:
        append(store, "café", b"facts")
    upkeep.salvage(path)
    assert facts_in(path) == b"facts"


def test_a_first_start_survives_a_kill_at_any_point(path, tmp_path):
    for killed in after_each_kill(path, tmp_path, lambda path: SqliteStore(path).close()):
        assert facts_in(killed) == b""


def test_a_migration_finds_the_open_runs_and_shuts_out_the_old_release(path):
    with closing(SqliteStore(shutil.copy(FORMAT_1, path))) as store:
        assert [head.id for head in store.scan(Scan("shop", Order.OPEN, 9))[0]] == ["café"]
        assert store.toolset_names() == ["shop"]
    assert int.from_bytes(path.read_bytes()[60:64]) == 3


@pytest.mark.parametrize(
    ("damage", "refused"),
    [
        ("UPDATE log SET facts = x'00' WHERE id = 2", True),
        ("DELETE FROM log WHERE id = 2", True),
        ("UPDATE progress SET indexed = 999; DELETE FROM heads", False),
        ("UPDATE progress SET indexed = 999", False),
    ],
)
def test_a_damaged_old_file_is_left_until_it_is_salvaged(path, old_facts, damage, refused):
    with closing(sqlite3.connect(shutil.copy(FORMAT_1, path))) as database:
        database.executescript(damage)
    before = path.read_bytes()
    with pytest.raises(DataLoss, match="toollatch salvage"):
        SqliteStore(path)
    assert path.read_bytes() == before
    inventory = upkeep.salvage(path).inventory
    assert inventory.refused == [("conversation", "shop", "café")] * refused
    assert refused or facts_in(path) == old_facts


def test_an_old_file_is_backed_up_as_it_is_and_can_be_restored(crashed_format_1, old_facts, path):
    backup = path.with_name("backup.db")
    assert upkeep.back_up(crashed_format_1, backup).format == 1
    assert upkeep.restore(backup, path).inventory.conversations == 1
    assert facts_in(path) == old_facts


@pytest.fixture
def backed_up(path, tmp_path):
    """A crashed state, and a backup from before its last write."""
    with closing(SqliteStore(tmp_path / "live.db")) as store:
        append(store, "café", b"old", time=1000)
        upkeep.back_up(tmp_path / "live.db", tmp_path / "backup.db")
        position = read(store, "café").position
        store.commit([change("café", b"new", position, time=5000)], True)
        return copy_state(tmp_path / "live.db", path), tmp_path / "backup.db"


def test_a_restore_says_what_is_lost_and_keeps_it(backed_up):
    path, backup = backed_up
    before = backup.read_bytes()
    done = upkeep.restore(backup, path)
    assert (done.inventory.last_write, done.lost_until) == (1000, 5000)
    assert (facts_in(path), facts_in(done.kept), backup.read_bytes()) == (b"old", b"oldnew", before)
    upkeep.restore(done.kept, path)
    assert facts_in(path) == b"oldnew"


def test_a_restore_that_is_killed_leaves_one_or_the_other_or_an_error(backed_up, tmp_path):
    original, backup = backed_up
    found = []
    for path in after_each_kill(original, tmp_path, lambda path: upkeep.restore(backup, path)):
        try:
            found.append(facts_in(path))
        except DataLoss:
            found.append(None)
            assert upkeep.restore(backup, path).lost_until == 5000
            assert facts_in(path) == b"old"
        if found[-1] != b"oldnew":
            assert facts_in(min(path.parent.glob("*.replaced-*"))) == b"oldnew"
    assert [facts for facts, _ in itertools.groupby(found)] == [b"oldnew", None, b"old"]


def test_a_salvage_that_is_killed_loses_nothing_and_leaves_no_stray_copy(backed_up, tmp_path):
    for path in after_each_kill(backed_up[0], tmp_path, upkeep.salvage):
        try:
            assert facts_in(path) == b"oldnew"
        except DataLoss:
            with pytest.raises(DataLoss, match="or with this file"):
                upkeep.salvage(path)
            upkeep.restore(path, path)
            assert facts_in(path) == b"oldnew"
        assert {part.name[8:] for part in path.parent.glob("state.db-*")} == {"-lock", "-mark"}


@pytest.mark.parametrize("suffixes", [("", "-wal", "-mark"), ("", "-wal")])
def test_a_backup_of_an_earlier_history_is_not_salvaged_as_the_present_one(
    path, tmp_path, suffixes
):
    """A salvage numbers the entries anew, so the backup's would fill the gap that it makes."""
    with closing(SqliteStore(path)) as store:
        append(store, "busy", *[b"facts"] * 500)
    upkeep.back_up(path, tmp_path / "backup.db")
    upkeep.salvage(path)
    with closing(SqliteStore(path)) as store:
        append(store, "café", b"paid", bytes(5000))
    with closing(SqliteStore(path)) as store:
        # So large a commit also puts the page with the file's identity in the write-ahead log.
        store.commit([change(str(number), bytes(3000)) for number in range(20)], True)
        crashed = copy_state(path, tmp_path / "crashed" / "state.db", suffixes)
    shutil.copyfile(tmp_path / "backup.db", crashed)
    with pytest.raises(DataLoss, match="does not hold the history"):
        upkeep.salvage(crashed, accept_loss=True)


def test_a_backup_that_was_copied_over_the_file_can_be_taken_as_it_is(backed_up):
    path, backup = backed_up
    shutil.copyfile(backup, path)
    assert upkeep.restore(path, path).lost_until == 5000
    assert facts_in(path) == b"old"


def test_a_damaged_backup_is_not_restored(backed_up):
    path, backup = backed_up
    backup.write_bytes(backup.read_bytes().replace(b"old", b"odd"))
    with pytest.raises(DataLoss, match=r"backup\.db is damaged"):
        upkeep.restore(backup, path)
    assert facts_in(path) == b"oldnew"


def test_a_state_in_use_is_not_replaced(backed_up, monkeypatch):
    path, backup = backed_up
    monkeypatch.setattr(locks, "BUSY_SECONDS", 0)
    with closing(SqliteStore(path)):
        for _ in range(2):
            for work in (lambda: upkeep.restore(backup, path), lambda: upkeep.salvage(path)):
                with pytest.raises(FailedPrecondition, match="already in use"):
                    work()
            path.with_name("state.db-lock").unlink()


def test_a_backup_overwrites_nothing_and_invents_nothing(backed_up, tmp_path):
    path, backup = backed_up
    for target in (backup, path):
        with pytest.raises(FailedPrecondition, match="exists"):
            upkeep.back_up(path, target)
    path.with_name("state.db-wal").unlink()
    before = sorted(tmp_path.iterdir())
    with pytest.raises(DataLoss, match="is missing"):
        upkeep.back_up(path, tmp_path / "new.db")
    with pytest.raises(NotFound):
        upkeep.back_up(tmp_path / "mistyped.db", tmp_path / "new.db")
    assert sorted(tmp_path.iterdir()) == before


def test_a_backup_under_load_has_every_write_from_before_it(path, tmp_path):
    answered, stop = [], threading.Event()

    def write():
        while not stop.is_set():
            store.commit([change(str(len(answered)), b"facts")], True)
            answered.append(None)

    with closing(SqliteStore(path)) as store:
        writer = threading.Thread(target=write)
        writer.start()
        try:
            for number in range(5):
                least = len(answered)
                assert upkeep.back_up(path, tmp_path / f"{number}.db").conversations >= least
                assert upkeep.verify(path).conversations >= least
            assert writer.is_alive()
        finally:
            stop.set()
            writer.join()
