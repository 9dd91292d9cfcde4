from toollatch.core.judging.attempt cimport Attempt


cdef int name_by_request(list attempts, str request_id, bint noting) except -1
cdef bint is_denied(Attempt attempt) except -1
cdef bint is_spent(Attempt attempt) except -1
