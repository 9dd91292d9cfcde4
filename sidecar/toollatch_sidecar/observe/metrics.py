"""Prometheus metrics. The request path only counts; everything here runs when scraped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from toollatch.engine.engine import Engine
from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.observe.health import Health

if TYPE_CHECKING:
    from toollatch_sidecar.service._service import Meters


@dataclass
class Reloads:
    """What became of the changes to a toolset's file."""

    toolset: str
    results: Counter[str] = field(default_factory=lambda: Counter(ok=0, failed=0, held=0))
    current: bool = True  # the rules in force are the file's


@dataclass(eq=False)
class SidecarCollector:
    meters: "Meters"
    engine: Engine
    health: Health
    manifests: Sequence[Reloads]
    decisions: DecisionLog | None

    def collect(self) -> Iterator[Metric]:
        yield self._verdicts()
        yield from self._rules()
        yield self._latencies()
        yield from self._reloads()
        yield GaugeMetricFamily(
            "toollatch_serving", "1 while health checks say SERVING.", self.health.serving
        )
        yield CounterMetricFamily(
            "toollatch_store_errors", "Failed calls to the store.", self.engine.storage.errors
        )
        yield GaugeMetricFamily(
            "toollatch_cached_conversations",
            "Conversations held in memory.",
            len(self.engine.cache),
        )
        yield GaugeMetricFamily(
            "toollatch_cached_bytes",
            "Their size, as --memory-limit counts it.",
            self.engine.cache.used,
        )
        yield CounterMetricFamily(
            "toollatch_decision_log_dropped",
            "Verdicts that the decision log lacks.",
            self.decisions.dropped if self.decisions else 0,
        )

    def _verdicts(self) -> Metric:
        family = CounterMetricFamily(
            "toollatch_verdicts",
            "Verdicts on calls. The tool is empty if the rules do not name it.",
            labels=["toolset", "tool", "reason", "allowed"],
        )
        for (toolset, tool, reason, allowed), count in self.meters.verdicts().items():
            family.add_metric([toolset, tool, reason, "true" if allowed else "false"], count)
        return family

    def _rules(self) -> Iterator[Metric]:
        broken = CounterMetricFamily(
            "toollatch_rules_broken", "Verdicts that name a rule.", labels=["toolset", "rule"]
        )
        errors = CounterMetricFamily(
            "toollatch_expression_errors", "Expressions that gave no answer.", labels=["toolset"]
        )
        for labels, count in dict(self.meters.broken_rules).items():
            broken.add_metric(labels, count)
        for toolset, count in dict(self.meters.warnings).items():
            errors.add_metric([toolset], count)
        yield from (broken, errors)

    def _latencies(self) -> Metric:
        family = HistogramMetricFamily(
            "toollatch_request_duration_seconds",
            "Time from a request's arrival to its answer, without the transport.",
            labels=["method"],
        )
        for method, (buckets, seconds) in self.meters.latencies().items():
            bounds = [("+Inf" if bound == inf else str(bound), count) for bound, count in buckets]
            family.add_metric([method], bounds, seconds)
        return family

    def _reloads(self) -> Iterator[Metric]:
        reloads = CounterMetricFamily(
            "toollatch_reloads", "Changes to manifest files.", labels=["toolset", "result"]
        )
        current = GaugeMetricFamily(
            "toollatch_manifest_current",
            "0 while a manifest file holds a change that is not in force.",
            labels=["toolset"],
        )
        for manifest in self.manifests:
            for result, count in manifest.results.items():
                reloads.add_metric([manifest.toolset, result], count)
            current.add_metric([manifest.toolset], manifest.current)
        yield from (reloads, current)
