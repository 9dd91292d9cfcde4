"""Counters that cost a call almost nothing. They become metrics only when they are scraped."""

cdef int64_t[BOUNDS] UPPER_MICROSECONDS = [
    2, 5, 10, 25, 100, 250, 1_000, 2_500, 10_000, 50_000, 250_000, 1_000_000
]

cdef tuple BOOLEANS = ("false", "true")
cdef tuple RULELESS = (Reason.UNKNOWN_TOOL, Reason.BAD_ARGUMENTS)  # these name no rule

cdef enum:
    REASONS = 16  # room for each `Reason`, and for none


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
cdef class VerdictCounts:
    cdef uint64_t[2][REASONS] counts  # by whether it was allowed, and by reason


@cython.final
cdef class Meters:
    def __cinit__(self):
        self.histograms = {}
        self.tallies = {}
        self.broken_rules = Counter()
        self.warnings = Counter()

    def verdicts(self):
        """Counts by the labels toolset, tool, reason and allowed. An unlisted tool is ""."""
        names = {0: ""} | {reason.value: reason.name for reason in Reason}
        counts = {}
        for toolset, tools in list(self.tallies.items()):
            for tool, tally in list(tools.items()):
                for allowed, by_reason in enumerate((<VerdictCounts>tally).counts):
                    for reason, count in enumerate(by_reason):
                        if count:
                            counts[toolset, tool, names[reason], BOOLEANS[allowed]] = count
        return counts

    def latencies(self):
        """For each method, cumulative counts by upper bound, and the sum, in seconds."""
        bounds = [bound / 1e6 for bound in UPPER_MICROSECONDS] + [inf]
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
        cdef dict tools = self.tallies.get(toolset)
        if tools is None:
            tools = self.tallies[toolset] = {}
        cdef VerdictCounts tally = tools.get(tool)
        if tally is None:
            tally = tools[tool] = VerdictCounts()
        cdef int reason = verdict.reason or 0
        tally.counts[<bint>verdict.allowed][reason] += 1
        if reason and reason not in RULELESS:
            self.broken_rules[toolset, verdict.rule] += 1
        return 0
