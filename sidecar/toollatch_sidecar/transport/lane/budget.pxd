cdef class Budget:
    cdef readonly size_t limit
    cdef readonly size_t buffered  # the sum of every account
    cdef readonly size_t working  # requests that handlers still hold, which cannot be shed
    cdef dict shedders

    cdef Account open(self, shed)
    cdef int close(self, Account account) except -1
    cdef int enforce(self) except -1


cdef class Account:
    cdef Budget budget
    cdef size_t requests
    cdef size_t replies

    # A negative change gives bytes back.
    cdef inline void add_requests(self, Py_ssize_t change) noexcept:
        self.requests += change
        self.budget.buffered += change

    cdef inline void add_replies(self, Py_ssize_t change) noexcept:
        self.replies += change
        self.budget.buffered += change
