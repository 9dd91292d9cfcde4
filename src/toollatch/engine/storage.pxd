from libc.stdint cimport int64_t

from toollatch.core.compiled.policy cimport Policy
from toollatch.engine.engine cimport Engine, Toolset


cdef class Storage(Engine):
    cdef object store
    cdef long forks
    cdef int64_t started  # by its own clock; 0 where the clock is a store's or a test's
    cdef list spare_buffers

    cdef bint may_be_behind(self) noexcept
    cdef object call_store(self, method, tuple arguments)
    cdef tuple read(self, object toolsets, list cursors)
    cdef int adopt(self, str name, Policy policy) except -1
    cdef Policy stored_policy(self, str name, object stored)
    cdef list read_whole(self, list cursors)
    cdef int follow_registry(self, Toolset toolset, object declared) except -1
    cdef tuple stored_registry(self, str name)
    cdef object write_registry(self, str name, object position, object registry)


cdef object registry_cursor(Toolset toolset)
