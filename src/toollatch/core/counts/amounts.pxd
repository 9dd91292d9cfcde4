from toollatch.core.counts.limit cimport CompiledLimit
from toollatch.values.bindings cimport Bindings


cpdef object plus(object one, object other)
cdef object negated(object amount)
cpdef object amount_of(object value)
cpdef str count_id(CompiledLimit limit, list values)
cpdef list count_ids(CompiledLimit limit, Bindings scope)
cpdef list count_ids_of(CompiledLimit limit, list values)
