"""Calls over a socket and libnghttp2: from threads that block, or from an event loop."""

cdef enum:
    READ_BYTES = 64 << 10
    MOST_CONNECTIONS = 64  # in a pool; further threads wait their turn
    MOST_MISSES = 4  # of `spin`, in a row; then it is tried on one wait in RETRY_EVERY
    RETRY_EVERY = 64
    CALLS_A_WRITE = 24  # at most, so that the sidecar works on some while tasks make the next

cdef double SPIN_SECONDS = 250e-6  # enough for a commit to a local SSD
cdef double IDLE_SECONDS = 0.001  # after this long, a connection is checked before it is used
cdef double LONGEST_WAIT = 0.25  # a signal that lands on another thread does not end a wait
cdef double LONGEST_TIMEOUT = 1e9


@cython.final
cdef class Link:
    """Owns one connection: its socket, which it closes when it is dropped, and its session.

    It takes no lock, so it belongs to one thread at a time. It closes itself on any failure.
    """

    cdef int fd  # -1 once it is closed
    cdef ClientSession session
    cdef Buffer outgoing
    cdef size_t written  # of `outgoing`
    cdef double last_used
    cdef size_t misses  # waits since the last that `spin` was enough for
    cdef uint8_t[READ_BYTES] incoming

    def __cinit__(self, connected):
        self.fd = -1
        self.session = ClientSession()
        self.outgoing = Buffer()
        self.last_used = INFINITY
        connected.setblocking(False)
        self.fd = connected.detach()

    def __dealloc__(self):
        if self.fd >= 0:
            close_socket(self.fd)

    def authorize(self, bytes authorization):
        """Every later call carries this header."""
        self.session.authorization = authorization

    cpdef void close(self) noexcept:
        if self.fd >= 0:
            close_socket(self.fd)
        self.fd = -1

    cpdef bint usable(self) except -1:
        """Whether a call may start. The server may have left while nobody was reading."""
        if self.fd >= 0 and monotonic() - self.last_used > IDLE_SECONDS:
            try:
                self.read()
            except CallFailed:
                self.close()
        return self.fd >= 0 and self.session.takes_calls

    cpdef bytes call(self, bytes path, bytes request, double timeout, bint eager=False):
        """Blocks, without the GIL. An exception from a signal's handler ends the wait.

        `eager` says that no other thread is calling, so that this one may poll before it sleeps.
        """
        cdef ClientStream stream = ClientStream.__new__(ClientStream)
        cdef double deadline = monotonic() + timeout
        try:
            self.submit(stream, path, request, timeout)
            while True:
                self.fill()
                if self.session.ended:
                    break
                self.exchange(deadline, eager)
                eager = False
            self.session.ended.clear()
            self.write()  # acknowledgements, if any
        except BaseException:
            self.close()
            raise
        self.last_used = monotonic()
        return stream.message()

    cdef int submit(self, ClientStream stream, bytes path, bytes request, double timeout) except -1:
        append(stream.request, <const char*>request, len(request))
        timeout = min(max(timeout, 0.001), LONGEST_TIMEOUT)
        return self.session.submit(stream, path, <int64_t>ceil(timeout * 1000))

    cdef int fill(self) except -1:
        if self.written == self.outgoing.length:
            self.outgoing.length = self.written = 0
            self.session.output(self.outgoing)

    cdef int exchange(self, double deadline, bint eager) except -1:
        """Sends what it can, waits, and takes what came, giving up the GIL only once."""
        cdef double left = deadline - monotonic()
        cdef pollfd watched = pollfd(self.fd, POLLIN, 0)
        cdef ssize_t received = 0
        cdef bint readable
        if left <= 0:
            raise past_deadline()
        with nogil:
            self.send_some()
            if self.outgoing.length > READ_BYTES or self.written < self.outgoing.length:
                watched.events |= POLLOUT  # there is more to send, or may be
            if not (eager and self.spin(&watched)):
                poll(&watched, 1, <int>ceil(min(left, LONGEST_WAIT) * 1000))
            readable = watched.revents & ~POLLOUT
            if readable:
                received = self.receive_some()
        if readable:
            return self.take(received)
        return PyErr_CheckSignals()

    cdef bint spin(self, pollfd* watched) noexcept nogil:
        """Polls for a moment, since sleeping and being woken take longer than most replies do.

        Where that keeps failing, as with a slow store or one shared core, it is seldom tried.
        """
        cdef double until = monotonic() + SPIN_SECONDS
        if self.misses >= MOST_MISSES and self.misses % RETRY_EVERY:
            self.misses += 1
            return False
        while poll(watched, 1, 0) == 0:
            if monotonic() > until:
                self.misses += 1
                return False
        self.misses = 0
        return True

    cdef bint write(self) except -1:
        """Sends until the socket is full. Gives whether something is left."""
        while True:
            self.fill()
            if self.written == self.outgoing.length:
                return False
            self.send_some()
            if self.written < self.outgoing.length:
                return True

    cdef int read(self) except -1:
        self.last_used = monotonic()
        return self.take(self.receive_some())

    cdef void send_some(self) noexcept nogil:
        cdef size_t unsent = self.outgoing.length - self.written
        cdef ssize_t count = 0
        if unsent:
            count = send(self.fd, self.outgoing.data + self.written, unsent, MSG_NOSIGNAL)
        if count >= 0:
            self.written += count
        elif errno != EAGAIN and errno != EINTR:
            self.written += unsent  # reading says why, after any reply that came before

    cdef ssize_t receive_some(self) noexcept nogil:
        """Gives a count, or the negative of an errno."""
        cdef ssize_t count = recv(self.fd, self.incoming, READ_BYTES, 0)
        return count if count >= 0 else -errno

    cdef int take(self, ssize_t received) except -1:
        if received > 0:
            return self.session.receive(self.incoming, received)
        if received != -EAGAIN and received != -EINTR:
            raise CallFailed(os.strerror(-received) if received else "it closed the connection")


@cython.final
cdef class Pool:
    """Owns the idle links, and lends one to each thread that calls, so none waits for another."""

    cdef object connect
    cdef list idle
    cdef object permits
    cdef int callers
    cdef bint closed

    def __cinit__(self, connect):
        """`connect` takes a timeout, and gives a `Link`."""
        self.connect = connect
        self.idle = []
        self.permits = SimpleQueue()
        for _ in range(MOST_CONNECTIONS):
            self.permits.put(None)

    def call(self, bytes path, bytes request, double timeout, bint wait):
        cdef double started = monotonic()
        cdef Link link = None
        try:
            self.permits.get(True, min(max(timeout, 0), LONGEST_TIMEOUT))
        except Empty:
            raise past_deadline() from None
        self.callers += 1
        try:
            while link is None or not link.usable():
                if not self.idle:
                    link = self.connect(timeout - (monotonic() - started))
                    break
                link = self.idle.pop()
            return link.call(path, request, timeout - (monotonic() - started), self.callers == 1)
        finally:
            self.callers -= 1
            if link is not None and link.fd >= 0 and not self.closed:
                self.idle.append(link)
            self.permits.put(None)

    def close(self):
        """A link that is lent out closes when its call ends."""
        self.closed = True
        while self.idle:
            (<Link>self.idle.pop()).close()


@cython.final
cdef class AwaitedStream(ClientStream):
    """A `PendingReply`, which its caller and its session own. It keeps its outcome for waiters."""

    cdef object loop
    cdef double deadline
    cdef object outcome  # the reply or a `CallFailed`, once there is one
    cdef object waiter

    def __call__(self):
        self.waiter = waiter = self.loop.create_future()
        if self.outcome is not None:
            self.settle(None)
        return waiter

    cdef int settle(self, outcome) except -1:
        """The first outcome stands."""
        if self.outcome is None:
            self.outcome = outcome
        waiter, self.waiter = self.waiter, None
        if waiter is None or waiter.cancelled():
            return 0
        if type(self.outcome) is bytes:
            waiter.set_result(self.outcome)
        else:
            waiter.set_exception(self.outcome)


@cython.final
cdef class Multiplexer:
    """Owns a link, and carries all of one event loop's calls on it.

    The loop owns it, as a reader, until it closes: on a failure, or once it is retired and idle.
    """

    cdef Link link
    cdef object loop
    cdef object timer  # one for all calls, set for the earliest deadline
    cdef double timer_due
    cdef int unflushed  # calls
    cdef bint flush_booked, waiting_to_write
    cdef readonly object closed  # a future

    def __cinit__(self, Link link not None, loop):
        self.link, self.loop = link, loop
        self.timer_due = INFINITY
        self.closed = loop.create_future()
        loop.add_reader(link.fd, self.on_readable)

    def usable(self):
        if self.link.fd >= 0 and monotonic() - self.link.last_used > IDLE_SECONDS:
            self.on_readable()  # the loop may not have run since the server left
        return self.link.fd >= 0 and self.link.session.takes_calls

    def call(self, bytes path, bytes request, double timeout):
        cdef AwaitedStream stream = AwaitedStream.__new__(AwaitedStream)
        cdef bint alone = not self.link.session.open
        stream.loop = self.loop
        stream.deadline = monotonic() + timeout
        self.link.submit(stream, path, request, timeout)
        self.wake_by(stream.deadline)
        self.unflushed += 1
        if alone or self.unflushed >= CALLS_A_WRITE:
            self.flush()
        elif not self.flush_booked:  # the other tasks of this turn share the write
            self.flush_booked = True
            self.loop.call_soon(self.flush)
        return stream

    def retire(self):
        """Takes no more calls, and closes when those in flight have ended."""
        self.link.session.takes_calls = False
        self.flush()

    def on_readable(self):
        if self.link.fd < 0:
            return
        try:
            self.link.read()
        except CallFailed as failure:
            self.close(str(failure))
        self.flush()

    def flush(self):
        cdef bint unsent
        self.flush_booked, self.unflushed = False, 0
        if self.link.fd < 0:
            return
        try:
            unsent = self.link.write()
        except CallFailed as failure:
            self.close(str(failure))
            return
        self.deliver()
        if not self.link.session.takes_calls and not self.awaited():
            self.close("the connection is closed")
        elif unsent != self.waiting_to_write:
            self.waiting_to_write = unsent
            if unsent:
                self.loop.add_writer(self.link.fd, self.flush)
            else:
                self.loop.remove_writer(self.link.fd)

    def check_deadlines(self):
        cdef double now = monotonic(), earliest = INFINITY
        cdef AwaitedStream stream
        self.timer, self.timer_due = None, INFINITY
        self.on_readable()  # a reply that came while the loop was held up is in time
        if self.link.fd < 0:
            return
        for stream in self.link.session.open:
            if stream.deadline > now:
                earliest = min(earliest, stream.deadline)
            else:
                stream.deadline = INFINITY
                stream.settle(past_deadline())
                self.link.session.cancel(stream)
        self.wake_by(earliest)
        self.flush()

    cdef bint awaited(self) except -1:
        for stream in self.link.session.open:
            if (<AwaitedStream>stream).outcome is None:
                return True
        return False

    cdef int wake_by(self, double deadline) except -1:
        if deadline < self.timer_due:
            if self.timer is not None:
                self.timer.cancel()
            self.timer_due = deadline
            self.timer = self.loop.call_later(deadline - monotonic(), self.check_deadlines)

    cdef int deliver(self) except -1:
        cdef AwaitedStream stream
        for stream in self.link.session.ended:
            try:
                stream.settle(stream.message())
            except CallFailed as failure:
                stream.settle(failure)
        self.link.session.ended.clear()

    cdef int close(self, str why) except -1:
        self.deliver()
        for stream in self.link.session.open:
            (<AwaitedStream>stream).settle(CallFailed(why))
        if self.timer is not None:
            self.timer.cancel()
        self.loop.remove_reader(self.link.fd)
        self.loop.remove_writer(self.link.fd)
        self.link.close()
        self.closed.set_result(None)


cdef object past_deadline():
    return CallFailed("the deadline passed", errors.DeadlineExceeded.code)
