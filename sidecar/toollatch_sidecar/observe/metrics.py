"""Prometheus metrics. The request path only counts; everything here runs when scraped."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any

from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.core import Metric

from toollatch.engine.engine import Engine
from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.observe.health import Health

if TYPE_CHECKING:
    from toollatch_sidecar.service._service import Meters
    from toollatch_sidecar.service.reload import ManifestFile


@dataclass(eq=False)
class SidecarCollector:
    meters: "Meters"
    engine: Engine
    health: Health
    manifests: "Sequence[ManifestFile]"
    decisions: DecisionLog | None

    def collect(self) -> Iterator[Metric]:
        meters, files, cache = self.meters, self.manifests, self.engine.cache
        yield from self._verdicts()
        family = Counter(
            "toollatch_expression_errors", "Expressions that gave no answer.", labels=["toolset"]
        )
        yield _filled(family, meters.warnings)
        yield self._latencies()
        family = Counter(
            "toollatch_reloads", "Changes to manifest files.", labels=["toolset", "result"]
        )
        reloads = {(file.toolset, key): n for file in files for key, n in file.results.items()}
        yield _filled(family, reloads)
        text = "0 while a manifest file holds a change that is not in force."
        current = Gauge("toollatch_manifest_current", text, labels=["toolset"])
        yield _filled(current, {file.toolset: file.current for file in files})
        yield Gauge("toollatch_serving", "1 while health checks say SERVING.", self.health.serving)
        errors, dropped = (
            self.engine.storage.errors,
            self.decisions.dropped if self.decisions else 0,
        )
        yield Counter("toollatch_store_errors", "Failed calls to the store.", errors)
        yield Gauge("toollatch_cached_conversations", "Conversations held in memory.", len(cache))
        yield Gauge(
            "toollatch_cached_bytes", "Their size, as --memory-limit counts it.", cache.used
        )
        yield Counter(
            "toollatch_decision_log_dropped", "Verdicts that the decision log lacks.", dropped
        )

    def _verdicts(self) -> Iterator[Metric]:
        by_tool: defaultdict[tuple[str, ...], int] = defaultdict(int)
        by_rule: defaultdict[tuple[str, ...], int] = defaultdict(int)
        for (toolset, tool, reason, allowed, rule), count in self.meters.verdicts.copy().items():
            by_tool[toolset, tool, reason.name if reason else "", str(allowed).lower()] += count
            if rule:
                by_rule[toolset, rule] += count
        text = "Verdicts on calls. The tool is empty if the rules do not name it."
        labels = ["toolset", "tool", "reason", "allowed"]
        yield _filled(Counter("toollatch_verdicts", text, labels=labels), by_tool)
        text = "Verdicts that name a rule."
        yield _filled(Counter("toollatch_rules_broken", text, labels=["toolset", "rule"]), by_rule)

    def _latencies(self) -> Metric:
        text = "Time from a request's arrival to its answer, without the transport."
        family = Histogram("toollatch_request_duration_seconds", text, labels=["method"])
        for method, (buckets, seconds) in self.meters.latencies().items():
            bounds = [("+Inf" if bound == inf else str(bound), count) for bound, count in buckets]
            family.add_metric([method], bounds, seconds)
        return family


def _filled(family: Counter | Gauge, values: Mapping[Any, float]) -> Metric:
    """`values` are by their label, or by a tuple of labels."""
    for labels, value in dict(values).items():  # a copy, since the event loop goes on counting
        family.add_metric([labels] if isinstance(labels, str) else labels, value)
    return family
