"""`Store.scan` for an engine that has no store: one pass over memory for each page."""

cimport cython
from libc.stdint cimport int64_t

from toollatch.core.buffer cimport fetch_bytes
from toollatch.core.timeline cimport Timeline
from toollatch.engine.counts cimport CachedCount
from toollatch.engine.directory cimport Resident

import msgspec

from toollatch.errors import InvalidArgument
from toollatch.store.base import Head, Order

cdef object decode_token = msgspec.json.Decoder(tuple[int, str]).decode

cdef enum:
    AHEAD = 16


@cython.final
cdef class Selection:
    """The first few of the subjects that it is offered, in order of (rank, id)."""

    cdef list rows
    cdef Py_ssize_t limit
    cdef bint after, full
    cdef int64_t after_rank, last_rank
    cdef str after_id, last_id

    def __init__(self, scan):
        self.rows, self.limit, self.after = [], scan.limit, bool(scan.token)
        if scan.token:
            try:
                self.after_rank, self.after_id = decode_token(scan.token)
            except (msgspec.DecodeError, OverflowError):
                raise InvalidArgument("the page token is not valid: start with none") from None

    cdef int offer(self, int64_t rank, str id, int64_t time) except -1:
        if self.full and (rank > self.last_rank or rank == self.last_rank and id > self.last_id):
            return 0
        if self.after and rank <= self.after_rank:
            if rank < self.after_rank or id <= self.after_id:
                return 0
        self.rows.append((rank, id, time))
        return self.trim() if len(self.rows) > 2 * self.limit else 0

    cdef int trim(self) except -1:
        self.rows.sort()
        if len(self.rows) > self.limit:
            del self.rows[self.limit:]
            self.last_rank, self.last_id, _ = self.rows[-1]
            self.full = True
        return 0

    cdef tuple page(self):
        self.trim()
        token = msgspec.json.encode(self.rows[-1][:2]).decode() if self.full else ""
        return [Head(id, time) for _, id, time in self.rows], token


cdef tuple scan_conversations(list residents, object scan):
    cdef Selection selection = Selection(scan)
    cdef str toolset = scan.toolset, prefix = scan.prefix
    cdef bint latest = scan.order == Order.LATEST, by_id = scan.order == Order.ID
    cdef Py_ssize_t count = len(residents), step = -1 if latest else 1, i, place
    cdef int64_t time, rank
    cdef Resident resident
    cdef Timeline timeline
    for i in range(count):
        place = count - 1 - i if latest else i  # so that the best tend to come first
        if i + 2 * AHEAD < count:
            fetch_bytes(<void*>residents[place + 2 * AHEAD * step], 128)
            resident = <Resident>residents[place + AHEAD * step]
            fetch_bytes(<void*>resident.timeline, 96)
            fetch_bytes(<void*>resident.id, 64)
        resident = <Resident>residents[place]
        timeline = resident.timeline
        if resident.toolset != toolset or by_id and not resident.id.startswith(prefix):
            continue
        time = timeline.written - timeline.stamp.offset
        rank = 0 if by_id else -time if latest else timeline.open_since()
        if rank or by_id or latest:
            selection.offer(rank, resident.id, time)
    return selection.page()


cdef tuple scan_counts(CountCache counts, object scan):
    cdef Selection selection = Selection(scan)
    cdef str toolset = scan.toolset, prefix = scan.prefix
    cdef CachedCount count
    for count in counts.by_id.values():
        if count.toolset == toolset and count.id.startswith(prefix):
            selection.offer(0, count.id, count.written)
    return selection.page()
