"""Gives the core the toolset counts that it asks for, and notes which those were."""


@cython.final
cdef class CountSource(Environment):
    """The cache's lock guards it."""

    cdef Cache cache
    cdef Storage storage  # None if memory is all that there is
    cdef list held  # the counts that have been asked for since `forget_held`
    cdef list missing  # of those, the ones to read from the store
    cdef dict errors  # a round's: subject -> why it could not be read or stored
    cdef bint replaces_damage  # as the request in hand does
    cdef bint was_used  # by that request

    def __init__(self, Cache cache):
        self.cache = cache
        self.held, self.missing, self.items, self.errors = [], [], [], {}

    cdef Subject find_count(self, str id):
        cdef Subject count = self.cache.directory.find(COUNT, self.toolset, id)
        if count is None:
            if self.storage is None:
                self.cache.check_room()
            count = self.cache.directory.add(COUNT, self.toolset, id)
        if not count.held:
            count.held = True
            self.held.append(count)
            if self.storage is not None and (self.storage.may_be_behind() or not count.loaded):
                count.loaded = False
                self.missing.append(count)
        if self.storage is None:
            return count
        if self.errors and count in self.errors:
            if not (self.replaces_damage and replace_damaged(count, self.errors, self.storage)):
                raise self.errors[count]
        if not count.loaded:
            return None
        count.begin()
        self.was_used = True
        return count

    cdef list take_items(self):
        """Those that the request in hand has left, each after its toolset's name."""
        items, self.items = self.items, []
        return [(self.toolset, item) for item in items]

    cdef void forget_held(self) noexcept:
        del self.held[:], self.missing[:]
        self.errors.clear()


cdef bint replace_damaged(Subject subject, dict errors, Storage storage) except -1:
    """Makes it empty, if its error is damage. On a server, that error names its own way out."""
    if storage.shared or not isinstance(errors[subject], DataLoss):
        return False
    del errors[subject]
    subject.erase()
    subject.erased = subject.must_sync = subject.loaded = True
    return True
