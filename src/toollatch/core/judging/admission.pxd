from libc.stdint cimport int64_t, uint64_t

from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.judging.attempt cimport Attempt


cdef list admit(
    ConversationState conversation, tuple calls, str context, str request_id, Arguments arguments
)
cdef list rehearse(
    ConversationState conversation, tuple calls, str context, str request_id, Arguments arguments
)
cdef list attempts_of(
    ConversationState conversation, tuple calls, str context, Arguments arguments
)
cdef object objection(Attempt attempt, bint approved)
cdef int64_t earlier_run(Attempt attempt, uint64_t request) except -2
cdef int start_run(
    ConversationState conversation,
    Attempt attempt,
    uint64_t request,
    int flags,
    object violation,
    Arguments arguments,
) except -1
