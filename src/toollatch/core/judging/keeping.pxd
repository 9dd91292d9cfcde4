from libc.stdint cimport uint32_t

from toollatch.core.history.timeline cimport Timeline


cdef str keep(Timeline timeline, uint32_t run, str owner, object rule, object bindings)
