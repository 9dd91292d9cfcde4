"""The time of one conversation or count: it never goes back, and it never stands still.

Once the clock has been set back, that time is ahead of it, and runs on at the clock's rate. It
drops the lead as soon as the clock has caught up, so no lead is ever added to another clock's.
"""


cdef struct Clock:
    int64_t now  # microseconds since 1970
    int64_t reading  # what the clock said then


cdef inline int64_t tick(Clock* clock, int64_t reading) noexcept:
    if reading >= clock.now:
        clock.now = reading
    elif reading > clock.reading:
        clock.now += reading - clock.reading
    clock.reading = reading
    return clock.now
