"""An engine's use of its store: by one thread at a time, with the store's trouble counted."""

cdef long forks = 0  # in this process's line of descent


def count_fork():
    global forks
    forks += 1


os.register_at_fork(after_in_child=count_fork)


@cython.final
cdef class Storage:
    """It owns the store. Enter it before each use, and before the state's lock is taken."""

    cdef readonly object store
    cdef readonly bint shared  # other processes may write to it
    cdef readonly size_t errors
    cdef public object fault  # the last of those, until a check passes
    cdef public bint closed
    cdef readonly TimeSource time
    cdef StateLock state_lock
    cdef object lock  # it is held across I/O, so gevent must be able to replace it
    cdef bint entered
    cdef long forks

    def __init__(self, store, TimeSource time, StateLock state_lock):
        self.store, self.shared, self.forks = store, store.shared, forks
        self.time, self.state_lock, self.lock = time, state_lock, threading.RLock()

    def __enter__(self):
        self.state_lock.refuse_owner()
        self.lock.acquire()
        if self.entered or self.closed:
            self.lock.release()
            self.check_open()
            raise FailedPrecondition(REENTERED)
        self.entered = True
        return self

    def __exit__(self, *exception):
        self.entered, self.time.pinned = False, 0
        self.lock.release()

    cpdef int check_open(self) except -1:
        if self.closed:
            raise Unavailable("toollatch has been closed")

    cpdef bint may_be_behind(self) noexcept:
        """Whether another process can have written what is cached here."""
        return self.shared or self.forks != forks

    cpdef object call(self, method, tuple arguments):
        try:
            return method(*arguments)
        except LatchError as error:
            self.errors += 1
            self.fault = str(error)
            raise

    cpdef list commit(self, list changes, bint sync, conditions=()):
        return self.call(self.store.commit, (changes, sync, conditions))

    cpdef tuple read(self, revisions, list cursors):
        changed, pages = self.call(self.store.read, (revisions, cursors))
        if self.shared:
            self.time.follow(self.store.now)
        return changed, pages

    cpdef list pages(self, list cursors):
        return self.read({}, cursors)[1]
