from toollatch.core._core cimport Buffer
from toollatch.core._core cimport Request


cdef int write_answer(Buffer out, Request request, object answer) except -1
cdef int write_result(Buffer out, Request request, object answer) except -1
cdef int write_error_result(Buffer out, int code, str message) except -1
