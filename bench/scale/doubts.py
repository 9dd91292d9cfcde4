"""How soon a lease that nobody notices reaches a webhook, at a million conversations."""

import statistics
import time
from contextlib import ExitStack

import click

from bench.scale.operators import agent_steps, fill, new_state
from bench.shared.stores import SERVERS
from tests.support.sidecar import Sidecar, eventually
from tests.support.webhook import ENVIRONMENT, Receiver
from toollatch import Client

LEASE = 1  # seconds


def delays(client, arrivals, leases):
    """From the end of each lease, while an agent works. They start at all points of a sweep."""
    ends = {}
    for number in range(leases):
        name = f"abandoned-{number}"
        ends[name] = time.monotonic() + LEASE
        assert client.conversation(name).admit("sign_in")
        agent_steps(client, 0.37)
    eventually(lambda: ends.keys() <= arrivals.keys())
    return [arrivals[name] - end for name, end in ends.items()]


@click.command(help=__doc__)
@click.option("--store", type=click.Choice(["memory", "sqlite", *SERVERS]), default="sqlite")
@click.option("--conversations", default=1_000_000)
@click.option("--leases", default=30)
def main(store, conversations, leases):
    arrivals = {}

    def answer(event):
        arrivals.setdefault(event["data"]["conversation"], time.monotonic())
        return 200

    with ExitStack() as stack:
        state = new_state(stack, store)
        receiver = stack.enter_context(Receiver(answer))
        options = ["--webhook", receiver.url, *["--memory-limit", "4GB"] * (store == "memory")]
        sidecar = stack.enter_context(Sidecar(*options, state=state, env=ENVIRONMENT))
        with Client(sidecar.address, timeout=60) as client:
            fill(client, conversations)
        if store != "memory":
            eventually(lambda: len(arrivals) >= conversations // 1000)
            sidecar.restart()  # so that nothing is cached
        with Client(sidecar.address, timeout=60) as client:
            client.register({"lease": f"{LEASE}s", "tools": [{"name": "sign_in"}]})
            found = delays(client, arrivals, leases)
            print(f"{conversations:,} conversations in {store}, one in a thousand with a doubt")
            print(
                f"announced after: median {statistics.median(found):.1f} s, most {max(found):.1f} s"
            )
            print(f"an agent's Admit and Record meanwhile: {agent_steps(client, 5)}")


if __name__ == "__main__":
    main()
