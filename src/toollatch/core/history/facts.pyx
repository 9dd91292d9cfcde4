"""The stored form of a conversation's facts.

A fact is a `FactHeader`, then a tool's name in UTF-8 if it has one. A start goes on with its
request key, its tag if it has one, and its arguments. A note goes on with its JSON. Numbers are
little-endian.

Format 1 has only the first four kinds. Format 3 adds `REFUSED`, tags and the loose form.
"""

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

cdef struct FactHeader:
    uint8_t kind
    uint8_t detail  # a start's flags, or an end's state
    uint16_t name_length
    uint32_t number  # a start's count of arguments, the run that ends, or a note's length
    int64_t time

cdef struct Reader:
    const char* at
    size_t left

cdef extern from *:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "toollatch's stored format needs a little-endian machine"
    #endif
    """


cdef int write_header(Buffer out, FactHeader header, str name) except -1:
    cdef Py_ssize_t length
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(name, &length)
    header.name_length = length
    append(out, &header, sizeof(header))
    return append(out, utf8, length)


cdef inline int flags_of(ArgumentList arguments) noexcept:
    cdef int flags = BAD_ARGUMENTS if arguments.bad else 0
    flags |= SEVERAL_FORMS if arguments.several else 0
    return flags | (LOOSE_FORM if arguments.loose else 0)


cdef bytes bytes_of(ArgumentList arguments):
    return PyBytes_FromStringAndSize(<char*>arguments.items, arguments.count * sizeof(Argument))


cdef inline ArgumentList argument_list(const void* items, size_t count, int flags) noexcept:
    return ArgumentList(
        <const Argument*>items,
        count,
        flags & BAD_ARGUMENTS,
        flags & SEVERAL_FORMS,
        flags & LOOSE_FORM,
    )


cdef ArgumentList unpacked(int flags, bytes items) noexcept:
    """It points into `items`."""
    return argument_list(<const char*>items, len(items) // sizeof(Argument), flags)


cdef const char* take(Reader* reader, size_t count) except NULL:
    check_sound(count <= reader.left)
    reader.at += count
    reader.left -= count
    return reader.at - count


cdef int check_sound(bint sound) except -1:
    if not sound:
        raise DataLoss("the stored history is damaged, or was written by a newer toollatch")
