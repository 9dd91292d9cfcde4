"""How an engine has a request answered. Each `subject` here is a conversation."""

cdef size_t MAX_KEPT_BYTES = bounds.MAX_KEPT_BYTES
cdef size_t RULE_BYTES = 2 * bounds.MAX_NAME_BYTES + MAX_CAUSE_BYTES + 100  # with its cause
cdef size_t WARNINGS_BYTES = MAX_WARNINGS * (MAX_CAUSE_BYTES + 4)


cdef Subject new_subject(SubjectKind kind, str toolset, str id):
    cdef Subject subject
    if kind == CONVERSATION:
        subject = ConversationState.__new__(ConversationState)
    else:
        subject = SharedCount.__new__(SharedCount)
    subject.kind, subject.toolset, subject.id = kind, toolset, id
    return subject


cdef bint lists_for_good(Subject subject, str context, object policy) noexcept:
    """Whether its last listing answers a Query whatever the time, so that no clock need be read."""
    cdef ConversationState conversation = <ConversationState>subject
    return conversation.listing_until == INT64_MAX and conversation.lists_for(context, policy)


cdef object answer(Subject subject, Request request, object policy, Environment environment):
    cdef ConversationState conversation = <ConversationState>subject
    cdef bint listed = request.lists_only and conversation.lists_for(request.context, policy)
    try:
        if not (listed and tick(&subject.clock, environment.reading) < conversation.listing_until):
            prepare(conversation, policy, environment)
        return request.apply(conversation)
    except (LatchError, CountsNotLoaded):
        raise
    except BaseException:  # such as an interrupt: the fold may be half updated
        conversation.drop_fold()
        raise
    finally:
        if conversation.unannounced is not None:
            announce_doubts(conversation)


cdef int announce_doubts(ConversationState conversation) except -1:
    """Comes last, since the request may have ended a doubt as soon as it noticed it."""
    numbers, conversation.unannounced = conversation.unannounced, None
    for number in () if conversation.fold is None else set(numbers):
        if is_doubtful(conversation.fold, number):
            retryable = conversation.fold.may_retry(number)
            announce(conversation, number, {"type": "run.in_doubt", "retryable": retryable})


cdef int prepare(Subject subject, object policy, Environment environment) except -1:
    """Folds its history under the policy, if that is not done, and sets its clock."""
    if (<Policy>policy).environment is not environment:
        environment.fingerprinter = environment.fingerprinter or Fingerprinter()
        (<Policy>policy).environment = environment
    return (<ConversationState>subject).prepare(<Policy>policy, environment.reading)


cdef int ask_for_counts(
    Subject subject, Request request, policy, Environment environment
) except -1:
    """Looks up the toolset counts that the request will need, so that one read can load many."""
    if not request.reads_only and (<Policy>policy).shares_counts:
        prepare(subject, policy, environment)
        try:
            request.find_counts(subject)
        except (CountsNotLoaded, LatchError):
            pass


cdef size_t verdict_bytes(Subject subject, size_t verdicts) noexcept:
    """The most that one request's verdicts take, beyond their tools and their messages."""
    cdef Policy policy = (<ConversationState>subject).fold.policy
    cdef size_t results = MAX_KEPT_BYTES if policy.keeps_results else 0
    cdef size_t warnings = WARNINGS_BYTES if policy.reads_values else 0
    return verdicts * (policy.longest_names + RULE_BYTES) + results + warnings
