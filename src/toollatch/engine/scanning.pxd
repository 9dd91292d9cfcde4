from toollatch.engine.counts cimport CountCache


cdef tuple scan_conversations(list residents, object scan)
cdef tuple scan_counts(CountCache counts, object scan)
