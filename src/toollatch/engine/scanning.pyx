"""`Store.scan` for an engine that has no store: a pass over memory, with requests in between."""

cdef Py_ssize_t SLICE = 16_384  # subjects for one hold of the lock: a millisecond or two
cdef Py_ssize_t READ_AHEAD = 4096  # subjects that a pass for any page but the first selects
cdef Py_ssize_t MOST_SCANS = 8  # whose later pages are kept
cdef double FRESH_FOR = 5  # seconds


cdef tuple scan_memory(Cache cache, dict later, object scan):
    """`later` keeps, by token, what a pass found beyond its page, so most pages need no pass."""
    rows, found_at = later.pop((scan.toolset, scan.token), ((), 0))
    if len(rows) <= scan.limit or monotonic() > found_at + FRESH_FOR:
        most = max(scan.limit, READ_AHEAD if scan.token else 0) + 1  # one tells that there are more
        rows, found_at = first_rows(cache, scan, most), monotonic()
    page, rest, token = rows[:scan.limit], rows[scan.limit:], ""
    if rest:  # the random part keeps one scan from being given another's older rows
        token = scan.token_for((*page[-1][:2], os.urandom(4)))
        later[scan.toolset, token] = rest, found_at
        for key in list(later)[:-MOST_SCANS]:
            later.pop(key, None)
    return [ScanHit(id, time) for _, id, time in page], token


cdef list first_rows(Cache cache, object scan, Py_ssize_t most):
    """Starts at the end: a removal moves the last subject down, so none is ever missed."""
    cdef list subjects = cache.everyone.members
    cdef dict best = {}  # by id, since one may be met twice
    cdef tuple after = (INT64_MIN,), last = (INT64_MAX,)  # it takes only the rows between these
    if scan.token:
        rank, id, _ = scan.place(tuple[int, str, bytes], lambda place: abs(place[0]) < INT64_MAX)
        after = rank, id, INT64_MAX
    for end in range(len(subjects), 0, -SLICE):
        with cache.lock:
            rows = rows_of(subjects[max(0, end - SLICE):end], scan)
        for row in rows:
            if after < row < last:
                best[row[1]] = row
            if len(best) > 2 * most:
                kept = sorted(best.values())[:most]
                best, last = {one[1]: one for one in kept}, kept[-1]
        with nogil:
            pass
    return sorted(best.values())[:most]


cdef list rows_of(list subjects, object scan):
    """The (rank, id, time) of each that the scan asks for. The best tend to come first."""
    cdef str toolset = scan.toolset, prefix = scan.prefix
    cdef bint latest = scan.order == Order.LATEST, by_id = scan.order == Order.ID
    cdef int kind = scan.kind
    cdef list rows = []
    cdef Subject subject
    for subject in subjects[::-1] if latest else subjects:
        if subject.kind == kind and subject.toolset == toolset:
            rank = 0 if by_id else -subject.written() if latest else subject.open_since()
            if subject.id.startswith(prefix) if by_id else rank or latest:
                rows.append((rank, subject.id, subject.written()))
    return rows
