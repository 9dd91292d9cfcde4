"""All that an engine knows of the core's state, and all that the core asks of an engine."""


class CountsNotLoaded(Exception):
    """The request has changed nothing. It can be decided once its counts have been read."""


@cython.no_gc
cdef class Subject:
    """Facts that are stored under one id: a conversation, or a count that conversations share.

    An engine replays the stored facts, calls `begin`, has requests answered, stores `new_facts`
    and calls `finish`. Its lock guards the subject.
    """

    cdef int replay(self, bytes facts) except -1:
        raise NotImplementedError

    cpdef int erase(self) except -1:
        raise NotImplementedError

    cdef int begin(self) except -1:
        """From now on, it keeps its new facts for a store. It may be called more than once."""
        raise NotImplementedError

    cdef bytes new_facts(self):
        """Those since `begin`, in their stored form."""
        raise NotImplementedError

    cdef bint roll_back(self) except -1:
        """Takes back the facts that lost a race. False if it must be read again instead."""
        return False

    cdef int finish(self) except -1:
        self.erased = self.must_sync = False

    cdef bint is_empty(self) noexcept:
        return True

    cdef int64_t written(self) noexcept:
        """When it last changed, by its writer's clock."""
        return self.clock.reading

    cdef int64_t open_since(self) noexcept:
        """When its oldest run without a known outcome started; 0 if it has none."""
        return 0

    cdef size_t footprint(self) noexcept:
        return 0

    cdef bint is_folded(self) noexcept:
        """Whether it holds something that `shrink` would drop, since it can be made again."""
        return False

    cdef void shrink(self) noexcept:
        pass


cdef class Environment:
    """What an engine gives each request besides its conversation and its rules."""

    cdef Subject find_count(self, str id):
        """One of the toolset's counts, or None if it has yet to be read from a store."""
        raise NotImplementedError
