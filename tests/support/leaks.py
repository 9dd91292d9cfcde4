"""Tells a leak from a cache or a free list that is filling up."""

import gc
import sys
from itertools import pairwise


def allocated_blocks():
    """Without the names that Python's attribute cache holds on to, which go by their addresses."""
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect()
    return sys.getallocatedblocks()


def steady_growth(sizes):
    """The growth that three quarters of the laps reach, where each lap does the same work.

    A leak grows in every lap. A free list grows only in a lap that has more at once than any lap
    before it, which is up to the scheduler, so a difference of two samples cannot tell them apart.
    """
    growths = sorted(after - before for before, after in pairwise(sizes))
    return growths[len(growths) // 4]
