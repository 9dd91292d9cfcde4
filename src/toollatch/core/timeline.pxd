cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from toollatch.core.buffer cimport Buffer
from toollatch.core.fingerprint cimport Argument, ArgumentList


cdef enum:  # the kinds of fact
    CREATED = 1  # always first; its `time` is the epoch
    STARTED = 2
    ENDED = 3
    RESET = 4

cdef enum:  # a run's state: `Outcome`, or none yet
    PENDING = 0
    SUCCEEDED = 1
    FAILED = 2
    UNKNOWN = 3

cdef enum:  # a run's flags
    BAD_ARGUMENTS = 1
    DIRECT = 2  # recorded with no Admit

cdef struct Run:
    PyObject* tool  # its name, owned
    int64_t time  # when it started, then when it ended
    uint64_t request  # finds it again when its request is retried; 0 for none
    uint32_t started  # the place of that fact in the timeline: times can tie, places cannot
    uint32_t ended
    uint32_t first_argument
    uint16_t argument_count
    uint8_t state
    uint8_t flags

cdef struct Reader:
    const char* at
    size_t left

cdef struct Replayed:
    int kind
    uint32_t run
    bint late

cdef struct Mark:
    uint32_t fact_count
    uint32_t run_count
    uint32_t argument_count
    size_t unsaved_length
    int64_t written


@cython.final
@cython.no_gc
cdef class Timeline:
    cdef uint64_t epoch
    cdef int64_t now  # microseconds since 1970; never goes backwards
    cdef int64_t written  # the time of the last fact
    cdef uint32_t fact_count
    cdef uint32_t run_count, run_capacity
    cdef uint32_t argument_count, argument_capacity
    cdef Run* runs
    cdef Argument* arguments
    cdef dict resets  # tool name, or "" for all -> the place of its last reset; None before any
    cdef Buffer unsaved  # where new facts are encoded for a store; None if they need not be

    cdef int start(self, str tool, ArgumentList arguments, uint64_t request, int flags) except -1
    cdef bint end(self, uint32_t number, int state) except -1
    cdef int reset(self, str tool) except -1
    cdef int add_fact(self, int kind, int detail, uint32_t number, str tool) except -1
    cdef Replayed replay(self, Reader* facts) except *

    cdef Mark mark(self) noexcept
    cdef void rewind(self, Mark mark) noexcept

    cdef bint was_reset(self, const Run* run) except -1
    cdef str run_id(self, uint32_t number)
    cdef int64_t find_run(self, str run_id) except -2
    cdef size_t footprint(self) noexcept
    cdef void shrink(self) noexcept
    cdef void fetch_ends(self) noexcept


cdef inline ArgumentList arguments_of(Timeline timeline, const Run* run) noexcept:
    cdef ArgumentList arguments
    arguments.items = timeline.arguments + run.first_argument if run.argument_count else NULL
    arguments.count = run.argument_count
    arguments.bad = run.flags & BAD_ARGUMENTS
    return arguments
