"""An operator's listings and upkeep, with a million conversations in a SQLite file."""

import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import click

from bench.scale.workload import groups
from toollatch.store.base import Change, Order, Scan
from toollatch.store.sqlite import upkeep
from toollatch.store.sqlite.store import SqliteStore

FACTS = bytes(70)
PAGES = 50


def fill(store, conversations):
    """A run in each, which is open for a moment. In each thousand, one stays open."""
    for names in groups(conversations):
        now = time.time_ns() // 1000
        started = [
            Change("shop", name, None, None, False, FACTS, now + place, open_since=now + place)
            for place, name in enumerate(names)
        ]
        positions = store.commit(started, False)
        ended = [
            Change("shop", change.id, position, None, False, FACTS[:20], change.time + 1)
            for change, position in zip(started, positions, strict=True)
        ]
        store.commit(ended[1:], False)


def page_through(store, order, limit, prefix):
    """Yields the milliseconds and the length of each page."""
    token = ""
    for _ in range(PAGES):
        began = time.perf_counter()
        heads, token = store.scan(Scan("shop", order, limit, token, prefix))
        yield (time.perf_counter() - began) * 1e3, len(heads)
        if not token:
            return


@contextmanager
def timed(label):
    began = time.perf_counter()
    yield
    print(f"{label}: {time.perf_counter() - began:.2f} s")


@click.command(help=__doc__)
@click.option("--conversations", default=1_000_000)
def main(conversations):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        with closing(SqliteStore(path)) as store:
            with timed(f"writing {conversations:,} conversations"):
                fill(store, conversations)
            for order, prefix in [(Order.LATEST, ""), (Order.ID, "00007"), (Order.OPEN, "")]:
                for limit in (50, 1000):
                    pages = list(page_through(store, order, limit, prefix))
                    print(
                        f"{order.name:6} {limit:4} a page: the first has {pages[0][1]} and takes "
                        f"{pages[0][0]:.1f} ms; the slowest of {len(pages)}, {max(pages)[0]:.1f} ms"
                    )
            with timed(f"verifying {path.stat().st_size >> 20} MiB"):
                upkeep.verify(path)
            with timed("backing up"):
                upkeep.back_up(path, Path(folder, "backup.db"))


if __name__ == "__main__":
    main()
