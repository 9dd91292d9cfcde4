from toollatch.values.schema cimport Node, Schema


cpdef object spelled_number(str text)
cdef object loosened(object value, Node node=*, int staying=*, int depth=*)
cdef dict loose_arguments(dict arguments, Schema schema, str call_schema)
cpdef object kept_key(object key)
cpdef object loose_key(object key)
cdef list counted_as(list values)
