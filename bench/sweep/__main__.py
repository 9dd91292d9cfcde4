import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from bench.embedded.ratios import duration
from bench.samples import cmnd_tools
from bench.sweep.commands import Commands
from bench.sweep.requests import REQUESTS, TOOLS
from tests.support.redis_server import PROGRAM, RedisServer
from tests.support.sidecar import Sidecar
from toollatch import Client, Latch
from toollatch.codec._http2 import library_missing

SCALE = 10
TOO_STEEP = SCALE * 1.3  # beyond noise, it grows faster than its job


def cell(seconds_at, usual):
    if usual is None:
        return duration(seconds_at())
    small, large = seconds_at(usual), seconds_at(usual * SCALE)
    mark = " !" if large / small > TOO_STEEP else ""
    return f"{duration(small)} > {duration(large)} ({large / small:.1f}x){mark}"


def stores(stack, folder):
    """For each store, the state of an embedded latch and that of a sidecar."""
    states = {"memory": ("memory",) * 2, "SQLite": (folder / "latch.db", folder / "sidecar.db")}
    if PROGRAM:
        url = stack.enter_context(RedisServer()).url
        states["Redis"] = (f"{url}/1", f"{url}/2")
    return states


def interfaces(stack, embedded_state, sidecar):
    addresses = [sidecar.address] + ([] if library_missing() else [sidecar.fast_address])
    opened = [Latch(state=embedded_state), *(Client(address, timeout=60) for address in addresses)]
    for interface in opened:
        stack.enter_context(interface).register(cmnd_tools(TOOLS))
    return opened


def sweep(stack, folder):
    table = Table(
        *("what", "usual size", "store", "embedded, or a process", "grpc.aio port", "fast lane"),
        box=box.SIMPLE_HEAD,
        caption=f"Median time at the usual size > at {SCALE} times it. ! marks growth beyond that.",
    )
    opened, sidecars = {}, {}
    for store, (embedded_state, state) in stores(stack, folder).items():
        sidecars[store] = stack.enter_context(Sidecar(state=state))
        opened[store] = interfaces(stack, embedded_state, sidecars[store])
    for name, seconds_at, usual, unit in REQUESTS:
        for store in opened:
            cells = [cell(partial(seconds_at, interface), usual) for interface in opened[store]]
            table.add_row(name, f"{usual:,} {unit}", store, *cells)
    table.add_section()
    commands = Commands(folder, sidecars["SQLite"].address, opened["SQLite"][1])
    for name, seconds_at, usual, unit in commands.all():
        table.add_row(name, f"{usual:,} {unit}" if usual else "", "", cell(seconds_at, usual))
    return table


def main():
    if not PROGRAM:
        print("Leaving Redis out: it needs valkey-server or redis-server on PATH.")
    if why := library_missing():
        print(f"Leaving the fast lane out: {why}")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Console(width=140, markup=False).print(sweep(stack, Path(folder)))


main()
