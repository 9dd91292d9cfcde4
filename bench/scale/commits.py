"""The SQLite store by itself: synced changes a second, spread over many conversations."""

import random
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from bench.scale.workload import name_of
from toollatch.store.base import Change
from toollatch.store.sqlite.store import SqliteStore

FACTS = bytes(70)  # about what an Admit with two arguments stores


def measure(store, positions, group, changes):
    """Gives the seconds that passed in commits, and the processor's."""
    chance, names, passed, used = random.Random(group), list(positions), 0.0, 0.0
    for _ in range(changes // group):
        chosen, now = chance.sample(names, group), time.time_ns() // 1000
        batch = [Change("shop", name, positions[name], None, False, FACTS, now) for name in chosen]
        began, began_using = time.perf_counter(), time.process_time()
        committed = store.commit(batch, True)
        passed += time.perf_counter() - began
        used += time.process_time() - began_using
        positions.update(zip(chosen, committed, strict=True))
    return passed, used


@click.command(help=__doc__)
@click.option("--conversations", default=100_000)
@click.option("--changes", default=384_000, help="For each size of group.")
def main(conversations, changes):
    positions = dict.fromkeys(map(name_of, range(conversations)))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SqliteStore(Path(folder, "state.db"))) as store,
    ):
        measure(store, positions, 1000, 3 * conversations)
        for group in (64, 256, 1000):
            passed, used = measure(store, positions, group, changes)
            rate, each = changes / passed, used / changes * 1e6
            print(f"groups of {group:4}: {rate:9,.0f} changes a second, {each:.2f} µs of CPU each")


if __name__ == "__main__":
    main()
