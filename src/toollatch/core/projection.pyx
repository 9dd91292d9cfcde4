"""From a call's fingerprints to the one key that a rule compares."""

cimport cython
from cpython.mem cimport PyMem_RawFree

from toollatch.core.bits cimport scramble
from toollatch.core.buffer cimport zeroed
from toollatch.core.fingerprint cimport Argument, hash_name


@cython.final
@cython.no_gc
cdef class Projection:
    """The arguments that a rule looks at.

    Named arguments enter the key by their place in `names`, so that one tool's `order_id` can
    equal another's `id`. An absent one adds nothing, and so equals only another absent one.
    """

    def __cinit__(self, tuple names, bint all_but=False):
        self.names = names
        self.all_but = all_but
        self.name_only = not names and not all_but
        self.count = len(names)
        self.hashes = <uint64_t*>zeroed(self.count, sizeof(uint64_t))
        for place, name in enumerate(names):
            self.hashes[place] = hash_name(name)

    def __dealloc__(self):
        PyMem_RawFree(self.hashes)

    cdef Key key(self, ArgumentList arguments) noexcept:
        cdef Key key = Key(0, 0)
        cdef const Argument* argument
        cdef uint32_t place
        if self.name_only:
            return key
        if arguments.bad:
            return arguments.items[0].value
        if self.all_but:
            key = whole_key(arguments)
        for place in range(self.count):
            argument = find(arguments, self.hashes[place])
            if argument != NULL:
                # Toggling an argument by its name takes it out of the whole key again.
                toggle(&key, argument, argument.name if self.all_but else scramble(place + 1))
        return key

    cdef bint all_present(self, ArgumentList arguments) noexcept:
        cdef uint32_t place
        for place in range(self.count):
            if find(arguments, self.hashes[place]) == NULL:
                return False
        return True


cdef Key whole_key(ArgumentList arguments) noexcept:
    """Equal for the same arguments in any order."""
    cdef Key key = Key(0, 0)
    cdef uint32_t i
    for i in range(arguments.count):
        toggle(&key, &arguments.items[i], arguments.items[i].name)
    return key


cdef inline void toggle(Key* key, const Argument* argument, uint64_t role) noexcept:
    key.low ^= scramble(argument.value.low + role)
    key.high ^= scramble(argument.value.high + role)


cdef inline const Argument* find(ArgumentList arguments, uint64_t name) noexcept:
    cdef uint32_t i
    for i in range(arguments.count):
        if arguments.items[i].name == name:
            return &arguments.items[i]
    return NULL
