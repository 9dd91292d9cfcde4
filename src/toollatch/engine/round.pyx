"""One round: read what the requests need, decide them all, commit, and only then answer.

A subject that a round holds answers nothing outside it, so no answer rests on a fact that is not
stored. Toolset counts and items, and the conversations that used or left them, are committed
together or not at all. What fails to commit is rolled back, or dropped from the cache.
"""

cdef tuple STORED_KINDS = tuple(Kind)
cdef Py_ssize_t LONG_HISTORY_BYTES = 32 << 10


@cython.final
cdef class Round:
    """It runs while its engine's storage is entered, and takes the cache's lock as it goes."""

    cdef Decider decider
    cdef Cache cache
    cdef Storage storage
    cdef CountSource counts
    cdef object toolsets  # the engine's, which follow the store
    cdef int64_t started  # when the engine did; 0 if it uses a store's clock, or a given one

    cdef list requests, answers
    cdef list conversations  # each request's
    cdef list held  # the same, each once
    cdef dict names  # of the toolsets whose rules in force it uses
    cdef set counting  # the conversations whose answers rest on toolset counts
    cdef dict errors  # subject -> why it could not be read or stored; `counts` shares it
    cdef set stale  # the subjects that lost a race, or are only partly read
    cdef dict items  # conversation -> those that its requests left
    cdef list deleted

    def __cinit__(self, Decider decider, toolsets, int64_t started, list requests):
        self.decider, self.cache, self.storage = decider, decider.cache, decider.storage
        self.counts, self.errors = decider.counts, decider.counts.errors
        self.toolsets, self.started, self.requests = toolsets, started, requests
        self.answers, self.conversations, self.held, self.deleted = [], [], [], []
        self.names, self.items, self.counting, self.stale = {}, {}, set(), set()

    cdef list run(self):
        try:
            self.hold_conversations()
            self.load_conversations()
            if not self.decide():
                self.ask_for_later_counts()
                self.load_counts()
                while not self.decide():
                    self.load_counts()
            self.commit()
            return self.final_answers()
        except BaseException as error:
            self.fail(self.held + self.counts.held, error)
            raise
        finally:
            self.release()

    cdef int hold_conversations(self) except -1:
        cdef Request request
        cdef Subject conversation
        with self.cache.lock:
            for request in self.requests:
                toolset, id = request.toolset, request.conversation
                if request.policy is None:
                    self.names[toolset] = None
                if (conversation := self.cache.directory.find(CONVERSATION, toolset, id)) is None:
                    conversation = self.cache.directory.add(CONVERSATION, toolset, id)
                    conversation.transient, conversation.loaded = True, not id
                conversation.transient &= request.transient
                if not conversation.held:
                    conversation.held = True
                    self.held.append(conversation)
                self.conversations.append(conversation)

    # Reading.

    cdef int load_conversations(self) except -1:
        cdef bint all_behind = self.storage.may_be_behind()
        cdef Subject one
        cdef list behind = [one for one in self.held if one.id and (all_behind or not one.loaded)]
        cdef list long = self.load(behind, True)
        if long and self.storage.shared:
            # Folding a long history takes long enough to lose a race in, so it is done between
            # two reads rather than between a read and a commit.
            with self.cache.lock:
                self.counts.reading = self.decider.time.now()
                for one in long:
                    if (policy := self.policy_of(one)) is not None:
                        prepare(one, policy, self.counts)
            self.load(long, True)

    cdef int load_counts(self) except -1:
        """Each that is missing ends up loaded, or with an error."""
        while self.counts.missing:
            missing, self.counts.missing = self.counts.missing, []
            self.load(missing, False)
            self.counts.missing = [count for count in missing if count in self.stale]
            self.stale.difference_update(missing)

    cdef list load(self, list subjects, bint with_rules):
        """Brings them up to date. Gives those that had much to load."""
        cdef Subject subject
        cdef list long = []
        cdef list cursors = [cursor_of(subject) for subject in subjects]
        damaged, pages = {}, ()
        try:
            if with_rules and self.must_follow_rules():
                damaged, pages = self.toolsets.read(self.names, cursors)
            elif cursors:
                pages = self.storage.pages(cursors)
        except LatchError as error:
            self.fail(self.held if with_rules else subjects, error)
        if pages:
            with self.cache.lock:
                for subject, page in zip(subjects, pages):
                    if self.take_page(subject, page) and len(page.facts) > LONG_HISTORY_BYTES:
                        long.append(subject)
        for name, error in damaged.items():
            self.fail([subject for subject in self.held if subject.toolset == name], error)
        return long

    cdef bint must_follow_rules(self) except -1:
        cdef RulesInForce rules
        for name in self.names:
            rules = <RulesInForce>self.decider.toolsets.get(name)
            if self.storage.may_be_behind() or rules is None or rules.needs_following:
                return True
        return False

    cdef bint take_page(self, Subject subject, object page) except -1:
        if page is None:
            self.stale.add(subject)
            return False
        try:
            if isinstance(page, Exception):
                raise page
            if page.whole or page.position is None:
                subject.erase()
                subject.finish()
            subject.replay(page.facts)
        except LatchError as error:
            self.errors[subject] = error
            return False
        subject.position, subject.loaded, subject.touched = page.position, True, True
        if self.started and subject.kind == CONVERSATION:
            if subject.clock.reading > self.decider.time.now():
                subject.clock.reading = self.started  # a clock that was ahead wrote it
        return True

    # Deciding.

    cdef bint decide(self) except -1:
        """Goes on with the requests. False if the next one needs a count from the store."""
        cdef int64_t turn_ends = self.decider.turn_ends()
        cdef Py_ssize_t place
        with self.cache.lock:
            for place in range(len(self.answers), len(self.requests)):
                if place and turn_is_over(turn_ends):
                    self.answers += [UNANSWERED] * (len(self.requests) - place)
                    break
                try:
                    answer = self.answer(self.requests[place], self.conversations[place])
                except LatchError as error:
                    answer = error
                except CountsNotLoaded:
                    return False
                self.answers.append(answer)
        return True

    cdef object answer(self, Request request, Subject conversation):
        if self.stale and conversation in self.stale:
            return UNANSWERED
        if self.errors and conversation in self.errors:
            if not request.replaces_damage or self.policy_of(conversation) is None:
                return self.errors[conversation]
            if not replace_damaged(conversation, self.errors, self.storage):
                return self.errors[conversation]
        conversation.begin()
        self.counts.was_used = False
        try:
            return self.decider.decide(request, self.decider.rules_for(request), conversation)
        finally:
            if self.counts.was_used:
                self.counting.add(conversation)
            if self.counts.items:
                self.items.setdefault(conversation, []).extend(self.counts.take_items())
            if request.deletes and conversation.erased:
                self.deleted.append((conversation.toolset, conversation.id))

    cdef int ask_for_later_counts(self) except -1:
        """So that one read brings the counts of all the requests."""
        cdef int64_t turn_ends = self.decider.turn_ends()
        cdef Py_ssize_t place
        cdef Request request
        cdef Subject conversation
        with self.cache.lock:
            for place in range(len(self.answers) + 1, len(self.requests)):
                request, conversation = self.requests[place], self.conversations[place]
                if turn_is_over(turn_ends):
                    break
                policy = self.policy_of(conversation)
                if policy is not None and not self.has_failed(conversation):
                    environment = self.decider.environment_for(request)
                    ask_for_counts(conversation, request, policy, environment)

    # Committing.

    cdef int commit(self) except -1:
        cdef list changed = [], changes = []
        cdef bint sync = False, counts_changed = False
        cdef Subject subject
        revisions, conditions = {}, ()
        if self.storage.shared:
            revisions, conditions = self.toolsets.conditions(self.names)
        for subject in self.counts.held + self.held:
            if not self.has_failed(subject) and ((facts := subject.new_facts()) or subject.erased):
                counts_changed |= subject.kind == COUNT
                together = subject.kind == COUNT or counts_changed and subject in self.counting
                together = together or subject in self.items
                changed.append(subject)
                changes.append(change_of(subject, facts, revisions.get(subject.toolset), together))
                sync |= subject.must_sync
        cdef list leaving = [subject for subject in self.items if not self.has_failed(subject)]
        items = [item for subject in leaving for item in self.items[subject]]
        cdef list of_items = self.toolsets.changes_for(items) if items else []
        if not (changes or of_items):
            return 0
        try:
            for gone in dict.fromkeys(self.deleted) if self.deleted else ():
                changes.append(deletions.change(*gone, self.decider.time.now()))
            positions = self.storage.commit(changes + of_items, sync, conditions)
        except LatchError as error:
            counting = self.counting if counts_changed else ()
            return self.fail([*changed, *leaving, *counting], error)
        if of_items and isinstance(positions[-1], Conflict):
            self.stale.update(leaving)
        for subject, position in zip(changed, positions):
            if not isinstance(position, Conflict):
                subject.position = position
                continue
            self.stale.add(subject)
            if subject.kind == COUNT:  # a dry run may have read what is now taken back
                self.stale |= self.counting

    cdef list final_answers(self):
        """No answer stands that rests on facts which were not stored."""
        return [
            self.errors.get(conversation, UNANSWERED if conversation in self.stale else answer)
            for conversation, answer in zip(self.conversations, self.answers)
        ]

    cdef int release(self) except -1:
        """Gives its subjects back to the cache, but for those that it is not right to keep."""
        cdef Subject subject
        cdef bint keeps
        with self.cache.lock:
            self.decider.time.pinned = 0
            for subject in self.counts.held + self.held:
                keeps = self.is_worth_caching(subject)
                subject.finish()
                subject.held = False
                if keeps:
                    self.cache.note_use(subject)
                else:
                    self.cache.evict(subject)
            self.counts.forget_held()
            self.cache.evict_coldest()

    cdef bint is_worth_caching(self, Subject subject) except -1:
        if self.errors and subject in self.errors or not subject.loaded or subject.transient:
            return False
        if self.stale and subject in self.stale and not subject.roll_back():
            return False
        if subject.kind == COUNT:
            return not subject.is_empty()
        return self.policy_of(subject) is not None and not (subject.erased and subject.is_empty())

    cdef object policy_of(self, Subject conversation):
        cdef RulesInForce rules = <RulesInForce>self.decider.toolsets.get(conversation.toolset)
        return None if rules is None else rules.policy

    cdef inline bint has_failed(self, Subject subject) except -1:
        return self.errors and subject in self.errors or self.stale and subject in self.stale

    cdef int fail(self, list subjects, object error) except -1:
        self.errors.update(dict.fromkeys(subjects, error))


cdef inline object cursor_of(Subject subject):
    return Cursor(subject.toolset, subject.id, subject.position, STORED_KINDS[subject.kind])


cdef inline object change_of(Subject subject, bytes facts, object revision, bint together):
    return Change(
        subject.toolset,
        subject.id,
        subject.position,
        revision,
        subject.erased != 0,
        facts,
        subject.written(),
        STORED_KINDS[subject.kind],
        subject.open_since(),
        together,
    )
