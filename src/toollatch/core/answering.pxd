cdef Subject new_subject(SubjectKind kind, str toolset, str id)
cdef bint lists_for_good(Subject subject, str context, object policy) noexcept
cdef object answer(Subject subject, Request request, object policy, Environment environment)
cdef int prepare(Subject subject, object policy, Environment environment) except -1
cdef int ask_for_counts(Subject subject, Request request, policy, Environment environment) except -1
cdef size_t verdict_bytes(Subject subject, size_t verdicts) noexcept
