cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from toollatch.core.arguments.projection cimport Projection
from toollatch.core.counts.count cimport SharedCounts
from toollatch.core.native.bits cimport check_index, mask_of
from toollatch.core.native.buffer cimport Buffer
from toollatch.values.schema cimport Schema


cdef enum Purpose:  # what a view's buckets keep
    GRANTS  # the succeeded runs that may still meet a prerequisite
    COUNTS  # the runs that may still count toward the tool's own limits
    BLOCKS  # the runs that may still block another tool
    EFFECTS  # when runs last started and ended, for `undoneBy` and `rerunAfter`
    LATEST  # the last success among runs that no rule can tell apart

cdef enum Test:  # what a term asks of its word of tools
    ALL_GRANT
    NONE_BLOCK
    ANY_GRANT  # the last word of an anyOf,
    OR_NEXT  # and each word before it

cdef struct Term:
    uint64_t mask
    uint32_t word
    Test test


@cython.final
@cython.no_gc
cdef class View:
    cdef uint32_t number, tool
    cdef uint64_t salt
    cdef Purpose purpose
    cdef Projection projection
    cdef View latest  # for a GRANTS view whose runs can be undone


@cython.final
@cython.no_gc
cdef class Link:
    cdef View view  # the other tool's runs, by its arguments
    cdef View any_run  # the same, leaving the arguments aside
    cdef Projection own  # this tool's arguments that must equal them
    cdef tuple same  # the names of both, in pairs


cdef class Coverage


@cython.final
cdef class CompiledTool:
    cdef str name
    cdef uint32_t index
    cdef bint callable  # it is neither an event nor a group
    cdef bint event, is_group, needs_approval, leased, once, read_only
    cdef bint is_action  # it has a rule that a mere look-up would not have
    cdef bint undoes_grants  # of another tool
    cdef bint keyed  # a prerequisite or a blocker of it looks at a call's arguments
    cdef uint32_t limit  # of counting runs; 0 for none
    cdef int64_t rerun_window, valid_for  # microseconds; 0 for none

    cdef list prerequisites  # of lists of alternative links
    cdef list blocked_by, rerun_after  # of links
    cdef list grants_undone_by, blocks_undone_by  # `undoneBy`, where it refuses and where it frees
    cdef list required_after  # of views

    cdef list views  # every view of this tool's runs, among them these, each None unless needed:
    cdef View granting, blocking, counting, by_parameters
    cdef list affects  # the indexes of the tools that its runs undo or allow again

    cdef object rules  # as they were written
    cdef object values  # its `ValueRules`, or None
    cdef object when  # a group's expression, or None
    cdef frozenset checked_names  # the kept names that its calls are judged by
    cdef dict dotted  # each compared argument with a dot in its name -> the rule that compares it
    cdef Coverage coverage
    cdef Schema schema
    cdef bint schema_read
    cdef uint64_t* members  # of a group: the tools that it hides with itself


@cython.final
cdef class Coverage:
    cdef tuple certain  # the tool, if it is listed, and its groups that have no `when`
    cdef tuple possible  # the same with its other groups too, in the manifest's order
    cdef bint reads_values  # one of them has a rule on values, or a `when`


@cython.final
cdef class Policy:
    cdef readonly object rules
    cdef readonly str revision
    cdef list tools  # events and groups too
    cdef dict by_name
    cdef list views
    cdef list required  # the tools that are required before finishing
    cdef bint shadow, unlisted_allowed
    cdef bint open  # either of those: tools that it does not name may run
    cdef int64_t lease
    cdef size_t longest_names  # bytes in the most tool names that one verdict can list
    cdef uint64_t revision_number

    cdef list groups
    cdef dict unlisted  # name -> its coverage
    cdef list hiding  # the tools and groups with a condition or a limit that can hide them
    cdef bint reads_values, keeps_results
    cdef bint compares_dotted  # a tool has a `dotted` argument
    cdef readonly list limits
    cdef dict limits_by_id
    cdef bint shares_counts
    cdef str toolset
    cdef SharedCounts counts

    cdef uint32_t words  # in a bitset of its tools
    cdef uint64_t* listable
    cdef uint64_t* conditional  # the tools that have terms
    cdef uint64_t* timed
    cdef Buffer terms
    cdef uint32_t* first_term  # for each tool, and one more to close the last

    cdef dict listings  # those that its conversations share
    cdef size_t listing_bytes  # the most that one of those can hold
    cdef object attachment  # for an interface: what it has prepared from these rules

    cdef Coverage coverage_of(self, str name)
    cdef object limit_of(self, str count)
    cdef Schema schema_of(self, CompiledTool tool)
    cdef size_t verdict_bytes(self, size_t verdicts) noexcept


cdef int64_t microseconds(double seconds) except? -1


cdef inline void hide(CompiledTool tool, uint64_t* visible, uint32_t words) noexcept:
    """Takes a tool out of a bitset, or a group's members."""
    cdef uint32_t word
    visible[tool.index >> 6] &= ~mask_of(tool.index)
    if tool.members != NULL:
        for word in range(words):
            visible[word] &= ~tool.members[word]


cdef inline bint terms_hold(
    Policy policy, uint32_t tool, const uint64_t* granting, const uint64_t* blocking
) noexcept:
    """Whether the tool's prerequisites and blockers allow it, leaving `same` aside."""
    check_index(tool < 64 * policy.words)
    cdef const Term* term = <Term*>policy.terms.data + policy.first_term[tool]
    cdef const Term* end = <Term*>policy.terms.data + policy.first_term[tool + 1]
    cdef uint64_t alternatives = 0
    while term < end:
        if term.test == ALL_GRANT:
            if term.mask & ~granting[term.word]:
                return False
        elif term.test == NONE_BLOCK:
            if term.mask & blocking[term.word]:
                return False
        else:
            alternatives |= term.mask & granting[term.word]
            if term.test == ANY_GRANT:
                if not alternatives:
                    return False
                alternatives = 0
        term += 1
    return True
