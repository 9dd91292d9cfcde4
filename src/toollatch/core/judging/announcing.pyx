"""The events that operators are told of. They hold only the values that `show` names."""


cdef int add_item(Environment environment, object item) except -1:
    environment.items = environment.items or []
    environment.items.append(item)
    return 0


def announce(ConversationState conversation, str kind, str cause, str tool, shown, **fields):
    """`cause` tells it from the conversation's other events of its kind."""
    cdef Policy policy = conversation.fold.policy
    if policy.announces:
        known = kind, f"{kind} {cause}", policy.environment.reading, conversation.id, tool
        add_item(policy.environment, items.Announcement(*known, shown or {}, **fields))


cdef int announce_run(ConversationState conversation, str kind, uint32_t number) except -1:
    cdef Timeline timeline = conversation.timeline
    tool, run = <str>run_at(timeline, number).tool, timeline.try_id(number)
    shown = (timeline.captured(number) or Captured(number)).shown
    key, retryable = timeline.run_key(number), conversation.fold.may_retry(number)
    announce(conversation, kind, run, tool, shown, run=run, key=key, retryable=retryable)
    return 0


cdef int announce_if_near(
    ConversationState conversation, uint32_t number, SharedCount count, before, most
) except -1:
    """If the run has taken the count past 80% of `most`. Any run does so where that is 1."""
    cdef CompiledLimit limit = conversation.fold.policy.limit_of(count.id)
    if most is None or most == 1 or limit.counts is RUNNING:
        return 0
    if not before <= Fraction(most) * 4 / 5 < (used := count.use(limit)):
        return 0
    cdef Timeline timeline = conversation.timeline
    tool, shown = <str>run_at(timeline, number).tool, timeline.captured(number).shown
    fields = {"rule": limit.rule, "count": count.id, "used": f"{Decimal(used):f}"}
    if limit.fixed_max:  # the manifest has not named an expression's value for storing
        fields["max"] = f"{Decimal(most):f}"
    cause = f"{timeline.try_id(number)} {count.id}"
    announce(conversation, "limit.near", cause, tool, shown, **fields)
    return 0
