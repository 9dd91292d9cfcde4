"""Bitsets of any width, as arrays of words, and the mixing of hashes."""


cdef extern from "assert.h":
    void check_index "assert" (bint within) noexcept nogil  # only in a debug build

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (unsigned long long word) noexcept nogil


cdef inline uint64_t mask_of(uint32_t bit) noexcept:
    return (<uint64_t>1) << (bit & 63)


cdef inline bint has_bit(const uint64_t* words, uint32_t bit) noexcept:
    return words[bit >> 6] & mask_of(bit) != 0


cdef inline void set_bit(uint64_t* words, uint32_t bit) noexcept:
    words[bit >> 6] |= mask_of(bit)


cdef inline bint assign_bit(uint64_t* words, uint32_t bit, bint value) noexcept:
    """True if that changed it."""
    if has_bit(words, bit) == (value != 0):
        return False
    words[bit >> 6] ^= mask_of(bit)
    return True


cdef inline uint64_t nonzero(uint64_t hash) noexcept:
    return hash | mask_of(63)


cdef inline uint64_t scramble(uint64_t word) noexcept:
    """A one-to-one mix, with SplitMix64's constants. It only ever combines hashes."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL
    return word ^ (word >> 31)
