from toollatch.core.counts.limit cimport CompiledLimit


cpdef object plus(object one, object other)
cdef object negated(object amount)
cdef object amount_of(object value)
cpdef str count_id(CompiledLimit limit, list values)
