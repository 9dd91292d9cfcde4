"""One client's connection: runs its calls as fast as it takes the replies, and no faster."""

cdef enum:
    # A connection's next call waits while it has this much unsent, or in its handlers.
    MAX_UNSENT_BYTES = 8 << 20
    MAX_WORKING_BYTES = 32 << 20
    TURN_NANOSECONDS = 5_000_000  # then other connections go first

DEADLINE_CHECK_SECONDS = 0.25
LINGER_SECONDS = 0.5
NO_ROOM = "the fast lane holds too many unanswered requests; send fewer at once, and retry"


cdef class LaneConnection:
    """Owns its session and timer until `end_session`. Its transport owns it.

    It has the methods of `asyncio.BufferedProtocol`, which a compiled class cannot inherit.
    """

    cdef LaneState state
    cdef object loop
    cdef object transport
    cdef int fd  # the transport's, or -1
    cdef ServerSession session  # None before the connection is made, and once it has ended
    cdef object timer  # for deadlines while the session lasts, then for closing
    cdef size_t working_calls  # cancelled ones too: their work goes on
    cdef size_t working_bytes
    cdef size_t stuck_bytes  # in the transport, while it has paused us
    cdef bint is_unix
    cdef bint paused
    cdef bint turn_scheduled

    def __init__(self, LaneState state not None):
        self.state = state
        self.loop = asyncio.get_running_loop()

    def connection_made(self, transport):
        self.transport = transport
        sock = transport.get_extra_info("socket")
        self.fd = -1 if sock is None else sock.fileno()
        self.is_unix = sock is not None and sock.family == socket.AF_UNIX
        self.session = ServerSession(self.state)
        self.state.connections.add(self)
        if self.state.closing:  # accepted just before the listener closed
            self.abort()
        else:
            self.flush()

    def get_buffer(self, size_hint):
        return self.state.inbox

    def buffer_updated(self, size_t size):
        cdef const uint8_t* data = <uint8_t*>PyByteArray_AS_STRING(self.state.inbox)
        cdef int64_t now = monotonic()
        if self.session is None:
            return
        if not self.session.receive(data, min(size, <size_t>READ_BYTES), now):
            self.abort()
        elif self.turn_scheduled:
            self.flush()
        else:
            self.serve(now)

    def pause_writing(self):
        self.paused = True
        if self.session is not None:
            self.transport.pause_reading()
            self.stuck_bytes = self.transport.get_write_buffer_size()
            self.session.hold(self.stuck_bytes)

    def resume_writing(self):
        self.paused = False
        if self.session is not None:
            self.session.hold(-<Py_ssize_t>self.stuck_bytes)
            self.transport.resume_reading()
            self.schedule_turn()

    def connection_lost(self, error):
        self.end_session()
        self.transport = None
        self.state.connections.discard(self)

    def go_away(self):
        """Closes once the calls that have begun are answered."""
        if self.session is not None:
            self.session.go_away()
            self.flush()

    def abort(self):
        self.end_session()
        if self.transport is not None:
            self.transport.abort()

    def held(self):
        return 0 if self.session is None else self.session.held

    def check_deadlines(self):
        """One timer per connection: per-call timers cost too much, and clients have their own."""
        cdef int64_t now = monotonic()
        cdef Stream call
        self.timer = None
        for call in self.session.calls:
            if call.stage <= Stage.WORKING and now >= call.deadline:
                self.session.fail(call, errors.DeadlineExceeded("the call's deadline passed"))
        self.schedule_turn()

    def take_turn(self):
        self.turn_scheduled = False
        try:
            if self.session is not None:
                self.serve(monotonic())
        except BaseException:
            self.abort()  # as the loop does when `buffer_updated` fails: no client is left waiting
            raise

    cdef int schedule_turn(self) except -1:
        if not self.turn_scheduled:
            self.turn_scheduled = True
            self.loop.call_soon(self.take_turn)

    cdef int serve(self, int64_t now) except -1:
        if self.session.ready:
            self.start_ready_calls(now)
        self.flush()
        if self.session is not None and self.session.ready and self.may_start():
            self.schedule_turn()

    cdef int start_ready_calls(self, int64_t now) except -1:
        cdef int64_t turn_ends = now + TURN_NANOSECONDS
        cdef list ready = self.session.ready
        cdef Py_ssize_t waiting = 0
        cdef Stream call
        if len(ready) > 1 and self.state.prefetch is not None:
            self.state.prefetch([call.message for call in ready if call.message is not None])
        for entry in ready:
            call = <Stream>entry
            if call.stage != Stage.READY:
                continue
            if now < turn_ends and self.may_start():
                self.start(call, now)
                now = monotonic()
            else:
                ready[waiting] = call
                waiting += 1
        del ready[waiting:]

    cdef bint may_start(self) noexcept:
        return (
            not self.paused
            and self.session.replies < MAX_UNSENT_BYTES
            and self.working_calls < MAX_STREAMS
            and self.working_bytes < MAX_WORKING_BYTES
        )

    cdef int start(self, Stream call, int64_t now) except -1:
        cdef bytes request
        try:
            if now >= call.deadline:
                raise errors.DeadlineExceeded("the deadline passed before the call began")
            if self.state.working >= self.state.memory_limit:
                raise ResourceExhausted(NO_ROOM)
            request = call.take_request()
            answer = call.route[1](request)
            if type(answer) is not bytes:
                return self.wait_for(answer, call, CALL_OVERHEAD + len(request))
        except Exception as error:
            return self.session.fail(call, error)
        return self.session.reply(call, <bytes>answer)

    cdef int wait_for(self, future, Stream call, size_t size) except -1:
        future.add_done_callback(partial(self.finish, call, size))
        self.session.advance(call, Stage.WORKING, 0)
        self.working_calls += 1
        self.working_bytes += size
        self.state.working += size

    def finish(self, Stream call, size_t size, future):
        self.working_calls -= 1
        self.working_bytes -= size
        self.state.working -= size
        try:
            # Read even if the client has gone, or asyncio would log its error as never retrieved.
            answer = future.result()
        except asyncio.CancelledError:
            answer = Unavailable("the sidecar is stopping; retry")
        except Exception as error:
            answer = error
        if call.stage == Stage.WORKING and type(answer) is bytes:
            self.session.reply(call, answer)
        elif call.stage == Stage.WORKING:
            self.session.fail(call, answer)
        if self.working_calls or self.turn_scheduled:
            self.schedule_turn()  # so that all of this commit's replies go out in one write
        else:
            self.take_turn()

    cdef int flush(self) except -1:
        cdef Buffer out = self.state.outbox
        while not self.paused:
            if self.transport.is_closing():  # `connection_lost` is on its way
                return self.end_session()
            out.length = 0
            check(self.session.add_frames(out))
            if out.length:
                self.write(out.data, out.length)
            if out.length < WRITE_BYTES:
                break
        if self.session.finished():
            self.hang_up()
        elif self.session.calls and self.timer is None:
            self.timer = self.loop.call_later(DEADLINE_CHECK_SECONDS, self.check_deadlines)
        return self.state.shed_excess()

    cdef int write(self, const char* data, size_t size) except -1:
        """The transport would copy the bytes and send them later, so it gets only the rest."""
        cdef ssize_t sent = 0
        if self.fd >= 0 and not self.transport.get_write_buffer_size():
            sent = max(send(self.fd, data, size, MSG_NOSIGNAL), 0)
        if <size_t>sent < size:
            self.transport.write(data[sent:size])

    cdef int hang_up(self) except -1:
        """Closing while the client still sends would reset the socket, and lose the last reply."""
        self.end_session()
        if self.is_unix:  # there the client can still read what was sent
            self.transport.close()
        elif not self.transport.is_closing():
            self.transport.write_eof()
            self.transport.resume_reading()
            self.timer = self.loop.call_later(LINGER_SECONDS, self.transport.close)

    cdef int end_session(self) except -1:
        if self.timer is not None:
            self.timer.cancel()
            self.timer = None
        if self.session is not None:
            self.session.close()
            self.session = None
