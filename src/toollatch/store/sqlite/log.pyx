"""Every change, in arrival order, and many to a row, since SQLite's cost is by the row.

Each change takes the next number, and points to its subject's entry before. A row fills one page,
and the last one is rewritten as it grows.
"""

cdef size_t ROW_BYTES = layout.capacity(1)
cdef size_t BYTES_A_NUMBER = 256  # a long entry takes more numbers, so that they bound bytes too
cdef Py_ssize_t ROW_COST = 256  # what reading a row costs, as so many bytes of facts

cdef object seal = layout.seal
cdef object unseal = layout.unseal
cdef object LOG = Table.log
cdef str ROW_WITH = "SELECT data FROM log WHERE id <= ? ORDER BY id DESC LIMIT 1"
cdef tuple SAVE = tuple([f"REPLACE INTO log VALUES {','.join(['(?,?)'] * n)}" for n in range(17)])


@cython.final
cdef class Log:
    """Owns the last row. It changes before a commit ends, so after a failed one it is made afresh.
    """

    cdef object database
    cdef Index index
    cdef Buffer last  # the body of the last row
    cdef list unsaved  # the id and value of each row that was filled since `save`
    cdef Buffer hashes  # of the key that took each of the latest numbers, until the mark has them

    def __init__(self, database, Index index):
        self.database = database
        self.index = index
        self.last = Buffer.__new__(Buffer)
        self.hashes = Buffer.__new__(Buffer)
        self.unsaved = []
        (<Row*>extend(self.last, sizeof(Row)))[0] = Row(1, 1, 0)

    @property
    def end(self):
        """The next number."""
        return self.row().end

    @property
    def time(self):
        return self.row().time

    def replay(self, int64_t start):
        """Reads to the end of the log, and gives the index the entries from this number on."""
        cdef bytes body = None
        cdef const Entry* entry = NULL
        for body in bodies(self.database, start):
            while entry := entry_after(body, entry):
                if entry.head.number >= start:
                    self.index.put(key_in(&entry.head), &entry.head)
        if body is None or row_of(body).end < start:
            raise Damaged("the end of its log is missing")
        self.last.clear()
        append(self.last, <const char*>body, len(body))

    def append(self, changes):
        """Adds an entry for each change that has facts. Gives each one's new position."""
        cdef list positions = []
        kind = toolset = prefix = None
        for change in changes:
            position = None if change.erase else change.position
            if facts := change.facts:
                if change.kind is not kind or change.toolset is not toolset:
                    kind, toolset = change.kind, change.toolset
                    prefix = layout.key_prefix(kind, toolset)
                key = prefix + (<str>change.id).encode()
                position = self.add(key, position or 0, facts, change.time, change.open_since)
                self.row().time = change.time  # even if a clock that was ahead wrote a later one
            positions.append(position)
        return positions

    cpdef add(self, bytes key, int64_t previous, bytes facts, int64_t time, int64_t open_since):
        """Adds one entry, and gives its number."""
        cdef Entry* entry = self.reserve(sizeof(Entry) + len(key) + len(facts))
        entry[0] = Entry(previous, len(facts), Head(self.row().end, time, open_since, len(key)))
        memcpy(<char*>key_of(&entry.head), <const char*>key, len(key))
        memcpy(<char*>key_of(&entry.head) + len(key), <const char*>facts, len(facts))
        self.row().time = max(self.row().time, time)
        self.take_numbers(key, 1 + len(facts) // BYTES_A_NUMBER)
        self.index.put(key, &entry.head)
        return entry.head.number

    def note(self, bytes key):
        """Takes a number for a write that has no entry, so that its loss would show too."""
        self.reserve(0)
        self.take_numbers(key, 1)

    @property
    def in_one_statement(self):
        """Whether `save` needs no transaction around it."""
        return len(self.unsaved) // 2 + 1 < len(SAVE)

    def save(self):
        """Writes the rows that have changed."""
        cdef list values = self.unsaved + self.sealed()
        cdef Py_ssize_t start, most = 2 * (len(SAVE) - 1)
        self.unsaved = []
        for start in range(0, len(values), most):
            some = values[start:start + most]
            self.database.execute(SAVE[len(some) // 2], some)

    def read(self, bytes key, int64_t number, list parts, Py_ssize_t budget):
        """Adds about so many bytes of a subject's facts to the list, from this entry backwards.

        Gives the next entry to read: 0 at the end, or `UNVOUCHED`.
        """
        cdef bytes body = None
        cdef const Entry* entry
        while number > 0 and budget > 0:
            if body is None or number < row_of(body).first:
                body = self.row_with(number)
                budget -= ROW_COST
            entry = find_entry(body, number, key)
            if entry == NULL:
                raise Damaged(f"entry {number} of its log is missing")
            parts.append(facts_of(entry))
            number = entry.previous
            budget -= entry.facts_length
        return number

    def erase(self, bytes key, int64_t number):
        """Removes the chain that ends at this number, as far as it can be read."""
        cdef bytes body
        cdef const Entry* entry
        cdef Py_ssize_t at
        while number > 0:
            body = self.sound_row_with(number)
            if body is None:
                return
            while number >= row_of(body).first:
                entry = find_entry(body, number, key)
                if entry == NULL:
                    number = 0
                else:
                    number, at = entry.previous, <const char*>entry - <const char*>body
                    body = body[:at] + body[at + entry_size(entry):]
            self.shrink(body)

    cdef Row* row(self) noexcept:
        return <Row*>self.last.data

    cdef list sealed(self):
        return [self.row().first, seal(LOG, self.last.data[:self.last.length])]

    cdef Entry* reserve(self, size_t size) except NULL:
        if self.last.length + size > ROW_BYTES and self.row().end > self.row().first:
            self.unsaved += self.sealed()
            self.row().first = self.row().end
            self.last.length = sizeof(Row)
        return <Entry*>extend(self.last, size)

    cdef int take_numbers(self, bytes key, size_t count) except -1:
        cdef uint64_t hashed = hash_bytes(key, len(key))
        self.row().end += count
        for _ in range(count):
            append(self.hashes, &hashed, sizeof(hashed))

    cdef bytes row_with(self, int64_t number):
        if number >= self.row().first:
            return self.last.data[:self.last.length]
        cdef list found = self.database.execute(ROW_WITH, (number,)).fetchall()
        cdef bytes body = unseal(LOG, found[0][0]) if found else None
        if body is None or not row_of(body).first <= number < row_of(body).end:
            raise Damaged(f"the row of its log that holds entry {number} is missing")
        return body

    cdef int shrink(self, bytes body) except -1:
        """Stores a row that has lost entries. One that has become small joins a neighbour."""
        cdef bytes other
        if row_of(body).first == self.row().first:
            self.last.clear()
            return append(self.last, <const char*>body, len(body))
        if <size_t>len(body) < ROW_BYTES // 2:
            for number in (row_of(body).first - 1, row_of(body).end):
                other = self.sound_row_with(number) if 0 < number < self.row().first else None
                if other is not None and len(other) + len(body) - sizeof(Row) <= ROW_BYTES:
                    earlier, later = (other, body) if number < row_of(body).end else (body, other)
                    self.database.execute("DELETE FROM log WHERE id = ?", (row_of(later).first,))
                    body = joined(earlier, later)
        self.database.execute(SAVE[1], (row_of(body).first, seal(LOG, body)))

    cdef bytes sound_row_with(self, int64_t number):
        with layout.passing_over_damage():
            return self.row_with(number)
        return None


def bodies(database, int64_t start):
    """The rows from the one that holds this number, checked, and with none missing between."""
    cdef bytes body
    cdef int64_t reached = 0
    for id, value in database.execute(
        "SELECT * FROM log WHERE id >= (SELECT max(id) FROM log WHERE id <= ?)", (start,)
    ):
        body = unseal(LOG, value)
        if id != row_of(body).first or (id != reached if reached else id > start):
            raise Damaged(f"its log has a gap at entry {reached or start}")
        reached = row_of(body).end
        yield body


def unpack_entries(bytes body):
    """Of each: key, number, previous, facts, time and `open_since`."""
    cdef const Entry* entry = NULL
    cdef list found = []
    while entry := entry_after(body, entry):
        head, previous, facts = &entry.head, entry.previous, facts_of(entry)
        found.append((key_in(head), head.number, previous, facts, head.time, head.open_since))
    return found


cdef inline const Row* row_of(bytes body) noexcept:
    return <const Row*><const char*>body


cdef inline bytes facts_of(const Entry* entry):
    return (key_of(&entry.head) + entry.head.key_length)[:entry.facts_length]


cdef const Entry* find_entry(bytes body, int64_t number, bytes key):
    cdef const Entry* entry = NULL
    while entry := entry_after(body, entry):
        if entry.head.number == number and has_key(&entry.head, key, len(key)):
            return entry
    return NULL


cdef bytes joined(bytes earlier, bytes later):
    cdef Row row = Row(row_of(earlier).first, row_of(later).end, row_of(later).time)
    return (<char*>&row)[:sizeof(Row)] + earlier[sizeof(Row):] + later[sizeof(Row):]
