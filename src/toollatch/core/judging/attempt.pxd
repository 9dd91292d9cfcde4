cimport cython
from libc.stdint cimport uint32_t

from toollatch.core.arguments.call cimport Call
from toollatch.core.arguments.fingerprint cimport ArgumentList, Arguments, Key
from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.counts.count cimport Count
from toollatch.core.counts.limit cimport CompiledLimit
from toollatch.core.folding.fold cimport Fold
from toollatch.core.judging.kept_reader cimport KeptReader
from toollatch.values.schema cimport Schema


@cython.final
@cython.no_gc
cdef class Claim:
    cdef CompiledLimit limit
    cdef str id
    cdef object amount
    cdef object max  # None if it is not known, or need not be checked
    cdef Count count
    cdef tuple linked  # the ids of the counts that the call takes from in its other forms
    cdef object used  # of its count, once it is judged not to fit


@cython.final
@cython.no_gc
cdef class Attempt:
    cdef Fold fold
    cdef str name
    cdef CompiledTool own  # None for an unlisted tool
    cdef tuple tools  # whose rules apply: its own, then its groups
    cdef tuple unsure  # the groups whose `when` gave an error

    cdef Call call  # None when the question is whether the tool is hidden
    cdef str approval  # the name of the decision that comes with it, if any
    cdef ArgumentList found
    cdef bytes held  # what `found` points into, once it is detached
    cdef str problem  # why its arguments are bad, or None
    cdef dict values, converted_values
    cdef dict respelled  # as they were written, if the tool gets other values
    cdef Schema schema

    cdef object bindings  # None unless a rule reads values
    cdef KeptReader reader
    cdef list claims
    cdef Claim unmet  # the one that did not fit, if any
    cdef dict reserved  # in a dry run: count -> what the calls before this one would have taken
    cdef str fault_rule  # the first of its groups' and limits' expressions to give an error
    cdef object fault  # and that error

    cdef int read(self, Call call, Arguments arguments) except -1
    cdef int detach(self) except -1
    cdef int bind(self, str context, object budget) except -1
    cdef int recheck(self, str context) except -1
    cdef int claim(self, CompiledLimit limit, bint checked) except -1
    cdef object evaluate(self, object expression)
    cdef int note_fault(self, str rule, object error) except -1
    cdef bint counts_are_loaded(self) except -1
    cdef int take_from_shared_counts(self, uint32_t number) except -1
    cdef object refusal(self, object reason, str rule, str message, tuple tools=*, str cause=*)
    cdef dict converted(self)
    cdef dict shown(self)
    cdef tuple shown_value(self, str name)
    cdef str call_key(self, Arguments arguments)


cdef Attempt attempt_of(Fold fold, str name)
cdef dict values_in(Arguments arguments)
cdef str written_key_text(str name, ArgumentList arguments)
cdef str key_text(str name, Key key)
cdef object new_budget(Fold fold)
