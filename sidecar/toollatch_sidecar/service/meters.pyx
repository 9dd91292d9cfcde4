"""Counters that cost a call almost nothing. They become metrics only when they are scraped."""

cdef int64_t[BOUNDS] UPPER_MICROSECONDS = [
    2, 5, 10, 25, 100, 250, 1_000, 2_500, 10_000, 50_000, 250_000, 1_000_000
]


@cython.final
cdef class Histogram:
    cdef void observe(self, int64_t started) noexcept:
        cdef int64_t elapsed = monotonic() - started
        cdef int bucket = 0
        while bucket < BOUNDS and elapsed > UPPER_MICROSECONDS[bucket] * 1000:
            bucket += 1
        self.counts[bucket] += 1
        self.total += elapsed


@cython.final
cdef class Meters:
    def __cinit__(self):
        self.histograms = {}
        self.verdicts = {}
        self.warnings = Counter()

    def latencies(self):
        """For each method, cumulative counts by upper bound, and the sum, in seconds."""
        bounds = [str(bound / 1e6) for bound in UPPER_MICROSECONDS] + ["+Inf"]
        cdef Histogram histogram
        return {
            method: (list(zip(bounds, accumulate(histogram.counts))), histogram.total / 1e9)
            for method, histogram in self.histograms.items()
        }

    cdef Histogram histogram(self, str method):
        return self.histograms.setdefault(method, Histogram())

    cdef int count(self, str toolset, object verdict) except -1:
        known, tool = self.toolsets.get(toolset), verdict.tool
        if known is None or known.policy is None or tool not in known.policy.catalog.places:
            tool = ""  # or a model could grow the labels by inventing names
        key = toolset, tool, verdict.reason, verdict.allowed, verdict.rule
        self.verdicts[key] = self.verdicts.get(key, 0) + 1
