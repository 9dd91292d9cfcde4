"""An embedded agent's step on SQLite, beside the two bare commits that it cannot do without."""

import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from bench.scale.workload import TOOLS, name_of
from toollatch import Latch

ARGUMENTS = {"customer": "ann", "note": "x" * 110}  # about 150 bytes with the order
WRITE = os.urandom(170)


def bare_connection(path, synchronous):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous};"
        "CREATE TABLE log (id INTEGER PRIMARY KEY, data BLOB)"
    )
    return closing(database)


def microseconds(step, numbers):
    began = time.perf_counter()
    for number in numbers:
        step(number)
    return (time.perf_counter() - began) / len(numbers) * 1e6


@click.command(help=__doc__)
@click.option("--steps", default=2000, help="In each round.")
@click.option("--rounds", default=7)
def main(steps, rounds):
    with (
        tempfile.TemporaryDirectory() as folder,
        Latch(TOOLS, state=Path(folder, "state.db")) as latch,
        bare_connection(Path(folder, "synced.db"), "FULL") as synced,
        bare_connection(Path(folder, "unsynced.db"), "NORMAL") as unsynced,
    ):
        chats = [latch.conversation(name_of(number)) for number in range(100)]
        for chat in chats:
            chat.record(chat.admit("sign_in").run)

        def ours(number):
            chat = chats[number % len(chats)]
            chat.query()
            chat.record(chat.admit("get_order", {"order": number, **ARGUMENTS}).run)

        def bare(_):
            for database in (synced, unsynced):
                database.execute("INSERT INTO log (data) VALUES (?)", (WRITE,))

        times = {ours: [], bare: []}
        for start in range(0, rounds * steps, steps):
            for step, taken in times.items():
                taken.append(microseconds(step, range(start, start + steps)))
    step, commits = map(statistics.median, times.values())
    print(f"Query, Admit and Record: {step:.0f} µs")
    print(f"one synced and one unsynced commit: {commits:.0f} µs")
    print(f"ratio: {step / commits:.2f}; the target is at most 1.3")


if __name__ == "__main__":
    main()
