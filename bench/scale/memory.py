"""The memory that a conversation of ten runs takes."""

import click

from bench.scale.workload import TOOLS, converse, groups, resident_bytes
from toollatch import Latch


@click.command(help=__doc__)
@click.option("--conversations", default=1_000_000)
def main(conversations):
    with Latch(TOOLS, state="memory", memory_limit=1 << 40) as latch:
        before = resident_bytes()
        for names in groups(conversations):
            converse(latch, names, runs=10)
        resident = (resident_bytes() - before) / conversations
        counted = latch._engine.cache.used / conversations
    print(f"{conversations:,} conversations: {resident:,.0f} resident bytes each")
    print(f"the memory limit counts {counted:,.0f} bytes each")


if __name__ == "__main__":
    main()
