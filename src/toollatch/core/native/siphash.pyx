"""SipHash-2-4, a keyed cryptographic hash. A call into a library would cost ten times as much."""


cpdef uint64_t siphash(bytes key, str text) except? 0:
    """Of the text's UTF-8, under a key of 16 bytes."""
    cdef Py_ssize_t length, at
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &length)
    cdef uint64_t[2] k
    cdef uint64_t word
    memcpy(k, <const char*>key, sizeof(k))
    cdef uint64_t[4] v = [
        k[0] ^ 0x736F6D6570736575ULL,
        k[1] ^ 0x646F72616E646F6DULL,
        k[0] ^ 0x6C7967656E657261ULL,
        k[1] ^ 0x7465646279746573ULL,
    ]
    for at in range(0, length + 1, 8):
        word = <uint64_t>length << 56  # a short last block leaves this byte standing
        memcpy(&word, utf8 + at, min(8, length - at))
        v[3] ^= word
        sip_rounds(v, 2)
        v[0] ^= word
    v[2] ^= 0xFF
    sip_rounds(v, 4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


cdef inline void sip_rounds(uint64_t* v, int rounds) noexcept:
    for _ in range(rounds):
        v[0], v[2] = v[0] + v[1], v[2] + v[3]
        v[1], v[3] = rotated(v[1], 13) ^ v[0], rotated(v[3], 16) ^ v[2]
        v[0], v[2] = rotated(v[0], 32) + v[3], v[2] + v[1]
        v[1], v[3] = rotated(v[1], 17) ^ v[2], rotated(v[3], 21) ^ v[0]
        v[2] = rotated(v[2], 32)


cdef inline uint64_t rotated(uint64_t word, int bits) noexcept:
    return word << bits | word >> (64 - bits)
