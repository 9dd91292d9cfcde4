"""The lock over an engine's memory. It raises if its own thread asks for it again.

That happens when a signal handler makes a request, or when the garbage collector closes an
abandoned guard in the middle of one.
"""

cdef str REENTERED = "this thread is in the middle of another request: make this one afterwards"


@cython.final
@cython.no_gc
cdef class StateLock:
    """It guards everything in memory, and is never held while a store works.

    The GIL makes taking it atomic. Another thread finds it taken only if the owner lost the GIL
    in a refusal or an expression, which is rare, so that thread just sleeps and looks again.
    """

    cdef unsigned long owner  # a thread's id, or 0

    def __enter__(self):
        self.acquire()

    def __exit__(self, *exception):
        self.release()

    cdef int acquire(self) except -1:
        self.refuse_owner()
        while self.owner:
            with nogil:
                usleep(20)
        self.owner = PyThread_get_thread_ident()

    cdef void release(self) noexcept:
        self.owner = 0

    cdef int refuse_owner(self) except -1:
        if self.owner and self.owner == <unsigned long>PyThread_get_thread_ident():
            raise FailedPrecondition(REENTERED)
