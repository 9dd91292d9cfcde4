from toollatch.engine.counts cimport CountCache
from toollatch.engine.locks cimport StateLock


cdef tuple scan_memory(StateLock lock, list residents, CountCache counts, dict later, object scan)
