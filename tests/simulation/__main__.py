"""Plays a range of seeds, and prints the first story that breaks each invariant, shrunk."""

import logging
import sys
import time

import click

from tests.simulation.sidecars import STORES, open_platform
from tests.simulation.stories import KINDS, Simulation


@click.command(help=__doc__)
@click.option("--store", type=click.Choice(STORES), default="memory", show_default=True)
@click.option("--processes", is_flag=True, help="Use real sidecars, and not embedded engines.")
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option("--stories", default=1, help="How many seeds to play.")
@click.option("--without", type=click.Choice(KINDS), multiple=True, help="A kind to switch off.")
def main(store, processes, first, stories, without):
    logging.getLogger("toollatch").setLevel(logging.ERROR)  # faults draw many warnings
    broken, failures, began = set(), 0, time.monotonic()
    with open_platform(store, processes) as platform:
        simulation = Simulation(platform, set(without))
        for seed in range(first, first + stories):
            if failure := simulation.run(seed):
                failures += 1
                if failure.broken.invariant not in broken:
                    broken.add(failure.broken.invariant)
                    print(simulation.report(seed, failure), end="\n\n", flush=True)
    print(
        f"{platform}: {failures} of {stories} stories failed, in {time.monotonic() - began:.0f} s"
    )
    sys.exit(bool(failures))


main()
