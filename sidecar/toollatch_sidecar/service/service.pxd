cimport cython

from toollatch.core.requests cimport Request
from toollatch.engine.engine cimport Engine
from toollatch_sidecar.observe.meters cimport Meters
from toollatch_sidecar.service.committer cimport Committer


@cython.final
cdef class Service:
    cdef readonly Engine engine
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
