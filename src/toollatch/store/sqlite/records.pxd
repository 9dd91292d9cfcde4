# The records inside the values of the log and the index: part of the stored format, and
# little-endian. They are read only from bodies whose checksum has been checked.

cdef packed struct Head:  # of a subject, as of one entry; its key follows
    int64_t number
    int64_t time
    int64_t open_since
    uint16_t key_length


cdef packed struct Entry:  # one change; its key and then its facts follow
    int64_t previous  # the number of the subject's entry before this one, or 0
    uint32_t facts_length
    Head head


cdef packed struct Row:  # of the log; its entries follow
    int64_t first  # it holds what is left of the entries from this number
    int64_t end  # up to this one, where the next row starts
    int64_t time  # of the latest change so far


cdef inline const char* key_of(const Head* head) noexcept nogil:
    return <const char*>head + sizeof(Head)


cdef inline size_t head_size(const Head* head) noexcept nogil:
    return sizeof(Head) + head.key_length


cdef inline size_t entry_size(const Entry* entry) noexcept nogil:
    return sizeof(Entry) + entry.head.key_length + entry.facts_length


cdef inline const Head* head_after(bytes heads, const Head* head) noexcept:
    """The first comes after NULL, and NULL after the last."""
    cdef const char* start = heads
    cdef const char* at = <const char*>head + head_size(head) if head else start
    return <const Head*>at if at < start + len(heads) else NULL


cdef inline const Entry* entry_after(bytes body, const Entry* entry) noexcept:
    """Likewise, in the body of a row."""
    cdef const char* start = body
    cdef const char* at = <const char*>entry + entry_size(entry) if entry else start + sizeof(Row)
    return <const Entry*>at if at < start + len(body) else NULL


cdef inline int compare(const char* a, size_t a_size, const char* b, size_t b_size) noexcept nogil:
    cdef int order = memcmp(a, b, min(a_size, b_size))
    return order if order else (a_size > b_size) - (a_size < b_size)


cdef inline bint has_key(const Head* head, const char* key, size_t size) noexcept nogil:
    return head.key_length == size and memcmp(key_of(head), key, size) == 0


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93ULL
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93ULL
    return value ^ value >> 32


cdef inline uint64_t hash_bytes(const char* data, size_t size) noexcept nogil:
    """48 bits, without a call through Python."""
    cdef uint64_t state = size, word
    while size >= 8:
        memcpy(&word, data, 8)
        state = mix(state ^ word)
        data += 8
        size -= 8
    word = 0
    memcpy(&word, data, size)
    return mix(state ^ word) >> 16
