"""`Store.scan` for an engine that has no store: a pass over memory, with requests in between."""

cdef enum:
    SLICE = 16_384  # subjects for one hold of the lock: about a millisecond

cdef Py_ssize_t READ_AHEAD = 4096  # subjects that a pass for any page but the first selects
cdef Py_ssize_t MOST_SCANS = 8  # whose later pages are kept
cdef double FRESH_FOR = 5  # seconds


cdef tuple scan_memory(Cache cache, dict later, object scan):
    """`later` keeps, by token, what a pass found beyond its page, so most pages need no pass."""
    rows, found_at = later.pop((scan.toolset, scan.token), ((), 0))
    if len(rows) <= scan.limit or monotonic() > found_at + FRESH_FOR:
        most = max(scan.limit, READ_AHEAD if scan.token else 0) + 1  # one tells that there are more
        rows, found_at = Selection(scan, most).select_from(cache), monotonic()
    page, rest, token = rows[:scan.limit], rows[scan.limit:], ""
    if rest:  # the random part keeps one scan from being given another's older rows
        token = scan.token_for((*page[-1][:2], os.urandom(4)))
        later[scan.toolset, token] = rest, found_at
        for key in list(later)[:-MOST_SCANS]:
            later.pop(key, None)
    return [ScanHit(id, time) for _, id, time in page], token


@cython.final
cdef class Selection:
    """The first few subjects that a scan asks for, in order of (rank, id)."""

    cdef object scan
    cdef dict rows  # by id, since one may be met twice
    cdef Py_ssize_t most
    cdef int64_t after_rank, last_rank  # it takes only what lies between these two places
    cdef str after_id, last_id

    def __init__(self, scan, Py_ssize_t most):
        self.scan, self.rows, self.most = scan, {}, most
        self.after_rank, self.last_rank = INT64_MIN, INT64_MAX
        if scan.token:
            place = scan.place(tuple[int, str, bytes], lambda place: abs(place[0]) < INT64_MAX)
            self.after_rank, self.after_id, _ = place

    cdef list select_from(self, Cache cache):
        """Starts at the end: a removal moves the last subject down, so none is ever missed."""
        cdef list subjects = cache.everyone.members
        for end in range(len(subjects), 0, -SLICE):
            with cache.lock:
                self.take_slice(subjects, max(0, end - SLICE), min(end, len(subjects)))
            with nogil:
                pass
        return sorted(self.rows.values())[:self.most]

    cdef int take_slice(self, list subjects, Py_ssize_t start, Py_ssize_t end) except -1:
        cdef str toolset = self.scan.toolset, prefix = self.scan.prefix
        cdef bint latest = self.scan.order == Order.LATEST, by_id = self.scan.order == Order.ID
        cdef Py_ssize_t i, place
        cdef int kind = self.scan.kind
        cdef int64_t rank
        cdef Subject subject
        for i in range(end - start):
            place = end - 1 - i if latest else start + i  # so that the best tend to come first
            subject = <Subject>subjects[place]
            if subject.kind == kind and subject.toolset == toolset:
                rank = 0 if by_id else -subject.written() if latest else subject.open_since()
                if subject.id.startswith(prefix) if by_id else rank or latest:
                    self.take(rank, subject.id, subject)

    cdef int take(self, int64_t rank, str id, Subject subject) except -1:
        if rank > self.last_rank or rank == self.last_rank and id > self.last_id:
            return 0
        if rank > self.after_rank or rank == self.after_rank and id > self.after_id:
            self.rows[id] = rank, id, subject.written()
        if len(self.rows) > 2 * self.most:
            best = sorted(self.rows.values())[:self.most]
            self.rows = {row[1]: row for row in best}
            self.last_rank, self.last_id, _ = best[-1]
