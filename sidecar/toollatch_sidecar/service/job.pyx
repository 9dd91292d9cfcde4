"""One call's requests that wait for the store."""

log = logging.getLogger("toollatch_sidecar.service")


@cython.final
cdef class Job:
    """A future whose callbacks run as it finishes. An asyncio future would cost a loop turn.

    The committer owns it until then, so a call that is cancelled is still committed.
    """

    def __cinit__(self):
        self.callbacks = []

    def add_done_callback(self, callback):
        if self.callbacks is None:
            asyncio.get_running_loop().call_soon(callback, self)
        else:
            self.callbacks.append(callback)

    def result(self):
        if self.error is not None:
            raise as_status(self.error)
        return self.value

    def __await__(self):
        finished = asyncio.get_running_loop().create_future()
        self.add_done_callback(lambda _: finished.cancelled() or finished.set_result(None))
        yield from finished.__await__()
        return self.result()

    cdef int finish(self) except -1:
        try:
            self.value = self.present(self.requests, self.answers)
        except Exception as error:
            self.error = as_status(error)
        callbacks, self.callbacks = self.callbacks, None
        for callback in callbacks:
            try:
                callback(self)
            except Exception:  # the round's other jobs must still finish
                log.exception("a reply could not be sent")
