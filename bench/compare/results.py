"""What a group of rows measured, as it is saved."""

import operator
import statistics
from typing import Literal

import msgspec

Metric = Literal["rate", "mean", "p99"]
Relation = Literal["≥", ">", "≤", "<"]

_HOLDS = {"≥": operator.ge, ">": operator.gt, "≤": operator.le, "<": operator.lt}
_SATURATED = 0.9  # of a core


class Sample(msgspec.Struct, frozen=True):
    """One round of one row. Times are in microseconds, and None where a tool reports none."""

    rate: float  # steps a second: a pair is one step
    mean: float | None
    p50: float | None
    p99: float | None
    p999: float | None
    server_cpu: float  # a step
    load_cpu: float
    store_cpu: float | None = None  # the part of the server's that a sidecar's shared store takes
    least_share: float | None = None  # the least served sidecar's steps, over the mean


class Measured(msgspec.Struct, frozen=True):
    work: str
    server: str
    samples: list[Sample]

    def median(self, field: str) -> float | None:
        values = [getattr(sample, field) for sample in self.samples]
        return None if None in values else float(statistics.median(values))

    def figure(self, field: str) -> float:
        """The median of something that this row must have measured."""
        value = self.median(field)
        assert value is not None, f"{self.server} has no {field}"
        return value

    @property
    def load_saturated_first(self) -> bool:
        """Then the server could have gone faster, and its CPU a step says more than its rate."""
        load, server = self.figure("load_cpu"), self.figure("server_cpu")
        return 0 < server < load and load * self.figure("rate") / 1e6 > _SATURATED


class Target(msgspec.Struct, frozen=True):
    relation: Relation
    ratio: float
    metric: Metric = "rate"

    def met_by(self, ratio: float) -> bool:
        return bool(_HOLDS[self.relation](ratio, self.ratio))


class Compared(msgspec.Struct, frozen=True):
    ours: Measured
    theirs: Measured
    target: Target | None

    @property
    def metric(self) -> Metric:
        return self.target.metric if self.target else "rate"

    @property
    def ratio(self) -> float:
        return self.ours.figure(self.metric) / self.theirs.figure(self.metric)


class GroupResult(msgspec.Struct, frozen=True):
    name: str
    title: str
    conditions: str
    rows: list[Measured]
    comparisons: list[Compared]
