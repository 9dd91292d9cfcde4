"""A conversation's facts, which never depend on the rules, and their stored form.

Stored, a fact is a `Header`, then a tool's name in UTF-8 if it has one. A start goes on with its
request key and its arguments. Numbers are little-endian.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeASCII
from libc.stdint cimport UINT16_MAX
from libc.stdlib cimport strtoull
from libc.string cimport memcpy

from toollatch.core.buffer cimport append, fit, make_room, prefetch

from sys import intern

from toollatch.errors import DataLoss


cdef extern from *:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "toollatch's stored format needs a little-endian machine"
    #endif
    """

cdef struct Header:
    uint8_t kind
    uint8_t detail  # a start's flags, or an end's state
    uint16_t name_length
    uint32_t number  # how many arguments a start has, or which run ends
    int64_t time

cdef enum:
    EPOCH_DIGITS = 16

cdef const char* HEX = b"0123456789abcdef"


@cython.final
@cython.no_gc
cdef class Timeline:
    def __dealloc__(self):
        cdef uint32_t number
        for number in range(self.run_count):
            Py_XDECREF(self.runs[number].tool)
        PyMem_RawFree(self.runs)
        PyMem_RawFree(self.arguments)

    cdef int start(self, str tool, ArgumentList arguments, uint64_t request, int flags) except -1:
        """Adds a pending run, and gives its number."""
        cdef size_t size = arguments.count * sizeof(Argument)
        if arguments.bad:
            flags |= BAD_ARGUMENTS
        make_room(<void**>&self.runs, &self.run_capacity, self.run_count + 1, sizeof(Run))
        make_room(
            <void**>&self.arguments,
            &self.argument_capacity,
            <size_t>self.argument_count + arguments.count,
            sizeof(Argument),
        )
        self.add_fact(STARTED, flags, arguments.count, tool)
        if self.unsaved is not None:
            append(self.unsaved, &request, sizeof(request))
            append(self.unsaved, arguments.items, size)

        Py_INCREF(tool)
        self.runs[self.run_count] = Run(
            tool=<PyObject*>tool,
            time=self.now,
            request=request,
            started=self.fact_count,
            ended=0,
            first_argument=self.argument_count,
            argument_count=arguments.count,
            state=PENDING,
            flags=flags,
        )
        if size:
            memcpy(self.arguments + self.argument_count, <const void*>arguments.items, size)
        self.argument_count += arguments.count
        self.run_count += 1
        return self.run_count - 1

    cdef bint end(self, uint32_t number, int state) except -1:
        """True if the outcome is late: the run then keeps the moment when it became unknown."""
        cdef Run* run = &self.runs[number]
        cdef bint late = run.state != PENDING
        self.add_fact(ENDED, state, number, "")
        if not late:
            run.ended = self.fact_count
            run.time = self.now
        run.state = state
        return late

    cdef int reset(self, str tool) except -1:
        """Clears the ended runs of that tool, or for "" of every tool."""
        self.add_fact(RESET, 0, 0, tool)
        if self.resets is None:
            self.resets = {}
        self.resets[tool] = self.fact_count
        return 0

    cdef int add_fact(self, int kind, int detail, uint32_t number, str tool) except -1:
        cdef Header header
        cdef Py_ssize_t length
        cdef const char* name
        if self.unsaved is not None:
            if self.fact_count == 0:
                header = Header(CREATED, 0, 0, 0, <int64_t>self.epoch)
                append(self.unsaved, &header, sizeof(header))
            name = PyUnicode_AsUTF8AndSize(tool, &length)
            header = Header(kind, detail, length, number, self.now)
            append(self.unsaved, &header, sizeof(header))
            append(self.unsaved, name, length)
        self.fact_count += 1
        self.written = self.now
        return 0

    cdef Replayed replay(self, Reader* facts) except *:
        """Adds the next stored fact, as it was added when it happened."""
        cdef Header header
        cdef ArgumentList arguments
        cdef uint64_t request
        memcpy(&header, take(facts, sizeof(header)), sizeof(header))
        cdef Replayed fact = Replayed(header.kind, header.number, False)
        tool = take(facts, header.name_length)[:header.name_length].decode("utf-8", "replace")
        if header.kind == CREATED and self.fact_count == 0:
            self.epoch = <uint64_t>header.time
            return fact

        check(self.epoch != 0)
        self.now = header.time
        if header.kind == STARTED:
            arguments.count = header.number
            arguments.bad = header.detail & BAD_ARGUMENTS
            check(arguments.count == 1 if arguments.bad else arguments.count <= UINT16_MAX)
            memcpy(&request, take(facts, sizeof(request)), sizeof(request))
            arguments.items = <const Argument*>take(facts, arguments.count * sizeof(Argument))
            fact.run = self.start(intern(tool), arguments, request, header.detail)
        elif header.kind == ENDED:
            check(fact.run < self.run_count and SUCCEEDED <= header.detail <= UNKNOWN)
            check(self.runs[fact.run].state in (PENDING, UNKNOWN))
            fact.late = self.end(fact.run, header.detail)
        else:
            check(header.kind == RESET)
            self.reset(tool)
        return fact

    cdef Mark mark(self) noexcept:
        cdef size_t length = 0 if self.unsaved is None else self.unsaved.length
        return Mark(self.fact_count, self.run_count, self.argument_count, length, self.written)

    cdef void rewind(self, Mark mark) noexcept:
        """Takes back the runs started since the mark. No other run may have changed since."""
        while self.run_count > mark.run_count:
            self.run_count -= 1
            Py_XDECREF(self.runs[self.run_count].tool)
        self.fact_count = mark.fact_count
        self.argument_count = mark.argument_count
        self.written = mark.written
        if self.unsaved is not None:
            self.unsaved.length = mark.unsaved_length

    cdef bint was_reset(self, const Run* run) except -1:
        if self.resets is None or run.state == PENDING:
            return False
        cdef uint32_t own = self.resets.get(<object>run.tool, 0)
        cdef uint32_t everyone = self.resets.get("", 0)
        return run.ended < max(own, everyone)

    cdef str run_id(self, uint32_t number):
        """The epoch, a hyphen and the run's number, in hexadecimal."""
        cdef char[32] text
        cdef char* end = text + sizeof(text)
        cdef char* first = write_hex(end, number, 1) - 1
        first[0] = c"-"
        first = write_hex(first, self.epoch, EPOCH_DIGITS)
        return PyUnicode_DecodeASCII(first, end - first, NULL)

    cdef int64_t find_run(self, str run_id) except -2:
        """The number of the run with that id, or -1."""
        cdef Py_ssize_t length
        cdef const char* text = PyUnicode_AsUTF8AndSize(run_id, &length)
        if length <= EPOCH_DIGITS + 1:
            return -1
        cdef uint64_t number = strtoull(text + EPOCH_DIGITS + 1, NULL, 16)
        if number < self.run_count and self.run_id(number) == run_id:
            return number
        return -1

    cdef size_t footprint(self) noexcept:
        return self.run_capacity * sizeof(Run) + self.argument_capacity * sizeof(Argument)

    cdef void shrink(self) noexcept:
        fit(<void**>&self.runs, &self.run_capacity, self.run_count, sizeof(Run))
        fit(<void**>&self.arguments, &self.argument_capacity, self.argument_count, sizeof(Argument))

    cdef void fetch_ends(self) noexcept:
        """Prefetches the last run, and where the next will go."""
        if self.run_count:
            prefetch(&self.runs[self.run_count - 1], 2 * sizeof(Run))
        if self.argument_count:
            prefetch(&self.arguments[self.argument_count], 4 * sizeof(Argument))


cdef char* write_hex(char* end, uint64_t number, int digits) noexcept:
    """Writes at least that many digits before `end`, and gives the first."""
    while number or digits > 0:
        end -= 1
        end[0] = HEX[number & 15]
        number >>= 4
        digits -= 1
    return end


cdef const char* take(Reader* reader, size_t count) except NULL:
    check(count <= reader.left)
    reader.at += count
    reader.left -= count
    return reader.at - count


cdef int check(bint sound) except -1:
    if not sound:
        raise DataLoss("the stored history is damaged, or was written by a newer toollatch")
    return 0
