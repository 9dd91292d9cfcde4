"""What is compared with what, and the table of how it came out."""

from typing import NamedTuple

from rich import box
from rich.table import Table

OURS, BASELINE = SIDES = ("ours", "baseline")


class Comparison(NamedTuple):
    name: str
    baseline: str
    faster: float | None = None  # the target: at least this many times as fast as the baseline,
    cost: float | None = None  # or at most this many times its cost
    worst_of: str = ""  # a family, of which the table shows only the worst, and any that missed


def duration(seconds):
    for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def ratio_table(seconds):
    table = Table("what", "ours", "baseline", "", "ratio", "target", "", box=box.SIMPLE_HEAD)
    costs = {c: times[OURS] / times[BASELINE] for c, times in seconds.items() if len(times) == 2}
    for comparison, cost in costs.items():
        family = [c for c in costs if c.worst_of and c.worst_of == comparison.worst_of]
        ratio, target, met = _against_target(comparison, cost)
        if met and family and comparison != max(family, key=costs.get):
            continue
        table.add_row(
            comparison.name + (f" (worst of {len(family)})" if met and family else ""),
            *(duration(seconds[comparison][side]) for side in SIDES),
            comparison.baseline,
            ratio,
            target,
            {True: "met", False: "MISSED", None: ""}[met],
        )
    return table


def _against_target(comparison, cost):
    if comparison.cost:
        return f"{cost:,.2f}x the cost", f"<= {comparison.cost:g}x", cost <= comparison.cost
    ratio = f"{1 / cost:,.1f}x as fast"
    if comparison.faster:
        return ratio, f">= {comparison.faster:g}x", 1 / cost >= comparison.faster
    return ratio, "", None
