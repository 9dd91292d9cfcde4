cpdef int check_batch(list requests) except -1


cdef class Request:
    cdef readonly str toolset
    cdef readonly str conversation
    cdef readonly str context
    cdef bint reads_only
    cdef bint lists_only  # a Query without `explain`
    cdef bint creates  # it may start a conversation
    cdef bint transient  # its conversation is not worth caching for it
    cdef bint replaces_damage  # it takes a subject that cannot be read for an empty one
    cdef bint deletes
    cdef object policy  # to answer it by, in place of the rules in force; usually None

    cdef int address(self, toolset, conversation) except -1
    cdef object apply(self, Subject subject)
    cdef int find_counts(self, Subject subject) except -1


@cython.final
cdef class Query(Request):
    cdef readonly bint explain


@cython.final
cdef class Admit(Request):
    cdef readonly tuple calls
    cdef readonly str request_id
    cdef readonly bint dry_run


@cython.final
cdef class Record(Request):
    cdef readonly object subject
    cdef readonly object outcome
    cdef readonly str request_id
    cdef readonly str result  # None for none
    cdef readonly str arguments, validated
    cdef readonly bint tool_error
