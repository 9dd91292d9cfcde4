from toollatch.core.policy cimport Policy
from toollatch.engine.engine cimport Engine


cdef class Storage(Engine):
    cdef object store
    cdef bint shared
    cdef long forks
    cdef list spare_buffers

    cdef bint may_be_behind(self) noexcept
    cdef object call_store(self, method, tuple arguments)
    cdef tuple read(self, object toolsets, list cursors)
    cdef int adopt(self, str name, Policy policy) except -1
    cdef Policy stored_policy(self, str name, object stored)
    cdef object whole_page(self, object cursor)
