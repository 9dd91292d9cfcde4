from toollatch.core.judging.attempt cimport Attempt


cdef object judge(Attempt attempt)
cdef object judge_all_but_repeats(Attempt attempt)
cdef object judge_approval(Attempt attempt, bint approved, bint spent)
cdef object judge_dotted_names(Attempt attempt)
