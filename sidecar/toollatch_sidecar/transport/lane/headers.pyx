"""Reads a request's headers: which handler it is for, and whether it may reach it."""

cdef enum:
    MAX_HEADER_BYTES = 16 << 10
    FIELD_OVERHEAD = 32  # as HTTP/2 counts the size of a header list
    MALFORMED = -1

cdef int64_t[256] NANOSECONDS_IN  # by the letter of a timeout's unit; 0 for any other
for letter, seconds in zip(b"numSMH", (1e-9, 1e-6, 1e-3, 1, 60, 3600)):
    NANOSECONDS_IN[letter] = round(seconds * 1e9)


cdef int add_header(LaneState lane, Stream call, const uint8_t* name, size_t name_length,
                    const uint8_t* value, size_t length) except -1:
    call.header_bytes += name_length + length + FIELD_OVERHEAD
    if call.header_bytes > MAX_HEADER_BYTES:
        return 0
    if equals(name, name_length, ":path"):
        call.route = lane.route_of(value, length)
    elif equals(name, name_length, ":method"):
        call.is_post = equals(value, length, "POST")
    elif equals(name, name_length, "content-type"):
        call.is_grpc = is_grpc_type(value, length)
    elif equals(name, name_length, "grpc-timeout"):
        call.timeout = parse_timeout(value, length)
    elif equals(name, name_length, "authorization"):
        call.authorization = value[:length]


cdef int end_headers(LaneState lane, Stream call, int64_t now) except -1:
    """Raises the error that answers the call, if it may not reach a handler."""
    authorization, call.authorization = call.authorization, None
    if call.header_bytes > MAX_HEADER_BYTES:
        raise ResourceExhausted(f"the request's metadata is over {MAX_HEADER_BYTES} bytes")
    if not call.is_grpc:
        call.http_status = "415"  # so that a plain HTTP client does not see a success
        raise Internal("this port speaks only gRPC: content-type must be application/grpc")
    if not call.is_post:
        call.http_status = "405"
        raise Internal("a gRPC request must be a POST")
    if lane.authenticate is not None:
        path = "" if call.route is None else call.route[0]
        call.signer = lane.authenticate(authorization or b"", path)
    if call.route is None:
        raise errors.Unimplemented(
            "no such method on the fast lane; reflection and streams are on the main port"
        )
    if call.timeout == MALFORMED:
        raise Internal("grpc-timeout must be up to 8 digits and one of H, M, S, m, u, n")
    call.deadline = now + min(call.timeout, NEVER - now)


cdef bint is_grpc_type(const uint8_t* value, size_t length) noexcept:
    cdef size_t end = 0
    if equals(value, length, "application/grpc"):
        return True
    while end < length and value[end] not in b"; ":
        end += 1
    return equals(value, end, "application/grpc") or equals(value, end, "application/grpc+proto")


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
