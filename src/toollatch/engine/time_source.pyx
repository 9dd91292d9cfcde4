"""An engine's time. The system's clock is read once, so that no jump of it frees anything."""

cdef extern from *:
    """
    #ifdef CLOCK_BOOTTIME
    #define STEADY_CLOCK CLOCK_BOOTTIME
    #else
    #define STEADY_CLOCK CLOCK_MONOTONIC
    #endif
    """
    int STEADY_CLOCK


cdef int64_t steady_clock() noexcept:
    """Microseconds. It runs on while the machine sleeps, and nobody can set it."""
    cdef timespec now
    clock_gettime(STEADY_CLOCK, &now)
    return now.tv_sec * <int64_t>1_000_000 + now.tv_nsec // 1000


@cython.final
cdef class TimeSource:
    cdef object clock  # the caller's own, in seconds; usually None
    cdef int64_t booted  # the time at which the steady clock read zero
    cdef int64_t pinned  # a shared store's time, while what was read with it is in use; or 0

    def __init__(self, clock):
        self.clock, self.booted = clock, time.time_ns() // 1000 - steady_clock()

    cpdef int64_t now(self) except? -1:
        """Microseconds since 1970."""
        if self.clock is not None:
            return microseconds(self.clock())
        return self.pinned or self.booted + steady_clock()

    cdef void follow(self, int64_t store_time) noexcept:
        self.pinned, self.booted = store_time, store_time - steady_clock()
