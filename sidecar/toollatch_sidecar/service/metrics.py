"""Prometheus metrics. The request path only counts; everything here runs when scraped."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.core import Metric

from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.service._service import Meters, Service
from toollatch_sidecar.service.reload import ManifestFile
from toollatch_sidecar.service.sweeper import Sweeper
from toollatch_sidecar.service.webhook import Webhook


@dataclass(eq=False)
class SidecarCollector:
    service: Service
    meters: Meters
    manifests: Sequence[ManifestFile]
    decisions: DecisionLog | None
    sweeper: Sweeper
    webhook: Webhook | None

    def collect(self) -> Iterator[Metric]:
        yield from self._requests()
        yield from self._backlog("runs_in_doubt", "Unknown runs.", self.sweeper.doubts)
        yield from self._backlog("approvals_waiting", "Open requests.", self.sweeper.requests)
        engine, files, health = self.service.engine, self.manifests, self.service.health
        reloads = {(file.toolset, key): n for file in files for key, n in file.results.items()}
        yield _by("toolset result", reloads, Counter, "reloads", "Changes to manifest files.")
        current = {file.toolset: file.current for file in files}
        text = "0 while a manifest file holds a change that is not in force."
        yield _by("toolset", current, Gauge, "manifest_current", text)
        known = list(engine.toolsets.by_name.values())
        paused = {(one.name, pause.name): 1 for one in known for pause in one.registry.paused}
        yield _by("toolset name", paused, Gauge, "paused", "1 for each paused tool or group.")
        yield Gauge("toollatch_serving", "1 while health checks say SERVING.", health.serving)
        yield Counter("toollatch_store_errors", "Failed calls to the store.", engine.storage.errors)
        cache, lost = engine.cache, self.decisions.dropped if self.decisions else 0
        yield Gauge("toollatch_cached_conversations", "Conversations held in memory.", len(cache))
        yield Gauge("toollatch_cached_bytes", "Their size, by --memory-limit's count.", cache.used)
        yield Counter("toollatch_decision_log_dropped", "Verdicts that the log lacks.", lost)
        if self.webhook:
            yield Counter("toollatch_webhook_failures", "Failed posts.", self.webhook.failures)

    def _backlog(self, name: str, text: str, starts: dict[str, list[int]]) -> Iterator[Metric]:
        starts = starts.copy()  # the sweeper's thread adds to it
        yield _by("toolset", {key: len(times) for key, times in starts.items()}, Gauge, name, text)
        now = self.service.engine.time()
        ages = {key: (now - min(times, default=now)) / 1e6 for key, times in starts.items()}
        yield _by("toolset", ages, Gauge, f"{name}_oldest_seconds", "The oldest one's age.")

    def _requests(self) -> Iterator[Metric]:
        by_tool: defaultdict[tuple[str, ...], int] = defaultdict(int)
        by_rule: defaultdict[tuple[str, ...], int] = defaultdict(int)
        for (toolset, tool, reason, allowed, rule), count in self.meters.verdicts.copy().items():
            by_tool[toolset, tool, reason.name if reason else "", str(allowed).lower()] += count
            if rule:
                by_rule[toolset, rule] += count
        text = "Verdicts on calls. The tool is empty if the rules do not name it."
        yield _by("toolset tool reason allowed", by_tool, Counter, "verdicts", text)
        yield _by("toolset rule", by_rule, Counter, "rules_broken", "Verdicts that name a rule.")
        text = "Expressions that gave no answer."
        yield _by("toolset", self.meters.warnings, Counter, "expression_errors", text)
        text = "Time from a request's arrival to its answer, without the transport."
        durations = Histogram("toollatch_request_duration_seconds", text, labels=["method"])
        for method, (buckets, seconds) in self.meters.latencies().items():
            durations.add_metric([method], buckets, seconds)
        yield durations


def _by(
    labels: str, values: Mapping[Any, float], kind: type[Counter | Gauge], name: str, text: str
) -> Metric:
    """`values` are by their label, or by a tuple of labels."""
    family = kind(f"toollatch_{name}", text, labels=labels.split())
    for key, value in dict(values).items():  # a copy, since the event loop goes on counting
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family
