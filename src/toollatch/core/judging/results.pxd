cimport cython
from libc.stdint cimport uint32_t

from toollatch.core.arguments.fingerprint cimport Arguments
from toollatch.core.folding.conversation cimport ConversationState
from toollatch.core.judging.kept_reader cimport KeptReader
from toollatch.values.bindings cimport Bindings


@cython.final
@cython.no_gc
cdef class Report:
    cdef str run_id  # None until it is known
    cdef int outcome
    cdef bint tool_error
    cdef str context, result  # each is None if it is not known
    cdef str arguments, validated  # the first is None if they are not known
    cdef object settlement  # an operator's `Revised` note, or None
    cdef list warnings

    cdef int warn(self, str rule, object cause, str effect) except -1


@cython.final
@cython.no_gc
cdef class ResultRules:
    cdef ConversationState conversation
    cdef uint32_t number
    cdef Report report
    cdef list tools  # those with a rule that reads the result: the tool, then its groups
    cdef KeptReader reader
    cdef Bindings bindings
    cdef bint typed

    cdef int outcome(self) except -1
    cdef int judge_groups(self) except -1
    cdef int judge(self, list tools) except -1
    cdef int keep_values(self, list tools) except -1
    cdef int keep_result(self) except -1


cdef ResultRules result_rules(
    ConversationState conversation, uint32_t number, Report report, Arguments arguments
)
