"""Bounds the bytes that all connections hold together."""


@cython.final
cdef class MemoryQuota:
    """Over the limit, the connection that holds the most sheds load, so none starves the rest.

    The lane owns it, and it keeps each open account's connection alive.
    """

    cdef size_t limit
    cdef readonly size_t buffered  # the sum of every account
    cdef readonly size_t working  # requests that handlers still hold, which cannot be shed
    cdef dict shedders

    def __init__(self, size_t limit):
        self.limit = limit
        self.shedders = {}

    cdef Account open(self, shed):
        """`shed()` must refuse some of the connection's calls, or close the account."""
        cdef Account account = Account.__new__(Account)
        account.quota = self
        self.shedders[account] = shed
        return account

    cdef int close(self, Account account) except -1:
        account.add_requests(-<Py_ssize_t>account.requests)
        account.add_replies(-<Py_ssize_t>account.replies)
        del self.shedders[account]
        return 0

    cdef int enforce(self) except -1:
        while self.buffered > self.limit:
            self.shedders[max(self.shedders, key=_total)]()
        return 0


@cython.final
cdef class Account:
    """Its connection owns it. It counts requests not yet handled, and replies not yet sent."""

    cdef MemoryQuota quota
    cdef size_t requests
    cdef size_t replies

    # A negative change gives bytes back.
    cdef inline void add_requests(self, Py_ssize_t change) noexcept:
        self.requests += change
        self.quota.buffered += change

    cdef inline void add_replies(self, Py_ssize_t change) noexcept:
        self.replies += change
        self.quota.buffered += change


def _total(Account account):
    return account.requests + account.replies
