"""A sidecar's memory and file while conversations are created, deleted and left to expire."""

import itertools
import tempfile
import time
from collections import deque
from pathlib import Path

import click

from bench.scale.workload import TOOLS, converse, name_of, resident_bytes
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Client

ROUND = 200  # conversations
LIVE_ROUNDS = 25
REPORTS = 10


def rounds(client):
    """Yields the number of conversations so far. Nine in ten are deleted; the rest expire."""
    live = deque()
    for made in itertools.count(ROUND, ROUND):
        live.append([name_of(number) for number in range(made - ROUND, made)])
        converse(client, live[-1], runs=3)
        if len(live) > LIVE_ROUNDS:
            for name in live.popleft()[ROUND // 10 :]:
                client.conversation(name).delete()
        yield made


@click.command(help=__doc__)
@click.option("--store", type=click.Choice(["sqlite", "memory"]), default="sqlite")
@click.option("--seconds", default=600)
def main(store, seconds):
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "state.db") if store == "sqlite" else "memory"
        with (
            Sidecar("--retain", "30s", state=state) as sidecar,
            Client(sidecar.fast_address, timeout=PATIENCE) as client,
        ):
            client.register(TOOLS)
            began, work = time.monotonic(), rounds(client)
            print("seconds  conversations  resident MiB  files MiB")
            for report in range(1, REPORTS + 1):
                due = seconds * report / REPORTS
                made = next(made for made in work if time.monotonic() - began >= due)
                resident = resident_bytes(sidecar.process.pid) / 2**20
                files = sum(path.stat().st_size for path in Path(folder).iterdir()) / 2**20
                print(f"{due:7.0f}  {made:13,}  {resident:12.1f}  {files:9.1f}", flush=True)


if __name__ == "__main__":
    main()
