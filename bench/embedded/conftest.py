"""Each comparison is two benchmarks, and the run ends with their ratios against the targets."""

from collections import defaultdict

import pytest
from rich.console import Console

from bench.embedded.ratios import ratio_table

_seconds = defaultdict(dict)  # comparison -> side -> the time of one operation


@pytest.fixture
def measure(benchmark):
    """Times `work`, which does `operations` of them, each round after an untimed `setup`."""

    def measure(comparison, side, work, *, operations=1, setup=None, rounds=100):
        benchmark.group = comparison.name
        benchmark.extra_info["operations"] = operations
        result = benchmark.pedantic(work, setup=setup, rounds=rounds, warmup_rounds=1)
        if benchmark.stats:
            # Other work on the machine only ever adds time, so the best round is the fairest.
            _seconds[comparison][side] = benchmark.stats.stats.min / operations
        return result

    return measure


def pytest_unconfigure():
    if _seconds:
        Console(width=150, markup=False).print(ratio_table(_seconds))
