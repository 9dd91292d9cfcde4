"""A SQLite state with a known history, and seeded ways to damage it."""

import random
import shutil
from contextlib import closing
from pathlib import Path

from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store.base import Change, Cursor, Kind, StoredToolset
from toollatch.store.sqlite import upkeep
from toollatch.store.sqlite.store import SqliteStore

RULES = StoredToolset("r2", b"the rules" * 600)
SUFFIXES = ("", "-wal", "-shm", "-mark")


def copy_state(source, target, suffixes=SUFFIXES):
    """From a state that is open, this is what a crash leaves."""
    target.parent.mkdir(exist_ok=True)
    for suffix in suffixes:
        if Path(f"{source}{suffix}").exists():
            shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")
    return target


class History:
    """Writes to a store, and remembers what each subject should hold."""

    def __init__(self, subjects, seed=0):
        self.chance = random.Random(seed)
        self.subjects = [
            (f"{self.chance.getrandbits(128):032x}", Kind(number % 10 == 0))
            for number in range(subjects)
        ]
        self.facts = dict.fromkeys(self.subjects, b"")
        self._positions = dict.fromkeys(self.subjects)

    def write(self, store, commits, size=5, sync=True):
        for _ in range(commits):
            subjects, changes = self.chance.sample(self.subjects, size), []
            for name, kind in subjects:
                erase = self.chance.random() < 0.01 and kind == Kind.COUNT  # or the log is emptied
                facts = self.chance.randbytes(self.chance.choice([40] * 200 + [6000]))
                self.facts[name, kind] = (b"" if erase else self.facts[name, kind]) + facts
                position = self._positions[name, kind]
                changes.append(Change("shop", name, position, None, erase, facts, 1, kind))
            self._positions.update(zip(subjects, store.commit(changes, sync), strict=True))

    def make(self, folder, commits, size=5):
        """Gives a state that was closed, and one that went on from there and crashed."""
        live = folder / "live" / "state.db"
        with closing(SqliteStore(live)) as store:
            store.save_toolset("shop", StoredToolset("r1", b"older rules"))
            self.write(store, commits, size, sync=False)
            store.save_toolset("shop", RULES)
            self.write(store, 1)
        closed = copy_state(live, folder / "closed" / "state.db"), dict(self.facts)
        with closing(SqliteStore(live)) as store:
            self.write(store, 40)
            crashed = copy_state(live, folder / "crashed" / "state.db"), dict(self.facts)
        return {"closed": closed, "crashed": crashed}


def refused_subjects(path, expected):
    """Asserts that each subject reads exactly as it was written, or is refused."""
    with closing(SqliteStore(path)) as store:
        cursors = [Cursor("shop", name, None, kind) for name, kind in expected]
        toolsets, pages = store.read({"shop": None}, cursors)
        refused = []
        for cursor, page, facts in zip(cursors, pages, expected.values(), strict=True):
            while page is None:
                _, [page] = store.read({}, [cursor])
            if isinstance(page, DataLoss):
                refused.append(cursor)
            else:
                assert page.facts == facts, cursor
    if isinstance(toolsets["shop"], DataLoss):
        return [*refused, "the rules"]
    assert toolsets["shop"] == RULES
    return refused


def flip_a_bit(data, chance):
    at = chance.randrange(len(data))
    data[at] ^= 1 << chance.randrange(8)


def flip_a_bit_of_a_header(data, chance):
    """Of a page, or in the write-ahead log of a frame: few bytes, of which much depends on each."""
    first, step, size = (0, 4096, 24) if data.startswith(b"SQLite") else (32, 4120, 48)
    start = chance.choice([0, *range(first, len(data), step)])
    data[start + chance.randrange(size if start else 120)] ^= 1 << chance.randrange(8)


def zero_a_sector(data, chance):
    size = chance.choice([512, 4096])
    start = chance.randrange(0, len(data), size)
    data[start : start + size] = bytes(len(data[start : start + size]))


def misplace_a_sector(data, chance):
    source, target = (chance.randrange(0, len(data) - 4095, 4096) for _ in range(2))
    data[target : target + 4096] = data[source : source + 4096]


def cut_short(data, chance):
    del data[chance.randrange(len(data) // 2, len(data)) :]


DAMAGE = [flip_a_bit, flip_a_bit_of_a_header, zero_a_sector, misplace_a_sector, cut_short]


def damage_and_salvage(original, expected, path, suffix, damage, seed):
    """Nothing may read wrong, before or after a salvage. Gives how many stay refused after it, or
    None if the damage did no harm."""
    shutil.rmtree(path.parent, ignore_errors=True)
    victim = Path(f"{copy_state(original, path)}{suffix}")
    data = bytearray(victim.read_bytes())
    damage(data, random.Random(seed))
    victim.write_bytes(data)
    try:
        upkeep.verify(path)
    except (DataLoss, FailedPrecondition) as error:
        assert "toollatch salvage" in str(error) or "toollatch restore" in str(error)
    else:
        assert refused_subjects(path, expected) == []
        return None
    try:
        refused_subjects(copy_state(path, path.with_name("served.db")), expected)
    except (DataLoss, FailedPrecondition) as error:
        assert "toollatch" in str(error)
    try:
        upkeep.salvage(path)
    except FailedPrecondition:
        assert damage is cut_short  # which can take the index along with the log
        return len(expected)
    upkeep.verify(path)
    return len(refused_subjects(path, expected))
