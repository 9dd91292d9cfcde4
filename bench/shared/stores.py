"""Each shared store by itself: rounds, first pages of scans, and two writers on one busy count."""

import multiprocessing
import random
import time
from contextlib import closing

import click

from bench.scale.workload import groups, name_of
from tests.support.postgres_server import PostgresServer
from tests.support.redis_server import RedisServer
from toollatch.store import open_store
from toollatch.store.base import Change, Conflict, Cursor, Kind, Order, Scan

FACTS = bytes(70)  # about what an Admit with two arguments stores
SERVERS = {"valkey": RedisServer, "postgres": PostgresServer}


def play_round(store, positions, subjects, together=False):
    """Reads and commits as the journal does. False if it lost a race."""
    cursors = [Cursor("shop", id, positions.get((id, kind)), kind) for id, kind in subjects]
    while None in (pages := store.read({}, cursors)[1]):
        pass
    now = store.now
    changes = [
        Change("shop", id, page.position, None, False, FACTS, now, kind, now * (n % 2), together)
        for n, ((id, kind), page) in enumerate(zip(subjects, pages, strict=True))
    ]
    reached = store.commit(changes, True)
    lost = isinstance(reached[0], Conflict)
    positions.update(
        zip(subjects, [page.position for page in pages] if lost else reached, strict=True)
    )
    return not lost


def conversations_of(names):
    return [(name, Kind.CONVERSATION) for name in names]


def time_rounds(store, positions, conversations, width, seconds):
    chance, rounds, began = random.Random(width), 0, time.perf_counter()
    while (passed := time.perf_counter() - began) < seconds:
        names = map(name_of, chance.sample(range(conversations), width))
        rounds += play_round(store, positions, conversations_of(names))
    return passed / rounds


def race(url, writer, width, seconds):
    """Gives how many rounds it won and lost, and the longest wait for a win."""
    with closing(open_store(url)) as store:
        subjects = [("busy", Kind.COUNT), *conversations_of(f"{writer}-{n}" for n in range(width))]
        positions, results, longest = {}, [], 0.0
        began = last_win = time.perf_counter()
        while (now := time.perf_counter()) - began < seconds:
            longest = max(longest, now - last_win)
            results.append(play_round(store, positions, subjects, together=True))
            last_win = time.perf_counter() if results[-1] else last_win
        return results.count(True), results.count(False), longest


@click.command(help=__doc__)
@click.option("--store", "names", type=click.Choice(list(SERVERS)), multiple=True)
@click.option("--conversations", default=1_000_000)
@click.option("--seconds", default=5.0, help="For each row.")
def main(names, conversations, seconds):
    for name in names or SERVERS:
        with SERVERS[name]() as server, closing(open_store(server.url)) as store:
            print(f"{name}, {conversations:,} conversations")
            positions = {}
            for group in groups(conversations):
                play_round(store, positions, conversations_of(group))
            for order in Order:
                began = time.perf_counter()
                heads, _ = store.scan(Scan("shop", order, 100))
                passed = time.perf_counter() - began
                print(f"  first {len(heads)} by {order.name.lower():6} {passed * 1e3:8.1f} ms")
            for width in (1, 25, 128):
                passed = time_rounds(store, positions, conversations, width, seconds)
                print(f"  a round of {width:3} {passed * 1e6:8,.0f} µs")
            with multiprocessing.Pool(2) as pool:
                writers = [(server.url, "quick", 1, seconds), (server.url, "slow", 128, seconds)]
                for writer, (won, lost, wait) in zip(
                    writers, pool.starmap(race, writers), strict=True
                ):
                    print(
                        f"  busy count, rounds of {writer[2]:3}: {won} won, {lost} lost, "
                        f"longest wait {wait * 1e3:.0f} ms"
                    )


if __name__ == "__main__":
    main()
