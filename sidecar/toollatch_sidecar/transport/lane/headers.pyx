"""Reads a request's headers: which handler it is for, and whether it may reach it."""

cdef enum:
    MAX_HEADER_BYTES = 16 << 10
    FIELD_OVERHEAD = 32  # as HTTP/2 counts the size of a header list
    MALFORMED = -1

cdef int64_t[256] NANOSECONDS_IN  # by the letter of a timeout's unit; 0 for any other
for letter, seconds in zip(b"numSMH", (1e-9, 1e-6, 1e-3, 1, 60, 3600)):
    NANOSECONDS_IN[letter] = round(seconds * 1e9)


@cython.final
cdef class Route:
    """One method. The router owns it."""

    cdef str name
    cdef bytes path
    cdef object handler

    def __init__(self, str path, handler):
        self.name = path
        self.path = path.encode()
        self.handler = handler


@cython.final
cdef class Router:
    """Owns the routes, and searches them without making an object of the path."""

    cdef tuple routes
    cdef object authenticate

    def __init__(self, methods, authenticate):
        self.routes = tuple([Route(path, handler) for path, handler in methods.items()])
        self.authenticate = authenticate

    cdef Route find(self, const uint8_t* path, size_t length):
        cdef Route route
        for entry in self.routes:
            route = <Route>entry
            if (<size_t>PyBytes_GET_SIZE(route.path) == length
                    and memcmp(PyBytes_AS_STRING(route.path), path, length) == 0):
                return route
        return None


@cython.final
cdef class RequestHeaders:
    """The header block now arriving. Blocks never interleave, so each session owns one."""

    cdef Router router
    cdef Route route
    cdef bytes authorization
    cdef size_t size
    cdef int64_t timeout
    cdef Encoding encoding
    cdef bint is_post
    cdef bint is_grpc

    def __init__(self, Router router not None):
        self.router = router
        self.clear()

    cdef void clear(self) noexcept:
        self.route = None
        self.authorization = b""
        self.size = 0
        self.timeout = NEVER
        self.encoding = Encoding.IDENTITY
        self.is_post = False
        self.is_grpc = False

    cdef int add(self, const uint8_t* name, size_t name_length,
                 const uint8_t* value, size_t length) except -1:
        self.size += name_length + length + FIELD_OVERHEAD
        if self.size > MAX_HEADER_BYTES:
            return 0
        if equals(name, name_length, ":path"):
            self.route = self.router.find(value, length)
        elif equals(name, name_length, ":method"):
            self.is_post = equals(value, length, "POST")
        elif equals(name, name_length, "content-type"):
            self.is_grpc = is_grpc_type(value, length)
        elif equals(name, name_length, "grpc-timeout"):
            self.timeout = parse_timeout(value, length)
        elif equals(name, name_length, "grpc-encoding"):
            self.encoding = parse_encoding(value, length)
        elif equals(name, name_length, "authorization"):
            self.authorization = value[:length]
        return 0

    cdef int apply(self, Stream call, int64_t now) except -1:
        """Sets the call up from the finished block, or raises the error that answers it."""
        if self.size > MAX_HEADER_BYTES:
            raise ResourceExhausted(f"the request's metadata is over {MAX_HEADER_BYTES} bytes")
        if not self.is_grpc:
            raise NotGrpc(
                b"415", "this port speaks only gRPC: content-type must be application/grpc"
            )
        if not self.is_post:
            raise NotGrpc(b"405", "a gRPC request must be a POST")
        if self.router.authenticate is not None:
            path = "" if self.route is None else self.route.name
            self.router.authenticate(self.authorization, path)
        if self.route is None:
            raise Unimplemented(
                "no such method on the fast lane; reflection and streams are on the main port"
            )
        if self.timeout == MALFORMED:
            raise Internal("grpc-timeout must be up to 8 digits and one of H, M, S, m, u, n")
        call.handler = self.route.handler
        call.encoding = self.encoding
        call.deadline = now + min(self.timeout, NEVER - now)
        return 0


cdef bint is_grpc_type(const uint8_t* value, size_t length) noexcept:
    cdef size_t end = 0
    if equals(value, length, "application/grpc"):
        return True
    while end < length and value[end] not in b"; ":
        end += 1
    return equals(value, end, "application/grpc") or equals(value, end, "application/grpc+proto")


cdef Encoding parse_encoding(const uint8_t* value, size_t length) noexcept:
    if equals(value, length, "identity"):
        return Encoding.IDENTITY
    if equals(value, length, "gzip"):
        return Encoding.GZIP
    if equals(value, length, "deflate"):
        return Encoding.DEFLATE
    return Encoding.UNSUPPORTED


@cython.cdivision(True)
cdef int64_t parse_timeout(const uint8_t* value, size_t length) noexcept:
    """Gives nanoseconds, or MALFORMED."""
    cdef int64_t count = 0, unit
    cdef size_t i
    if not 2 <= length <= 9:
        return MALFORMED
    for i in range(length - 1):
        if not c"0" <= value[i] <= c"9":
            return MALFORMED
        count = count * 10 + (value[i] - c"0")
    unit = NANOSECONDS_IN[value[length - 1]]
    if unit == 0:
        return MALFORMED
    return NEVER if count > NEVER // unit else count * unit
