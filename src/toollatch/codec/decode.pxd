from toollatch.core._core cimport Admit, Query, Record


cdef Query read_query(Span message)
cdef Admit read_admit(Span message)
cdef Record read_record(Span message)
cdef list read_batch(Span message)

cdef Span peek_conversation_id(Span message, bint* writing) except *
