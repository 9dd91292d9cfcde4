"""An operator's first pages at a million conversations, and what a search costs an agent."""

import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from bench.scale.workload import TOOLS, converse, groups
from bench.shared.stores import SERVERS
from tests.support.sidecar import TOOLLATCH, Sidecar, environment
from toollatch import Call, Client, Outcome

FIRST_PAGES = {
    "the latest conversations": ("ListConversations", "conversations", {}),
    "conversations by prefix": ("ListConversations", "conversations", {"prefix": "00007"}),
    "the doubtful runs": ("Search", "entries", {"filter": {"outcome": Outcome.UNKNOWN}}),
    "the console's summary": ("Summarize", "rules", {}),
}
LONG_COMMANDS = {
    "a search that finds nothing": ["runs", "--shown", "nothing"],
    "an export": ["export"],
}


def fill(client, conversations):
    """A run in each. One in a thousand also has a run in doubt."""
    client.register(TOOLS)
    for names in groups(conversations):
        converse(client, names, 1)
        client.conversation(names[0]).record(Call("tool_0"), Outcome.UNKNOWN)


def first_pages(client):
    for label, (method, items, fields) in FIRST_PAGES.items():
        times = []
        for _ in range(5):
            began = time.perf_counter()
            page = client.operate(method, **fields)
            times.append((time.perf_counter() - began) * 1e3)
        print(
            f"{label}: {len(getattr(page, items))} listed; the first time {times[0]:.0f} ms, "
            f"the slowest of five {max(times):.0f} ms"
        )


def agent_steps(client, seconds):
    times, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        chat = client.conversation(f"agent-{time.monotonic_ns()}")
        began = time.perf_counter()
        chat.record(chat.admit("sign_in").run)
        times.append((time.perf_counter() - began) * 1e3)
        time.sleep(0.002)
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    return f"median {cuts[49]:.2f} ms, 99th percentile {cuts[98]:.1f} ms, most {max(times):.0f} ms"


def beside_an_operator(client, seconds):
    print(f"an agent's Admit and Record, alone: {agent_steps(client, seconds)}")
    for label, arguments in LONG_COMMANDS.items():
        command = [TOOLLATCH, *arguments, "--address", client.address]
        with tempfile.TemporaryFile() as output:
            with subprocess.Popen(command, env=environment(), stdout=output) as operator:
                time.sleep(1)
                steps = agent_steps(client, seconds)
                ended = ", which ended early" if operator.poll() is not None else ""
                operator.terminate()
            output.seek(0)
            print(f"  beside {label} ({sum(1 for _ in output):,} lines{ended}): {steps}")


def new_state(stack, store):
    if store in SERVERS:
        return stack.enter_context(SERVERS[store]()).url
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    return Path(folder, "state.db") if store == "sqlite" else store


@click.command(help=__doc__)
@click.option("--store", type=click.Choice(["memory", "sqlite", *SERVERS]), default="sqlite")
@click.option("--conversations", default=1_000_000)
@click.option("--seconds", default=3.0, help="Of each timing of an agent.")
def main(store, conversations, seconds):
    with ExitStack() as stack:
        state = new_state(stack, store)
        sidecar = stack.enter_context(Sidecar(state=state))
        with Client(sidecar.address, timeout=60) as client:
            fill(client, conversations)
        if store != "memory":
            sidecar.restart()  # so that nothing is cached
        print(f"{conversations:,} conversations in {store}")
        with Client(sidecar.address, timeout=60) as client:
            client.describe()
            first_pages(client)
            beside_an_operator(client, seconds)


if __name__ == "__main__":
    main()
