from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from toollatch.core.arguments.fingerprint cimport ArgumentList
from toollatch.core.native.buffer cimport Buffer


cdef enum:  # the kinds of fact
    CREATED = 1  # always first; its `time` is the epoch
    STARTED = 2
    ENDED = 3
    RESET = 4
    REVISION = 5  # its `time` is the revision of the rules that judged the runs after it
    OFFSET = 6  # its `time` is how far the facts after it are ahead of their writer's clock
    NOTE = 7
    REFUSED = 8  # a refusal that there was no room to keep on record

cdef enum:  # a run's state: `Outcome`, or none yet
    PENDING = 0
    SUCCEEDED = 1
    FAILED = 2
    UNKNOWN = 3

cdef enum:  # a run's flags
    BAD_ARGUMENTS = 1
    DIRECT = 2  # recorded with no Admit
    SEVERAL_FORMS = 4  # of its arguments
    APPROVED = 8
    COPIED = 16  # by Fork
    LOOSE_FORM = 32  # the last of those forms has numbers in place of text that spells them
    TAGGED = 64  # its id starts with a tag of its own, and not with the epoch
    GROUP_UNKNOWN = 128  # in memory only: the outcome of one of its groups is unknown

cdef struct Header:
    uint8_t kind
    uint8_t detail  # a start's flags, or an end's state
    uint16_t name_length
    uint32_t number  # a start's count of arguments, the run that ends, or a note's length
    int64_t time

cdef struct Fact:
    Header header
    const char* name
    uint64_t request
    uint64_t tag
    ArgumentList arguments
    const char* note

cdef struct Reader:
    const char* at
    size_t left


cdef int write_header(Buffer out, Header header, str name) except -1
cdef int read_fact(Reader* facts, Fact* fact) except -1
cdef int check_sound(bint sound) except -1
