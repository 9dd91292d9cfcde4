cimport cython
from libc.stdint cimport uint32_t

from toollatch.core.arguments.call cimport Call
from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.folding.conversation cimport ConversationState


@cython.final
@cython.no_gc
cdef class Report:
    cdef str run_id  # None until it is known
    cdef int outcome
    cdef bint tool_error
    cdef str context, result  # the second is None if there is none
    cdef str arguments, validated  # the first is None if they are not known
    cdef object settlement  # an operator's `Revised` note, or None
    cdef list warnings


cdef object record_call(
    ConversationState conversation, Call call, str request_id, Report report, Arguments arguments
)
cdef object record_run(
    ConversationState conversation, uint32_t number, Report report, Arguments arguments
)
cdef list shared_counts_of(ConversationState conversation, uint32_t number)
