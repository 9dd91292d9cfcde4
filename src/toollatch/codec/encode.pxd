from toollatch.core.native.buffer cimport Buffer
from toollatch.core.requests cimport Request


cdef int write_answer(Buffer out, Request request, object answer) except -1
cdef int write_result(Buffer out, Request request, object answer) except -1
cdef int write_error_result(Buffer out, int code, str message) except -1
