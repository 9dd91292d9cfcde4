"""`Store.scan` for an engine that has no store: a pass over memory, with requests in between."""

cdef object decode_token = msgspec.json.Decoder(tuple[int, str, str]).decode

cdef enum:
    AHEAD = 16
    SLICE = 16_384  # subjects for one hold of the lock: about a millisecond

cdef Py_ssize_t READ_AHEAD = 4096  # subjects that a pass for any page but the first selects
cdef Py_ssize_t MOST_SCANS = 8  # whose later pages are kept
cdef double FRESH_FOR = 5  # seconds


@cython.final
cdef class Selection:
    """The first few of the subjects that it is offered, in order of (rank, id)."""

    cdef dict rows  # by id, since one may be offered twice
    cdef Py_ssize_t limit
    cdef bint after, full
    cdef int64_t after_rank, last_rank
    cdef str after_id, last_id

    def __init__(self, str token, Py_ssize_t limit):
        self.rows, self.limit, self.after = {}, limit, bool(token)
        if token:
            try:
                self.after_rank, self.after_id, _ = decode_token(token)
            except (msgspec.DecodeError, OverflowError):
                raise InvalidArgument("the page token is not valid: start with none") from None

    cdef int offer(self, int64_t rank, str id, int64_t time) except -1:
        if self.full and (rank > self.last_rank or rank == self.last_rank and id > self.last_id):
            return 0
        if self.after and rank <= self.after_rank:
            if rank < self.after_rank or id <= self.after_id:
                return 0
        self.rows[id] = rank, id, time
        if len(self.rows) > 2 * self.limit:
            self.rows = {row[1]: row for row in self.best()}
        return 0

    cdef list best(self):
        cdef list rows = sorted(self.rows.values())
        if len(rows) > self.limit:
            del rows[self.limit:]
            self.last_rank, self.last_id, _ = rows[-1]
            self.full = True
        return rows


cdef tuple scan_memory(Cache cache, dict later, object scan):
    """`later` keeps, by token, what a pass found beyond its page, so most pages need no pass."""
    cdef Selection selection
    rows, more, found_at = later.pop((scan.toolset, scan.token), ((), False, 0))
    if not rows or monotonic() > found_at + FRESH_FOR:
        selection = Selection(scan.token, max(scan.limit, READ_AHEAD if scan.token else 0))
        offer_all(cache, selection, scan)
        rows, more, found_at = selection.best(), selection.full, monotonic()
    page, rest, token = rows[:scan.limit], rows[scan.limit:], ""
    if rest or more:  # the random part keeps one scan from being given another's older rows
        token = msgspec.json.encode((*page[-1][:2], secrets.token_hex(4))).decode()
    if rest:
        later[scan.toolset, token] = rest, more, found_at
        for key in list(later)[:-MOST_SCANS]:
            later.pop(key, None)
    return [ScanHit(id, time) for _, id, time in page], token


cdef int offer_all(Cache cache, Selection selection, object scan) except -1:
    """Starts at the end: a removal moves the last subject down, so none is ever missed."""
    cdef list subjects = cache.everyone.members
    cdef Py_ssize_t start = len(subjects), end
    while start:
        with cache.lock:
            end = min(start, len(subjects))
            start = max(0, end - SLICE)
            offer_slice(subjects, start, end, selection, scan)
        with nogil:
            pass
    return 0


cdef int offer_slice(
    list subjects, Py_ssize_t start, Py_ssize_t end, Selection selection, object scan
) except -1:
    cdef str toolset = scan.toolset, prefix = scan.prefix
    cdef bint latest = scan.order == Order.LATEST, by_id = scan.order == Order.ID
    cdef Py_ssize_t count = end - start, step = -1 if latest else 1, i, place
    cdef int kind = scan.kind
    cdef int64_t time, rank
    cdef Subject subject
    for i in range(count):
        place = end - 1 - i if latest else start + i  # so that the best tend to come first
        if i + 2 * AHEAD < count:
            fetch_bytes(<void*>subjects[place + 2 * AHEAD * step], SUBJECT_BYTES)
            subject = <Subject>subjects[place + AHEAD * step]
            subject.prefetch(0, False)
            fetch_bytes(<void*>subject.id, 64)
        subject = <Subject>subjects[place]
        if subject.kind != kind or subject.toolset != toolset:
            continue
        time = subject.written()
        rank = 0 if by_id else -time if latest else subject.open_since()
        if subject.id.startswith(prefix) if by_id else rank or latest:
            selection.offer(rank, subject.id, time)
    return 0
