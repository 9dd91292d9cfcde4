"""The events that operators are told of. They hold only the values that `show` names."""


cdef int announce(ConversationState conversation, uint32_t number, dict event) except -1:
    """An event about one of its runs."""
    cdef Timeline timeline = conversation.timeline
    event |= {"conversation": conversation.id, "tool": <str>run_at(timeline, number).tool}
    event |= {"run": timeline.try_id(number), "key": timeline.run_key(number)}
    event["shown"] = (timeline.captured(number) or Captured(number)).shown or {}
    conversation.fold.policy.environment.items.append(event)


cdef dict near_limit(CompiledLimit limit, SharedCount count, before, most):
    """The event, if the count has just passed 80% of `most`. Any run does so where that is 1."""
    if most is None or most == 1 or limit.counts is RUNNING:
        return None
    if not 5 * before <= 4 * most < 5 * (used := count.use(limit)):
        return None
    event = {"type": "limit.near", "rule": limit.rule, "count": count.id}
    return event | {"used": f"{Decimal(used):f}", "max": limit.written.max}
