cimport cython

from toollatch.core._core cimport Request
from toollatch.engine._engine cimport Executor


@cython.final
cdef class Service:
    cdef readonly object engine
    cdef Executor executor
    cdef Meters meters
    cdef Committer committer
    cdef dict workers
    cdef object on_verdict, warnings, timer
    cdef readonly bint healthy
    cdef public object on_health

    cdef object ask(self, Request request, size_t size)
    cdef object ask_all(self, list requests, list answers, size_t size)
    cdef int report(self, Request request, object answer) except -1
    cdef int report_verdict(self, Request request, object verdict) except -1
