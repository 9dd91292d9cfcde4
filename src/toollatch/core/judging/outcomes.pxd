from libc.stdint cimport uint32_t

from toollatch.core.arguments.call cimport Call
from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.judging.results cimport Report


cdef object record_call(
    ConversationState conversation, Call call, str request_id, Report report, Arguments arguments
)
cdef object record_run(
    ConversationState conversation, uint32_t number, Report report, Arguments arguments
)
cdef list shared_counts_of(ConversationState conversation, uint32_t number)
