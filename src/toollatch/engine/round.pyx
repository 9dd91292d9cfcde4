"""One round: read what the requests need, decide them all, commit, and only then answer.

A subject that a round holds answers nothing outside it, so no answer rests on a fact that is not
stored. The toolset counts, and every conversation that used one, are committed together or not at
all. What fails to commit is rolled back, or dropped from the cache.

On a shared store, a round that can trust the cache reads nothing first. Its commit then checks the
position of every subject that it holds, changed or not, so each answer rests on current history.
"""

cdef object Change = base.Change
cdef object Conflict = base.Conflict
cdef object Cursor = base.Cursor
cdef tuple STORED_KINDS = tuple(base.Kind)
cdef Py_ssize_t LONG_HISTORY_BYTES = 32 << 10
cdef int CONTENDED_FOR = 4  # reads in a row that must bring nothing, before a subject is trusted


@cython.final
cdef class Round:
    """It runs while its engine's storage is entered, and takes the cache's lock as it goes."""

    cdef Decider decider
    cdef Cache cache
    cdef Storage storage
    cdef CountSource counts
    cdef object follower  # of the rules and registries that the store holds
    cdef int64_t started  # when the engine did; 0 if it uses a store's clock, or a given one

    cdef list requests, answers
    cdef list conversations  # each request's
    cdef list held  # the same, each once
    cdef dict toolsets  # the names of those whose rules in force it uses
    cdef set counting  # the conversations whose answers rest on toolset counts
    cdef dict errors  # subject -> why it could not be read or stored; `counts` shares it
    cdef set stale  # the subjects that lost a race, or are only partly read
    cdef list deleted

    cdef bint trusts_cache
    cdef bint has_turn  # at a busy count; its commit passes that on
    cdef list sent  # the subjects in its commit
    cdef list changes  # theirs
    cdef object reply  # a shared store's, to the commit
    cdef int64_t sent_at
    cdef set lost  # the stale subjects that have facts which were not stored
    cdef bint ended  # its answers are final

    def __cinit__(self, Decider decider, follower, int64_t started, list requests):
        self.decider, self.cache, self.storage = decider, decider.cache, decider.storage
        self.counts, self.errors = decider.counts, {}
        self.follower, self.started, self.requests = follower, started, requests
        self.answers, self.conversations, self.held, self.deleted = [], [], [], []
        self.toolsets, self.counting, self.stale, self.lost = {}, set(), set(), set()

    cdef int begin(self, list earlier) except -1:
        """Decides, and sends the commit. `earlier` are the rounds whose commits are in flight."""
        self.trusts_cache = self.storage.shared and self.can_trust_cache(earlier)
        if not self.trusts_cache:
            end_rounds(earlier)
        self.counts.errors, self.counts.trusts_cache = self.errors, self.trusts_cache
        try:
            self.hold_conversations()
            if not self.trusts_cache:
                self.load_conversations()
            if not self.decide():
                self.ask_for_later_counts()
                self.load_counts()
                while not self.decide():
                    self.load_counts()
            self.commit()
        except BaseException as error:
            self.fail(self.held + self.counts.held, error)
            self.release()
            raise
        if self.trusts_cache and self.reply is not None and not self.counts.held:
            return 0
        # Counts are too often wanted by the next round to be held while it is decided.
        return self.end()

    cdef int end(self) except -1:
        """Waits for the commit."""
        try:
            if self.reply is not None:
                positions = self.storage.call(self.reply.result, ())
                self.decider.time.follow(self.storage.store.now, self.sent_at)
                self.take_positions(positions)
        except BaseException as error:
            self.fail_commit(error)
            if not isinstance(error, LatchError):
                raise
        finally:
            self.release()
        return 0

    cdef bint can_trust_cache(self, list earlier) except -1:
        """Whether it is likely enough to be current. Only the commit makes sure."""
        cdef Request request
        cdef RulesInForce rules
        if steady_clock() >= self.decider.time.known_until:
            return False
        # A read would wait for those rounds, so it pays to guess that a conversation is new.
        cdef bint may_guess = len(earlier) > 0
        for request in self.requests:
            rules = <RulesInForce>self.decider.toolsets.get(request.toolset)
            if rules is None or rules.needs_following or rules.in_doubt:
                return False
            if request.policy is not None or request.transient or request.deletes:
                return False
            with self.cache.lock:
                found = self.cache.directory.find(CONVERSATION, rules.name, request.conversation)
            if found is None:
                if not (may_guess and (request.creates or request.lists_only)):
                    return False
            elif found.held:
                end_rounds(earlier)
                return self.can_trust_cache(earlier)
            elif found.contended:
                return False
        return True

    cdef int hold_conversations(self) except -1:
        cdef Request request
        cdef Subject conversation
        with self.cache.lock:
            for request in self.requests:
                toolset, id = request.toolset, request.conversation
                if request.policy is None:
                    self.toolsets[toolset] = None
                if (conversation := self.cache.directory.find(CONVERSATION, toolset, id)) is None:
                    conversation = self.cache.directory.add(CONVERSATION, toolset, id)
                    conversation.transient, conversation.loaded = True, self.trusts_cache or not id
                conversation.transient &= request.transient
                if not conversation.held:
                    conversation.held = True
                    self.held.append(conversation)
                self.conversations.append(conversation)
        return 0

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
        return 0

    cdef int load_counts(self) except -1:
        """Each that is missing ends up loaded, or with an error."""
        if self.counts.missing and self.storage.shared and not self.has_turn:
            self.wait_for_turn((<Subject>self.counts.missing[0]).toolset)
        while self.counts.missing:
            missing, self.counts.missing = self.counts.missing, []
            self.load(missing, False)
            self.counts.missing = [count for count in missing if count in self.stale]
            self.stale.difference_update(missing)
        return 0

    cdef int wait_for_turn(self, str toolset) except -1:
        try:
            self.has_turn = self.storage.call(self.storage.store.wait_for_turn, (toolset,))
        except LatchError as error:
            self.fail(self.counts.missing, error)
            self.counts.missing = []
        return 0

    cdef list load(self, list subjects, bint with_rules):
        """Brings them up to date. Gives those that had much to load."""
        cdef Subject subject
        cdef list long = []
        cdef list cursors = [cursor_of(subject) for subject in subjects]
        damaged, pages = {}, ()
        try:
            if with_rules and self.must_follow_rules():
                damaged, pages = self.follower.read(self.toolsets, cursors)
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
        cdef bint must = False
        for name in self.toolsets:
            rules = <RulesInForce>self.decider.toolsets.get(name)
            must |= self.storage.shared or rules is None or rules.needs_following
            if rules is not None:
                rules.in_doubt = False
        return must

    cdef bint take_page(self, Subject subject, object page) except -1:
        if page is None:
            self.stale.add(subject)
            return False
        try:
            if isinstance(page, Exception):
                raise page
            if page.position == subject.position:
                subject.contended -= subject.contended > 0
            else:  # a first read cannot tell whether anyone else still writes it
                subject.contended = 1 if subject.position is None else CONTENDED_FOR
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
        return 0

    # Committing.

    cdef int commit(self) except -1:
        cdef bint sync = False, has_counts = False, together
        cdef bint checks_all = self.trusts_cache or self.has_turn
        cdef Subject subject
        revisions, conditions = {}, ()
        if self.storage.shared:
            revisions, conditions = self.follower.conditions(self.toolsets)
        self.sent, self.changes = [], []
        for subject in self.counts.held + self.held if self.counts.held else self.held:
            if self.has_failed(subject):
                continue
            if not ((facts := subject.new_facts()) or subject.erased or checks_all):
                continue
            has_counts |= subject.kind == COUNT
            together = subject.kind == COUNT or has_counts and subject in self.counting
            self.sent.append(subject)
            self.changes.append(change_of(subject, facts, revisions.get(subject.toolset), together))
            sync |= subject.must_sync
        if not self.changes:
            return 0
        try:
            if self.deleted:
                now = self.decider.time.now()
                self.changes += deletion_record.changes(self.storage, self.deleted, now)
            if self.storage.shared:
                self.decider.time.pinned, self.sent_at = 0, steady_clock()
                self.reply = self.storage.call(self.storage.store.send, (self.changes, conditions))
            else:
                self.take_positions(self.storage.commit(self.changes, sync))
        except LatchError as error:
            self.fail_commit(error)
        return 0

    cdef int take_positions(self, list positions) except -1:
        cdef Subject subject
        for subject, change, position in zip(self.sent, self.changes, positions):
            if type(position) is not Conflict:
                subject.position = position
                continue
            self.stale.add(subject)
            self.doubt(subject)
            subject.contended = CONTENDED_FOR
            if change.facts or change.erase:
                self.lost.add(subject)
            if subject.kind == COUNT:  # a refusal or a dry run may rest on it
                self.stale |= self.counting
        return 0

    cdef int fail_commit(self, object error) except -1:
        cdef Subject subject
        for subject in self.sent:
            self.errors[subject] = error
            self.doubt(subject)  # so that reads go on, if only writes fail
            if subject.kind == COUNT:
                self.fail(list(self.counting), error)
        return 0

    cdef int doubt(self, Subject subject) except -1:
        if (rules := self.decider.toolsets.get(subject.toolset)) is not None:
            (<RulesInForce>rules).in_doubt = True
        return 0

    cdef list final_answers(self):
        """No answer stands that rests on facts which were not stored."""
        if not (self.errors or self.stale):
            return self.answers
        return [
            self.errors.get(conversation, UNANSWERED if conversation in self.stale else answer)
            for conversation, answer in zip(self.conversations, self.answers)
        ]

    cdef int release(self) except -1:
        """Gives its subjects back to the cache, but for those that it is not right to keep."""
        cdef Subject subject
        cdef bint keeps
        self.ended = True
        with self.cache.lock:
            self.decider.time.pinned = 0
            for subject in self.counts.held + self.held if self.counts.held else self.held:
                keeps = self.is_worth_caching(subject)
                subject.finish()
                subject.held = False
                if keeps:
                    self.cache.note_use(subject)
                else:
                    self.cache.evict(subject)
            self.counts.forget_held()
            self.cache.evict_coldest()
        return 0

    cdef bint is_worth_caching(self, Subject subject) except -1:
        if self.errors and subject in self.errors or not subject.loaded or subject.transient:
            return False
        if self.lost and subject in self.lost and not subject.roll_back():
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
        return 0


cdef int end_rounds(list rounds) except -1:
    while rounds:
        (<Round>rounds.pop(0)).end()
    return 0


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
