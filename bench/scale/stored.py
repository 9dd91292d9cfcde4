"""Start-up, loading and the cache's bound, with a million conversations in a SQLite file."""

import multiprocessing
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import click

from bench.scale.workload import TOOLS, converse, groups, name_of, resident_bytes
from tests.support.sidecar import Sidecar
from toollatch import Latch
from toollatch.core._core import Query

CACHE_BYTES = 64 << 20


def fill_and_crash(path, conversations, runs):
    latch = Latch(TOOLS, state=path, memory_limit=CACHE_BYTES)
    for names in groups(conversations):
        converse(latch, names, runs)
    os._exit(0)


def seconds_to_serve(path):
    began = time.perf_counter()
    with Sidecar(state=path):
        return time.perf_counter() - began


def load_microseconds(latch, conversations):
    for number in random.Random(1).sample(range(conversations), 1000):
        chat = latch.conversation(name_of(number))
        began = time.perf_counter()
        listing = chat.query()
        yield (time.perf_counter() - began) * 1e6
        assert "sign_in" not in listing


@click.command(help=__doc__)
@click.option("--conversations", default=1_000_000)
@click.option("--runs", default=2, help="In each conversation, up to 10.")
def main(conversations, runs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        filler = multiprocessing.Process(target=fill_and_crash, args=(path, conversations, runs))
        filler.start()
        filler.join()
        print(f"{conversations:,} conversations of {runs} runs: {path.stat().st_size >> 20} MiB")
        print(f"a sidecar serves, on a new file, in {seconds_to_serve(Path(folder, 'new')):.2f} s")
        print(f"  on this file after a crash, in {seconds_to_serve(path):.2f} s")
        print(f"  on this file after a clean stop, in {seconds_to_serve(path):.2f} s")

        with Latch(state=path, memory_limit=CACHE_BYTES) as latch:
            before = resident_bytes()
            cuts = statistics.quantiles(load_microseconds(latch, conversations), n=100)
            print(f"a first Query: median {cuts[49]:.0f} µs, 99th percentile {cuts[98]:.0f} µs")
            most = 0
            for names in groups(conversations):
                listings = latch.batch(Query("", name) for name in names)
                assert not any("sign_in" in listing for listing in listings)
                most = max(most, latch._engine.cache.used)
            print(
                f"loading them all with a limit of {CACHE_BYTES >> 20} MiB: at most {most >> 20} "
                f"MiB cached, and {(resident_bytes() - before) >> 20} MiB more resident"
            )


if __name__ == "__main__":
    main()
