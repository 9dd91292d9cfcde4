cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from toollatch.core.arguments.fingerprint cimport Argument, ArgumentList
from toollatch.core.history.facts cimport (
    BAD_ARGUMENTS,
    GROUP_UNKNOWN,
    LOOSE_FORM,
    PENDING,
    SEVERAL_FORMS,
    SUCCEEDED,
    UNKNOWN,
    Reader,
)
from toollatch.core.history.notebook cimport Notebook
from toollatch.core.native.bits cimport check_index
from toollatch.core.native.buffer cimport Buffer


cdef struct Run:
    PyObject* tool  # its name, owned
    int64_t start_time
    int64_t time  # when it started, then when it ended
    uint64_t request  # finds it again when its request is retried; 0 for none
    uint64_t tag  # starts its id; it is random, since a restore gives its number out again
    uint32_t started  # the place of that fact in the timeline: times can tie, places cannot
    uint32_t ended
    uint32_t first_argument
    uint16_t argument_count
    uint8_t state
    uint8_t flags

cdef struct Stamp:  # what facts were written under
    uint64_t revision  # of the rules; 0 in format 1
    int64_t offset  # of the timeline's time from the writer's clock

cdef struct Replayed:
    int kind
    uint32_t run
    bint late
    bint rewrites  # it changes what earlier facts add up to, so they must be folded again


@cython.final
@cython.no_gc
cdef class Timeline:
    cdef uint64_t epoch  # seeds its fingerprints, unless it is a copy
    cdef int64_t now  # microseconds since 1970; never goes backwards
    cdef int64_t written  # the time of the last fact
    cdef Stamp stamp, next_stamp  # of the last fact, and of the next
    cdef uint32_t fact_count
    cdef uint32_t run_count, run_capacity
    cdef uint32_t argument_count, argument_capacity
    cdef uint32_t first_open  # no run before this one is open
    cdef Run* runs
    cdef Argument* arguments
    cdef Notebook notebook  # None while it would be empty
    cdef Buffer unsaved  # where new facts are encoded for a store; None if they need not be

    cdef int start(
        self, str tool, ArgumentList arguments, uint64_t request, int flags, uint64_t tag
    ) except -1
    cdef bint end(self, uint32_t number, int state) except -1
    cdef int reset(self, str tool) except -1
    cdef int note(self, object note) except -1
    cdef int add_note(self, object note, bytes encoded) except -1
    cdef int add_unrecorded_refusal(self) except -1
    cdef int add_fact(self, int kind, int detail, uint32_t number, str tool) except -1
    cdef int restamp(self) except -1
    cdef Notebook open_notebook(self)
    cdef Replayed replay(self, Reader* facts) except *
    cdef Timeline copy(self)

    cdef uint64_t seed(self) except? 0
    cdef int64_t open_since(self) noexcept
    cdef uint64_t revision_of(self, uint32_t number) except? 0
    cdef object captured(self, uint32_t number)
    cdef int outcome(self, uint32_t number, str tool) except -1
    cdef tuple unknown_groups(self, uint32_t number)
    cdef uint32_t unknown_since(self, uint32_t number) except 0
    cdef bint was_settled(self, uint32_t number) except -1
    cdef bint in_conflict(self, uint32_t number) except -1
    cdef uint32_t last_reset(self, str tool) except? 0
    cdef bint was_reset(self, const Run* run, str tool) except -1
    cdef str run_id(self, uint32_t number)
    cdef int64_t find_run(self, str run_id) except -2
    cdef size_t footprint(self) noexcept
    cdef void shrink(self) noexcept
    cdef void fetch_ends(self) noexcept


cdef uint64_t new_tag() noexcept


cdef inline bint is_open(const Run* run) noexcept:
    """Whether its outcome, or that of one of its groups, has yet to be known."""
    if run.state == SUCCEEDED:
        return run.flags & GROUP_UNKNOWN
    return run.state == PENDING or run.state == UNKNOWN


cdef inline Run* run_at(Timeline timeline, uint32_t number) noexcept:
    check_index(number < timeline.run_count)
    return &timeline.runs[number]


cdef inline ArgumentList arguments_of(Timeline timeline, const Run* run) noexcept:
    cdef ArgumentList arguments
    check_index(run.first_argument + run.argument_count <= timeline.argument_count)
    arguments.items = timeline.arguments + run.first_argument if run.argument_count else NULL
    arguments.count = run.argument_count
    arguments.bad = run.flags & BAD_ARGUMENTS
    arguments.several = run.flags & SEVERAL_FORMS
    arguments.loose = run.flags & LOOSE_FORM
    return arguments
