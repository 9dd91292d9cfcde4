"""Plays seeded scenarios, and cuts a failing one down to a few steps.

`python -m tests.contract.model.driver STEPS [FIRST_SEED]` is the long run.
"""

import logging
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

from tests.contract.model.comparison import Comparison
from tests.contract.model.mixes import MIXES
from tests.contract.model.random_rules import simpler_rules
from tests.contract.model.rewordings import Defining, Watched
from tests.contract.model.scenarios import random_scenario
from tests.contract.model.systems import Memory, Stored
from tests.contract.model.value_rules import valid
from tests.support.postgres_server import PostgresServer
from tests.support.redis_server import RedisServer
from toollatch.manifest import as_document


def play(open_system, rules, retain, steps, seen=None):
    with open_system(retain) as system:
        Comparison(system, rules, seen).play(steps)


def play_seeds(open_system, steps, first_seed=0):
    """Plays scenarios until there have been that many steps, and counts what happened."""
    seen = Counter()
    for seed in count(first_seed):
        if seen["steps"] >= steps:
            return seen
        scenario = random_scenario(Random(seed), MIXES[seed % len(MIXES)])
        try:
            play(open_system, *scenario, seen)
        except AssertionError as error:
            error.add_note(f"seed {seed}, cut down:\n{_cut_down(open_system, *scenario)}")
            raise


def _cut_down(open_system, rules, retain, steps):
    def failure(rules, steps):
        try:
            play(open_system, rules, retain, steps)
        except AssertionError as error:
            return error

    def fails_too(rules):
        return valid(rules) and failure(rules, steps)

    for _ in range(2):
        for size in (64, 16, 4, 1):
            for i in reversed(range(0, len(steps), size)):
                if failure(rules, fewer := steps[:i] + steps[i + size :]):
                    steps = fewer
        while simpler := next(filter(fails_too, simpler_rules(rules)), None):
            rules = simpler
    lines = [as_document(rules), f"retain={retain}", *steps, failure(rules, steps)]
    return "\n".join(map(str, lines))


def long_run(steps, first_seed=0):
    """That many steps in memory, and a twentieth as many with each rewording and store."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer() as redis,
        PostgresServer() as postgres,
    ):
        database = postgres.new_url()
        files = (Path(folder, f"{i}.db") for i in count())
        runs = {
            "memory": (Memory, steps),
            "memory, with definitions": (Defining, steps // 20),
            "memory, with a shadow group": (lambda retain: Watched(retain, Counter()), steps // 20),
            "SQLite": (lambda retain: Stored(next(files), retain), steps // 20),
            "SQLite, evicting": (
                lambda retain: Stored(next(files), retain, memory_limit=0),
                steps // 20,
            ),
            "Redis, two engines": (
                lambda retain: Stored(redis.url, retain, replicas=2),
                steps // 20,
            ),
            "PostgreSQL, two engines": (
                lambda retain: Stored(database, retain, replicas=2),
                steps // 20,
            ),
        }
        for name, (open_system, share) in runs.items():
            seen = play_seeds(open_system, share, first_seed)
            counts = ", ".join(f"{n:,} {what}" for what, n in seen.most_common())
            print(f"{name} agrees with the model: {counts}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # each rollback of the rules may warn
    long_run(*map(int, sys.argv[1:]))
