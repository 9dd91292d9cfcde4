"""The subjects that are in memory: how much they take, and which are the coldest."""

# A fold is quick to make again and larger than its timeline, so only the busiest keep theirs.
cdef Py_ssize_t MOST_FOLDS = 120_000
cdef Py_ssize_t FEWEST_FOLDS = 1024


@cython.final
cdef class Ring:
    """A set of subjects with second-chance ("clock") replacement: a use costs one store."""

    cdef list members
    cdef int which
    cdef Py_ssize_t hand

    def __init__(self, int which):
        self.members = []
        self.which = which

    cdef int add(self, Subject subject) except -1:
        if not subject.slots[self.which]:
            self.members.append(subject)
            subject.slots[self.which] = len(self.members)
        subject.recent[self.which] = True

    cdef int discard(self, Subject subject) except -1:
        cdef uint32_t slot = subject.slots[self.which]
        cdef Subject last
        if slot:
            last = self.members.pop()
            if last is not subject:
                self.members[slot - 1] = last
                last.slots[self.which] = slot
            subject.slots[self.which] = 0

    cdef Subject next(self):
        self.hand = self.hand + 1 if self.hand + 1 < len(self.members) else 0
        return self.members[self.hand]

    cdef Subject coldest(self):
        cdef Subject subject = self.next()
        while subject.recent[self.which]:
            subject.recent[self.which] = False
            subject = self.next()
        return subject


@cython.final
cdef class Cache:
    """Its `lock` guards it, and all that its subjects hold."""

    cdef readonly StateLock lock
    cdef Directory directory
    cdef Ring everyone, folded
    cdef readonly size_t used, limit  # bytes
    cdef public size_t besides  # the bytes of items, where those are in memory too
    cdef size_t counts  # among its subjects
    cdef public bint reads_values  # the rules of some do, so one request may take long

    def __init__(self, size_t limit):
        self.lock, self.limit = StateLock(), limit
        self.clear()

    def __len__(self):
        """How many conversations it holds."""
        return len(self.everyone.members) - self.counts

    def clear(self):
        self.directory, self.everyone, self.folded = Directory(), Ring(0), Ring(1)
        self.used = self.counts = 0

    def drop_folds(self, str toolset):
        for subject in [one for one in self.folded.members if (<Subject>one).toolset == toolset]:
            self.shrink(subject)

    def evict_conversation(self, str toolset, str id):
        if (subject := self.directory.find(CONVERSATION, toolset, id)) is not None:
            self.evict(subject)

    cdef int check_room(self) except -1:
        """For one more subject, where there is no store to keep the others."""
        if self.used + self.besides >= self.limit:
            raise ResourceExhausted(
                "memory is full, and forgetting a conversation could re-arm its tools: "
                "delete finished ones, set a retention time, or raise the memory limit"
            )

    cdef int note_use(self, Subject subject) except -1:
        """It also takes in a subject that has just been added to the directory."""
        self.counts += subject.kind == COUNT and not subject.slots[0]
        self.everyone.add(subject)
        subject.recent[1] = True
        if subject.touched:
            self.measure(subject)
            while len(self.folded.members) > (
                FEWEST_FOLDS if self.used > self.limit else MOST_FOLDS
            ):
                self.shrink(self.folded.coldest())

    cdef int measure(self, Subject subject) except -1:
        self.used -= subject.size
        subject.size, subject.touched = subject.footprint() + len(subject.id), False
        self.used += subject.size
        return self.folded.add(subject) if subject.is_folded() else self.folded.discard(subject)

    cdef int shrink(self, Subject subject) except -1:
        subject.shrink()
        return self.measure(subject)

    cdef int evict(self, Subject subject) except -1:
        self.counts -= subject.kind == COUNT and subject.slots[0] != 0
        self.used -= subject.size
        self.everyone.discard(subject)
        self.folded.discard(subject)
        return self.directory.remove(subject)

    cdef int evict_coldest(self) except -1:
        """Until the rest fit. A store must have them all."""
        while self.used > self.limit:
            self.evict(self.everyone.coldest())
