"""A conversation's facts. They say what happened, and never depend on the rules' logic."""

cdef struct StoredRun:
    PyObject* tool  # its name, owned
    int64_t start_time
    int64_t time  # when its latest try started, then when that ended
    uint64_t request  # finds it again when its request is retried; 0 for none
    uint64_t tag  # starts its id; it is random, since a restore gives its number out again
    uint32_t started  # the place of that fact in the timeline: times can tie, places cannot
    uint32_t ended
    uint32_t first_argument
    uint16_t argument_count
    uint8_t state
    uint8_t flags

cdef struct Stamp:  # what facts were written under
    uint64_t revision  # of the rules; 0 in format 1
    int64_t offset  # of the timeline's time from the writer's clock

cdef struct ReplayedFact:
    int kind
    uint32_t run
    bint late
    bint rewrites  # it changes what earlier facts add up to, so they must be folded again

cdef object GroupOutcome = notes.GroupOutcome

cdef enum:
    TAG_DIGITS = 16

cdef const char* HEX = b"0123456789abcdef"
cdef object LATER_TRY = re.compile(r"([^.]+)\.([2-9]|[1-9][0-9]+)")
cdef uint64_t tags_made


def shuffle_tags():
    global tags_made
    tags_made = int.from_bytes(os.urandom(8))


shuffle_tags()
os.register_at_fork(after_in_child=shuffle_tags)


cdef uint64_t new_tag() noexcept:
    """As good as random, without a system call for each run."""
    global tags_made
    tags_made += 1
    return nonzero(scramble(tags_made))


@cython.final
@cython.no_gc
cdef class Timeline:
    """Owns its arrays, and each run's name. A pointer to a run lasts until the next `start`."""

    cdef uint64_t epoch  # seeds its fingerprints, unless it is a copy
    cdef int64_t now  # microseconds since 1970; never goes backwards
    cdef int64_t written  # the time of the last fact
    cdef Stamp stamp, next_stamp  # of the last fact, and of the next
    cdef uint32_t fact_count
    cdef uint32_t run_count, run_capacity
    cdef uint32_t argument_count, argument_capacity
    cdef uint32_t first_open  # no run before this one is open
    cdef uint32_t left_out  # in a copy: the number of a run that is set aside, plus one
    cdef StoredRun* runs
    cdef Argument* arguments
    cdef Notebook notebook  # `NO_NOTES` while it would be empty
    cdef Buffer unsaved  # where new facts are encoded for a store; None if they need not be

    def __cinit__(self):
        self.notebook = NO_NOTES

    def __dealloc__(self):
        cdef uint32_t number
        for number in range(self.run_count):
            Py_XDECREF(self.runs[number].tool)
        PyMem_RawFree(self.runs)
        PyMem_RawFree(self.arguments)

    cdef int start(
        self, str tool, ArgumentList arguments, uint64_t request, int flags, uint64_t tag
    ) except -1:
        """Adds a pending run, and gives its number. A run of format 1 or 2 has the tag 0."""
        cdef size_t size = arguments.count * sizeof(Argument)
        flags |= flags_of(arguments)
        if tag:
            flags |= TAGGED
        make_room(<void**>&self.runs, &self.run_capacity, self.run_count + 1, sizeof(StoredRun))
        make_room(
            <void**>&self.arguments,
            &self.argument_capacity,
            <size_t>self.argument_count + arguments.count,
            sizeof(Argument),
        )
        self.add_fact(STARTED, flags, arguments.count, tool)
        if self.unsaved is not None:
            append(self.unsaved, &request, sizeof(request))
            append(self.unsaved, &tag, sizeof(tag) if tag else 0)
            append(self.unsaved, arguments.items, size)

        Py_INCREF(tool)
        self.runs[self.run_count] = StoredRun(
            tool=<PyObject*>tool,
            start_time=self.now,
            time=self.now,
            request=request,
            tag=tag or self.epoch,
            started=self.fact_count,
            ended=0,
            first_argument=self.argument_count,
            argument_count=arguments.count,
            state=PENDING,
            flags=flags,
        )
        if size:
            memcpy(self.arguments + self.argument_count, <const void*>arguments.items, size)
        self.argument_count += arguments.count
        self.run_count += 1
        return self.run_count - 1

    cdef bint end(self, uint32_t number, int state) except -1:
        """True if the outcome is late: the run then keeps the moment when it became unknown."""
        cdef StoredRun* run = run_at(self, number)
        cdef bint late = run.state != PENDING
        self.add_fact(ENDED, state, number, "")
        if not late:
            run.ended = self.fact_count
            run.time = self.now
        run.state = state
        if number <= self.first_open:
            self.first_open = number
            self.open_since()  # moves on while these runs are in the processor's cache
        return late

    cdef int reset(self, str tool) except -1:
        """Clears the ended runs of that tool, or for "" of every tool."""
        self.add_fact(RESET, 0, 0, tool)
        self.open_notebook().open_indexes().resets[tool] = self.fact_count
        self.notebook.distrust(tool)

    cdef int note(self, object note) except -1:
        return self.add_note(note, encode_json(note))

    cdef int add_note(self, object note, bytes encoded) except -1:
        self.add_fact(NOTE, 0, len(encoded), "")
        if self.unsaved is not None:
            append(self.unsaved, <const char*>encoded, len(encoded))
        self.open_notebook().add(note, encoded, self.fact_count, self.now, self.run_count)
        if type(note) is GroupOutcome:
            run_at(self, note.run).flags &= ~GROUP_UNKNOWN
            if self.unknown_groups(note.run):
                run_at(self, note.run).flags |= GROUP_UNKNOWN
        elif type(note) is Retried:
            run = run_at(self, note.run)
            ended = run.ended or self.fact_count  # a fork has only the last end
            earlier = note, ended, self.fact_count, run.request
            self.notebook.tries[note.run] = *self.earlier_tries(note.run), earlier
            run.state, run.time, run.ended, run.request = PENDING, self.now, 0, note.request

    cdef int add_unrecorded_refusal(self) except -1:
        self.add_fact(REFUSED, 0, 0, "")
        notebook = self.open_notebook().open_indexes()
        last = notebook.last_refusal
        notebook.unrecorded[last] = notebook.unrecorded.get(last, 0) + 1

    cdef int add_fact(self, int kind, int detail, uint32_t number, str tool) except -1:
        if self.unsaved is not None and self.fact_count == 0:
            self.seed()
            write_header(self.unsaved, FactHeader(CREATED, 0, 0, 0, <int64_t>self.epoch), "")
        self.restamp()
        if self.unsaved is not None:
            write_header(self.unsaved, FactHeader(kind, detail, 0, number, self.now), tool)
        self.fact_count += 1
        self.written = self.now

    cdef int restamp(self) except -1:
        cdef Stamp stamp = self.next_stamp
        if stamp.revision != self.stamp.revision:
            if self.run_count:
                notebook = self.open_notebook().open_indexes()
                notebook.revisions.append((self.run_count, self.stamp.revision))
            if self.unsaved is not None:
                write_header(self.unsaved, FactHeader(REVISION, 0, 0, 0, stamp.revision), "")
        if stamp.offset != self.stamp.offset and self.unsaved is not None:
            write_header(self.unsaved, FactHeader(OFFSET, 0, 0, 0, stamp.offset), "")
        self.stamp = stamp

    cdef Notebook open_notebook(self):
        if self.notebook is NO_NOTES:
            self.notebook = Notebook.__new__(Notebook)
        return self.notebook

    cdef ReplayedFact replay(self, Reader* facts) except *:
        """Adds the next stored fact, as it was added when it happened."""
        cdef FactHeader header
        cdef uint64_t request, tag = 0
        memcpy(&header, take(facts, sizeof(header)), sizeof(header))
        check_sound(CREATED <= header.kind <= REFUSED)
        tool = take(facts, header.name_length)[:header.name_length].decode("utf-8", "replace")
        cdef ReplayedFact replayed = ReplayedFact(header.kind, header.number, False, False)
        if header.kind == CREATED:
            check_sound(self.fact_count == 0)
            self.epoch = <uint64_t>header.time
            return replayed

        check_sound(self.epoch != 0)
        self.next_stamp = self.stamp
        if header.kind == REVISION:
            self.next_stamp.revision = header.time
        elif header.kind == OFFSET:
            self.next_stamp.offset = header.time
        else:
            self.now = header.time
        self.restamp()

        if header.kind == STARTED:
            count, flags = header.number, header.detail
            check_sound(count == 1 if flags & BAD_ARGUMENTS else count <= UINT16_MAX)
            check_sound(not flags & GROUP_UNKNOWN)
            memcpy(&request, take(facts, sizeof(request)), sizeof(request))
            if flags & TAGGED:
                memcpy(&tag, take(facts, sizeof(tag)), sizeof(tag))
            arguments = argument_list(take(facts, count * sizeof(Argument)), count, flags)
            replayed.run = self.start(intern(tool), arguments, request, flags, tag)
        elif header.kind == ENDED:
            check_sound(header.number < self.run_count and SUCCEEDED <= header.detail <= UNKNOWN)
            state = run_at(self, header.number).state
            check_sound(state != SUCCEEDED and (state != FAILED or self.in_conflict(header.number)))
            replayed.late = self.end(header.number, header.detail)
        elif header.kind == RESET:
            self.reset(tool)
        elif header.kind == REFUSED:
            self.add_unrecorded_refusal()
        elif header.kind == NOTE:
            encoded = take(facts, header.number)[:header.number]
            try:
                note = notes.decode(encoded)
            except (DecodeError, UnicodeError):
                check_sound(False)
            if hasattr(note, "run"):
                check_sound(0 <= note.run < self.run_count + (type(note) is Captured))
            self.add_note(note, encoded)
            replayed.rewrites = type(note) in (notes.Conflict, notes.Freed, Retried)
            if type(note) in (GroupOutcome, Captured) and note.run < self.run_count:
                replayed.rewrites = run_at(self, note.run).state != PENDING
        return replayed

    cdef Timeline copy(self):
        """One that is never stored, in which runs can start and leases can end."""
        cdef Timeline copy = Timeline.__new__(Timeline)
        cdef uint32_t number
        self.seed()
        copy.epoch, copy.now, copy.written = self.epoch, self.now, self.written
        copy.stamp, copy.next_stamp, copy.fact_count = self.stamp, self.next_stamp, self.fact_count
        copy.arguments = <Argument*>duplicate(self.arguments, self.argument_count, sizeof(Argument))
        copy.argument_count = copy.argument_capacity = self.argument_count
        copy.runs = <StoredRun*>duplicate(self.runs, self.run_count, sizeof(StoredRun))
        copy.run_count = copy.run_capacity = self.run_count
        for number in range(self.run_count):
            Py_INCREF(<object>self.runs[number].tool)
        copy.notebook = self.notebook.copy()
        return copy

    cdef uint64_t seed(self) except? 0:
        while self.epoch == 0:
            self.epoch = int.from_bytes(os.urandom(8))
        return self.notebook.seed or self.epoch

    cdef int64_t open_since(self) noexcept:
        """When its oldest open run started; 0 if it has none. Copies do not count."""
        cdef const StoredRun* run
        while self.first_open < self.run_count:
            run = &self.runs[self.first_open]
            if is_open(run) and not run.flags & COPIED:
                return max(1, run.start_time)
            self.first_open += 1
        return 0

    cdef uint64_t revision_of(self, uint32_t number) except? 0:
        cdef list replaced = self.notebook.revisions
        place = bisect_right(replaced, number, key=itemgetter(0))
        return replaced[place][1] if place < len(replaced) else self.stamp.revision

    cdef object captured(self, uint32_t number):
        """The run's `Captured` note, or None."""
        cdef uint32_t place = place_in(self.notebook.recaptured, number)
        note = self.notebook.captured_at(place or run_at(self, number).started - 1)
        return note if note is None or note.run == number else None  # an earlier run's may be there

    cdef inline tuple earlier_tries(self, uint32_t number):
        return self.notebook.tries.get(number, ()) if self.notebook.tries else ()

    cdef uint32_t try_started(self, const StoredRun* run) noexcept:
        """The place at which its latest try did."""
        earlier = self.earlier_tries(run - self.runs)
        return earlier[-1][2] if earlier else run.started

    cdef bint was_ever_unknown(self, uint32_t number) except -1:
        return run_at(self, number).state == UNKNOWN or number in self.notebook.doubted

    cdef int outcome(self, uint32_t number, str tool) except -1:
        """Its state as a run of that tool or group."""
        cdef int state = run_at(self, number).state
        if state != SUCCEEDED or not self.notebook.group_outcomes:
            return state
        outcomes = self.notebook.group_outcomes.get(number)
        return state if outcomes is None else outcomes.get(tool, state)

    cdef tuple unknown_groups(self, uint32_t number):
        """The groups whose run is unknown even if the call succeeds."""
        outcomes = self.notebook.group_outcomes.get(number)
        return tuple([group for group in outcomes or () if outcomes[group] == UNKNOWN])

    cdef uint32_t unknown_since(self, uint32_t number) except 0:
        """The place at which an unknown run last became so."""
        return place_in(self.notebook.conflicts, number) or run_at(self, number).ended

    cdef object settlement(self, uint32_t number):
        """Its last `Revised` note, if that is an operator's; otherwise None."""
        cdef StoredNote revised = self.notebook.revised.get(number)
        return note if revised is not None and (note := revised.read()).settled else None

    cdef bint in_conflict(self, uint32_t number) except -1:
        """Whether an agent has contradicted its settlement, and nobody has settled it since."""
        return place_in(self.notebook.conflicts, number) > place_in(self.notebook.revised, number)

    cdef uint32_t last_reset(self, str tool) except? 0:
        """The place of the last Reset that cleared that tool, or group; 0 if there is none."""
        if not self.notebook.resets:
            return 0
        cdef uint32_t own = self.notebook.resets.get(tool, 0)
        cdef uint32_t everyone = self.notebook.resets.get("", 0)
        return max(own, everyone)

    cdef bint was_reset(self, const StoredRun* run, str tool) except -1:
        """Whether it is cleared as a run of that tool, or group."""
        return run.state != PENDING and run.ended < self.last_reset(tool)

    cdef str run_id(self, uint32_t number):
        cdef char[32] text
        cdef char* end = text + sizeof(text)
        cdef char* first = write_run_id(end, run_at(self, number).tag, number)
        return PyUnicode_DecodeASCII(first, end - first, NULL)

    cdef str try_id(self, uint32_t number):
        """The id of the run's latest try. The first has the run's own."""
        earlier = self.earlier_tries(number)
        return f"{self.run_id(number)}.{len(earlier) + 1}" if earlier else self.run_id(number)

    cdef str run_key(self, uint32_t number):
        """A version 4 UUID. Empty for a fork's copy, and for a run of format 1 or 2."""
        cdef const StoredRun* run = run_at(self, number)
        if run.flags & (TAGGED | COPIED) != TAGGED:
            return ""
        cdef uint64_t first = scramble(run.tag), second = scramble(self.epoch + number)
        cdef char[36] text
        memset(text, c"-", sizeof(text))
        write_hex(text + 8, first >> 32, 8)
        write_hex(text + 13, first >> 16 & 0xFFFF, 4)
        write_hex(text + 18, first & 0x0FFF | 0x4000, 4)
        write_hex(text + 23, second >> 50 | 0x8000, 4)
        write_hex(text + 36, second << 16 >> 16, 12)
        return PyUnicode_DecodeASCII(text, sizeof(text), NULL)

    cdef int64_t find_run(self, str run_id) except -2:
        """The number of the run that has a try with that id, or -1."""
        cdef Py_ssize_t length
        if self.notebook.tries and (later := LATER_TRY.fullmatch(run_id)):
            found = self.find_run(later[1])
            begun = found >= 0 and int(later[2]) <= len(self.earlier_tries(found)) + 1
            return found if begun else -1
        cdef const char* text = PyUnicode_AsUTF8AndSize(run_id, &length)
        if length <= TAG_DIGITS + 1:
            return -1
        cdef uint64_t number = strtoull(text + TAG_DIGITS + 1, NULL, 16)
        if number >= self.run_count:
            return -1
        cdef char[32] own
        cdef char* end = own + sizeof(own)
        cdef char* first = write_run_id(end, run_at(self, number).tag, number)
        return <int64_t>number if end - first == length and not memcmp(first, text, length) else -1

    cdef size_t footprint(self) noexcept:
        cdef size_t size = 0 if self.notebook is NO_NOTES else self.notebook.size
        size += self.run_capacity * sizeof(StoredRun)
        return size + self.argument_capacity * sizeof(Argument)

    cdef void shrink(self) noexcept:
        fit(<void**>&self.runs, &self.run_capacity, self.run_count, sizeof(StoredRun))
        fit(<void**>&self.arguments, &self.argument_capacity, self.argument_count, sizeof(Argument))


cdef char* write_run_id(char* end, uint64_t tag, uint32_t number) noexcept:
    """The tag, a hyphen and the number, in hexadecimal before `end`. Gives where it starts."""
    cdef char* hyphen = write_hex(end, number, 1) - 1
    hyphen[0] = c"-"
    return write_hex(hyphen, tag, TAG_DIGITS)


cdef char* write_hex(char* end, uint64_t number, int digits) noexcept:
    """Writes at least that many digits before `end`, and gives the first."""
    while number or digits > 0:
        end -= 1
        end[0] = HEX[number & 15]
        number >>= 4
        digits -= 1
    return end


cdef inline bint is_open(const StoredRun* run) noexcept:
    """Whether its outcome, or that of one of its groups, has yet to be known."""
    if run.state == SUCCEEDED:
        return run.flags & GROUP_UNKNOWN
    return run.state == PENDING or run.state == UNKNOWN


cdef inline StoredRun* run_at(Timeline timeline, uint32_t number) noexcept:
    check_index(number < timeline.run_count)
    return &timeline.runs[number]


cdef inline ArgumentList arguments_of(Timeline timeline, const StoredRun* run) noexcept:
    check_index(run.first_argument + run.argument_count <= timeline.argument_count)
    return argument_list(timeline.arguments + run.first_argument, run.argument_count, run.flags)


cdef inline ArgumentList arguments_under(
    Timeline timeline, str derivation, const StoredRun* run, const Argument* unknown
) noexcept:
    """As a group with that `argumentsFrom` sees them. For None, the run's own."""
    if derivation is None:
        return arguments_of(timeline, run)
    stored = derived_of(timeline, derivation, run - timeline.runs)
    if stored is None:
        return argument_list(unknown, 1, BAD_ARGUMENTS)
    return unpacked(stored[0], stored[1])


cdef tuple derived_of(Timeline timeline, str derivation, uint32_t number):
    return timeline.notebook.derived.get(number, NO_ENTRIES).get(derivation)
