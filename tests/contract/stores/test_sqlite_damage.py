"""Whatever happens to the files, a write that was answered is there, or there is an error."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.contract.stores.driver import append, change, read
from tests.support.damage import (
    DAMAGE,
    RULES,
    History,
    copy_state,
    damage_and_salvage,
    refused_subjects,
)
from toollatch.errors import DataLoss, FailedPrecondition, Unavailable
from toollatch.store.base import Change
from toollatch.store.sqlite import file, upkeep
from toollatch.store.sqlite.store import SqliteStore

FRAME = 4120


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    return History(600).make(tmp_path_factory.mktemp("states"), commits=200)


@pytest.fixture(autouse=True)
def as_in_a_large_file(monkeypatch):
    monkeypatch.setattr(file, "AUDIT_BYTES", 0)


def beside(path, suffix):
    return Path(f"{path}{suffix}")


def vacuum_into(path, copy):
    with closing(sqlite3.connect(path)) as database:
        database.execute("VACUUM INTO ?", (str(copy),))
    return copy


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("state", "suffix"), [("closed", ""), ("crashed", ""), ("crashed", "-wal")]
)
@pytest.mark.heavy
def test_seeded_damage_is_never_read_as_history(states, tmp_path, state, suffix, damage):
    path = tmp_path / "damaged" / "state.db"
    refused = [damage_and_salvage(*states[state], path, suffix, damage, seed) for seed in range(5)]
    harmful = [count for count in refused if count is not None]
    assert harmful
    if damage.__name__ != "cut_short":
        assert max(harmful) < 100


def test_a_damaged_mark_costs_nothing_else(states, path):
    original, expected = states["crashed"]
    beside(copy_state(original, path), "-mark").write_bytes(bytes(4096))
    assert refused_subjects(path, expected) == []


def test_a_file_and_its_log_open_without_the_mark_unless_the_log_is_broken(states, tmp_path):
    original, expected = states["crashed"]
    whole, broken = (copy_state(original, tmp_path / name, ("", "-wal")) for name in "ab")
    assert refused_subjects(whole, expected) == []
    for offset in (13, 32 + 9, 32 + 3 * FRAME + 500, -1):
        wal = bytearray(beside(original, "-wal").read_bytes())
        wal[offset] ^= 1
        beside(broken, "-wal").write_bytes(wal)
        with pytest.raises(DataLoss, match="b-wal is damaged"):
            SqliteStore(broken)


@pytest.mark.parametrize("suffixes", [("",), ("", "-mark")])
def test_a_crashed_file_without_its_log_is_refused(states, path, suffixes):
    with pytest.raises(DataLoss, match=r"was not closed, and state\.db-wal.* is missing"):
        SqliteStore(copy_state(states["crashed"][0], path, suffixes))


def test_salvage_refuses_just_those_whose_writes_went_with_the_log(states, path):
    (_, earlier), (original, expected) = states["closed"], states["crashed"]
    upkeep.salvage(copy_state(original, path, ("", "-mark")))
    upkeep.salvage(path)  # the doubts are carried over
    refused = refused_subjects(path, expected)
    written = {subject for subject in expected if expected[subject] != earlier[subject]}
    assert {(cursor.id, cursor.kind) for cursor in refused} == written
    assert any(not earlier[subject] for subject in written)  # of which not even the id is left
    with closing(SqliteStore(path)) as store:
        assert read(store, "a new one").position is None
        changes = [Change("shop", c.id, None, None, True, b"", 1, c.kind) for c in refused]
        for anew, position in zip(changes, store.commit(changes, True), strict=True):
            anew.position, anew.erase, anew.facts = position, False, b"anew"
        store.commit(changes[::2], True)
    expected = expected | dict.fromkeys(written, b"")
    expected |= {(anew.id, anew.kind): b"anew" for anew in changes[::2]}
    assert refused_subjects(path, expected) == []
    assert upkeep.verify(path).refused == []


def test_with_no_word_of_whose_writes_were_lost_salvage_needs_consent(states, path):
    copy_state(states["crashed"][0], path, ("",))
    with pytest.raises(FailedPrecondition, match="--accept-loss"):
        upkeep.salvage(path)
    upkeep.salvage(path, accept_loss=True)
    assert refused_subjects(path, states["closed"][1]) == []


def test_where_a_block_and_a_row_are_both_lost_only_that_range_is_doubted(states, path):
    original, expected = states["closed"]
    os.truncate(beside(copy_state(original, path), "-mark"), 4096)  # as if the ring had moved on
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM blocks WHERE id = 1")
        database.execute("DELETE FROM log WHERE id = (SELECT id FROM log LIMIT 1 OFFSET 20)")
    assert upkeep.salvage(path).inventory.refuses_others
    assert 50 < len(refused_subjects(path, expected)) < 400
    with closing(SqliteStore(path)) as store:
        assert isinstance(read(store, "!absent"), DataLoss)
        assert read(store, "~absent").position is None


def test_a_lost_block_fails_its_own_range_until_each_is_deleted(states, path):
    original, expected = states["closed"]
    with closing(sqlite3.connect(copy_state(original, path))) as database, database:
        database.execute("DELETE FROM blocks WHERE id = 1")
    assert 0 < len(refused_subjects(path, expected)) < len(expected) / 2
    with closing(SqliteStore(path)) as store:
        assert isinstance(read(store, "!absent"), DataLoss)
        store.commit([change("!absent", erase=True)], True)
    with closing(SqliteStore(path)) as store:
        assert append(store, "!absent", b"anew")


@pytest.mark.parametrize("table", ["log", "blocks", "summaries"])
def test_pages_that_kept_their_old_bytes_are_not_believed(states, path, table):
    original, expected = states["crashed"]
    SqliteStore(copy_state(original, path)).close()
    old = copy_state(states["closed"][0], path.with_name("old.db"))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("ATTACH ? AS old", (str(old),))
        database.execute(f"REPLACE INTO {table} SELECT * FROM old.{table}")
    with pytest.raises(DataLoss):
        upkeep.verify(path)
    upkeep.salvage(path)
    assert len(refused_subjects(path, expected)) < 100


@pytest.mark.parametrize("copying", [vacuum_into, shutil.copy])
@pytest.mark.parametrize("state", ["crashed", "closed since"])
def test_a_backup_that_is_copied_over_the_file_is_refused(states, path, tmp_path, copying, state):
    backup = copying(copy_state(states["closed"][0], tmp_path / "old.db"), tmp_path / "backup.db")
    copy_state(states["crashed"][0], path)
    if state != "crashed":
        SqliteStore(path).close()
    shutil.copyfile(backup, path)
    with pytest.raises(DataLoss, match=r"a backup is copied over the file.*toollatch restore"):
        SqliteStore(path)
    upkeep.salvage(copy_state(path, tmp_path / "salvaged.db"))
    assert len(refused_subjects(tmp_path / "salvaged.db", states["crashed"][1])) < 200
    upkeep.restore(backup, path)
    assert refused_subjects(path, states["closed"][1]) == []


def test_a_copy_by_sqlite_of_a_file_in_use_opens(states, path, tmp_path):
    original, expected = states["crashed"]
    with (
        closing(SqliteStore(copy_state(original, path))),
        closing(sqlite3.connect(path)) as source,
        closing(sqlite3.connect(tmp_path / "paged.db")) as target,
    ):
        source.backup(target)
        vacuum_into(path, tmp_path / "vacuumed.db")
    for name in ("paged.db", "vacuumed.db"):
        assert refused_subjects(tmp_path / name, expected) == []


def test_a_crashed_file_that_another_program_has_folded_opens(states, path, tmp_path):
    original, expected = states["crashed"]
    vacuum_into(copy_state(original, path), tmp_path / "copy.db")
    assert not beside(path, "-wal").exists()
    assert refused_subjects(path, expected) == []


@pytest.mark.parametrize("seed", range(12))
def test_after_power_loss_it_starts_by_itself_with_every_synced_write(path, tmp_path, seed):
    """Of what was not synced, any sector may be missing, and the mark may be any earlier one."""
    history, chance, marks = History(50, seed), random.Random(seed), []
    with closing(SqliteStore(path)) as store:
        store.save_toolset("shop", RULES)
        for _ in range(4):
            history.write(store, 3)
            marks.append(beside(path, "-mark").read_bytes())
        synced, outcomes = beside(path, "-wal").read_bytes(), [dict(history.facts)]
        for _ in range(4):
            history.write(store, 1, sync=False)
            outcomes.append(dict(history.facts))
        after = copy_state(path, tmp_path / "after" / "state.db", ("", "-wal"))
    wal = bytearray(beside(after, "-wal").read_bytes())
    for start in range(len(synced) // 512 * 512, len(wal), 512):
        if chance.random() < 0.04:
            wal[start : start + 512] = synced[start : start + 512].ljust(512, b"\0")
    beside(after, "-wal").write_bytes(wal[: chance.choice([None, len(synced) + FRAME + 9])])
    beside(after, "-mark").write_bytes(chance.choice(marks))
    with closing(SqliteStore(after)) as store:
        found = {name: read(store, name).facts for name, kind in history.subjects if not kind}
    assert any(all(facts[name, 0] == found[name] for name in found) for facts in outcomes)
    upkeep.verify(after)


def overwrite(path):
    path.write_bytes(vacuum_into(path, path.with_name("copy.db")).read_bytes())


@pytest.mark.parametrize(
    "mishap",
    [
        Path.unlink,
        overwrite,
        lambda path: path.rename(path.with_name("moved.db")),
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(beside(path, "-wal"), 0),
    ],
    ids=["removed", "overwritten", "moved", "emptied", "its log emptied"],
)
def test_no_write_is_answered_into_a_file_that_is_gone(path, mishap):
    with closing(SqliteStore(path)) as store:
        store.commit([change("before", b"facts")], True)
        mishap(path)
        for _ in range(2):
            with pytest.raises(Unavailable, match="moved, removed or overwritten"):
                store.commit([change("after", b"facts")], True)
    with pytest.raises(DataLoss, match="toollatch restore"):
        SqliteStore(path)


def test_a_log_that_is_damaged_in_use_does_not_move_the_mark_back(path):
    with closing(SqliteStore(path)) as store:
        for name in "abc":
            store.commit([change(name, b"facts")], True)
        for suffix, offset in [("-wal", 2 * FRAME), ("-shm", 0)]:  # so that SQLite reads it again
            with beside(path, suffix).open("r+b") as damaged:
                damaged.seek(offset)
                damaged.write(b"damage" * 20)
        store._file._must_recover = True
        with pytest.raises(DataLoss, match="-wal is damaged"):
            store.commit([change("d", b"facts")], True)
    with pytest.raises(DataLoss):
        SqliteStore(path)


@pytest.mark.parametrize("removed", ["state.db", "state.db*"])
def test_a_file_that_is_removed_in_use_is_rescued_and_not_begun_anew(path, tmp_path, removed):
    with closing(SqliteStore(path)) as store:
        store.commit([change("before", b"facts")], True)
        for part in list(tmp_path.glob(removed)):
            part.unlink()
        with pytest.raises(Unavailable, match=r"toollatch restore \S+rescued"):
            store.check()
    with pytest.raises(DataLoss, match=r"toollatch restore \S+rescued"):
        SqliteStore(path)
    upkeep.restore(*tmp_path.glob("*.rescued-*"), path)
    with closing(SqliteStore(path)) as store:
        assert read(store, "before").facts == b"facts"


@pytest.mark.parametrize("suffix", ["-wal", "-mark"])
def test_a_file_beside_it_that_is_removed_is_made_anew_with_nothing_lost(path, tmp_path, suffix):
    with closing(SqliteStore(path)) as store:
        store.commit([change("before", b"facts")], True)
        beside(path, suffix).unlink()
        with pytest.raises(Unavailable, match=f"{suffix} was moved or removed"):
            store.commit([change("unanswered", b"facts")], True)
        store.commit([change("after", b"facts")], True)
        crashed = copy_state(path, tmp_path / "crashed.db")
    with closing(SqliteStore(crashed)) as store:
        assert read(store, "before").facts == read(store, "after").facts == b"facts"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, one write fails first")
def test_a_host_that_reads_its_own_folder_does_not_expose_the_log(path, tmp_path):
    script = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('VACUUM INTO ?', sys.argv[2:])"
    )
    with closing(SqliteStore(path)) as store:
        store.commit([change("before", b"facts")], True)
        for part in tmp_path.iterdir():
            part.read_bytes()
        subprocess.run([sys.executable, "-c", script, path, tmp_path / "copy.db"], check=True)
        store.commit([change("after", b"facts")], True)
        crashed = copy_state(path, tmp_path / "crashed.db")
    with closing(SqliteStore(crashed)) as store:
        assert read(store, "before").facts == read(store, "after").facts == b"facts"
