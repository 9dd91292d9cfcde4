"""What the connections of one lane have in common."""

cdef enum:
    READ_BYTES = 256 << 10


@cython.final
cdef class LaneState:
    """It and each of its connections keep one another alive, until that one is lost."""

    cdef tuple routes  # each a path and its handler
    cdef object authenticate
    cdef object prefetch
    cdef bytearray inbox  # each read is used up before the next, so one buffer serves all
    cdef Buffer outbox  # and so is each write
    cdef readonly set connections
    cdef public bint closing

    cdef size_t memory_limit  # of each of these two
    cdef readonly size_t buffered  # requests not yet handled, and replies not yet sent
    cdef readonly size_t working  # requests that handlers still hold, which cannot be shed

    def __init__(self, methods, authenticate, memory_limit, prefetch=None):
        if (why := library_missing()) is not None:
            raise OSError(why)
        self.routes = tuple(methods.items())
        self.authenticate = authenticate
        self.prefetch = prefetch
        self.inbox = bytearray(READ_BYTES)
        self.outbox = Buffer()
        self.connections = set()
        self.memory_limit = memory_limit

    cdef tuple route_of(self, const uint8_t* path, Py_ssize_t length):
        """A search is quicker than making an object of the path, for a dict."""
        cdef Py_ssize_t known_length
        cdef const char* known
        for route in self.routes:
            known = PyUnicode_AsUTF8AndSize((<tuple>route)[0], &known_length)
            if known_length == length and memcmp(known, path, length) == 0:
                return <tuple>route
        return None

    cdef int shed_excess(self) except -1:
        """The connection that holds the most is closed, so that none starves the rest."""
        while self.buffered > self.memory_limit:
            max(self.connections, key=lambda each: each.held()).abort()
