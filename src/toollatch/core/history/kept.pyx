"""The values that a conversation keeps under one name. One that is written over is let go."""

cdef size_t VALUE_BYTES = 300  # without its key and its value


@cython.final
@cython.no_gc
cdef class KeptValues:
    """Its notebook owns it. Each value is a `KeptValue`."""

    cdef dict by_key
    cdef object others  # after an error, an unreadable value for each key that is not in `by_key`
    cdef dict spellings  # a loose key -> the keys that spell it otherwise
    cdef Py_ssize_t size

    def __cinit__(self):
        self.by_key, self.spellings = {}, {}

    cdef object find(self, object key):
        """The key's own value, or None."""
        return self.by_key.get(kept_key(key))

    cdef list other_spellings(self, object key):
        """The values under keys that spell the same numbers in another way."""
        own, loose = kept_key(key), loose_key(key)
        return [
            self.by_key[other]
            for other in (loose, *self.spellings.get(loose, ()))
            if other != own and other in self.by_key
        ]

    cdef int write(self, object note, uint32_t runs, size_t size) except -1:
        """Takes in a `Kept` note of that size, which was made when so many runs had started."""
        if note.entries is None:
            left = []
            for value in self.by_key.values():
                if is_spared(value, note):
                    left.append(value)
                elif note.read_only and value.changed:  # a slower writer must still learn of that
                    left.append(next_value(value, value.entry[:1], note, False, runs, VALUE_BYTES))
            return self.restore(left, next_value(self.others, [None], note, False, runs, 0))
        size = VALUE_BYTES + 3 * size // max(1, len(note.entries))
        built_on = {kept_key(key) for key in note.built_on}
        for entry in note.entries:
            old = self.find(entry[0]) or self.others
            self.put(next_value(old, entry, note, kept_key(entry[0]) in built_on, runs, size))

    cdef int restore(self, object values, object others) except -1:
        self.by_key, self.spellings, self.others, self.size = {}, {}, others, 0
        for value in values:
            self.put(value)

    cdef int put(self, object value) except -1:
        key = kept_key(value.entry[0])
        if (old := self.by_key.get(key)) is not None:
            self.size -= old.size
        elif (loose := loose_key(value.entry[0])) != key:
            self.spellings.setdefault(loose, []).append(key)
        self.by_key[key] = value
        self.size += value.size


cdef bint is_spared(object value, object note) except -1:
    """Whether a `keep` that could not tell its keys is sure to have left this one as it is."""
    if note.only_true and value.entry[-1] is True:
        return True
    return note.read_only and value.written > note.run


cdef object next_value(
    object old, list entry, object note, bint built_on, uint32_t runs, size_t size
):
    replaced = changed = runs
    if built_on:
        replaced = 0 if old is None else old.replaced
    if note.read_only:
        changed = 0 if old is None else old.changed
    return notes.KeptValue(
        entry, note.run, note.owner, runs, replaced, changed, note.reads_result, note.rests_on, size
    )
