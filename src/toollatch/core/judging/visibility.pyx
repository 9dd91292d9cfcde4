"""Query: the tools that the fold lists, less those that a limit or a condition hides."""


cdef LiveListing query(ConversationState conversation, str context, bint explain):
    cdef Fold fold = None
    if conversation.listing is None:  # or else the fold, which is in cold memory, is left alone
        fold = conversation.as_of_now().fold
        listing = fold.list_tools()
        conversation.listing_until = min(fold.fresh_until, fold.next_lease_end())
        conversation.listing_context = None
        if fold.policy.hiding and not fold.policy.shadow:
            listing = narrowed(conversation, fold, listing, context)
        if fold.policy.retries:
            listing = with_retries(conversation, fold, listing)
        conversation.listing = listing
    if explain:
        return explained(fold, conversation.listing, context)
    return conversation.listing


cdef LiveListing narrowed(
    ConversationState conversation, Fold fold, LiveListing listing, str context
):
    """It also notes what the answer depends on, so that the next Query can reuse it."""
    cdef Policy policy = fold.policy
    cdef bytes bitset = PyBytes_FromStringAndSize(listing.visible, len(listing.visible))
    cdef uint64_t* visible = <uint64_t*>PyBytes_AS_STRING(bitset)
    cdef CompiledTool tool, member
    cdef CompiledCondition condition
    cdef CompiledLimit limit
    cdef Count count
    budget = new_budget(fold)
    for tool in policy.hiding:
        if not (tool.is_group or has_bit(visible, tool.index)):
            continue
        for limit in tool.values.limits:
            if limit.hides:
                count = fold.count(limit, limit.id)
                if count.used(limit.window, limit.counts, fold.timeline.now) + 1 > limit.fixed_max:
                    hide(tool, visible, policy.words)
                until = count.next_change(limit)
                conversation.listing_until = min(conversation.listing_until, until)
        for condition in tool.values.hiding:
            that = condition.that
            if "context" in that.reads:
                conversation.listing_context = context
            if "now" in that.reads or "used" in that.reads:
                conversation.listing_until = fold.timeline.now
            if not (tool.is_group and "tool" in that.reads):
                if not holds(fold, that, tool.name, context, budget):
                    hide(tool, visible, policy.words)
                continue
            for member in policy.tools if tool.members != NULL else ():
                if has_bit(tool.members, member.index) and has_bit(visible, member.index):
                    if not holds(fold, that, member.name, context, budget):
                        hide(member, visible, policy.words)
    return policy.catalog.shared_listing(bitset, listing.unfinished)


cdef LiveListing with_retries(ConversationState conversation, Fold fold, LiveListing listing):
    """A tool stays listed while a run of it may be tried again: that run may be what hides it."""
    cdef bytes bitset = PyBytes_FromStringAndSize(listing.visible, len(listing.visible))
    cdef CompiledTool tool
    cdef uint32_t number
    for number in fold.open_writers().by_run:
        if fold.may_retry(number):
            tool = fold.policy.by_name[<str>run_at(fold.timeline, number).tool]
            if has_bit(fold.policy.listable, tool.index):
                set_bit(<uint64_t*>PyBytes_AS_STRING(bitset), tool.index)
            conversation.listing_until = min(conversation.listing_until, fold.last_try(number) + 1)
    return fold.policy.catalog.shared_listing(bitset, listing.unfinished)


cdef bint holds(Fold fold, Expression that, str name, str context, object budget) except -1:
    now, kept = fold.timeline.now, history_reader(fold)
    try:
        return that.test(Bindings(name, None, None, context, now, kept, None, budget))
    except OutOfTime:  # it may well be true, and Admit will judge it alone
        return True
    except ExpressionError:
        return False


cdef LiveListing explained(Fold fold, LiveListing listing, str context):
    cdef CompiledTool tool
    cdef Candidate candidate
    cdef list hidden = []
    budget = new_budget(fold)
    for tool in fold.policy.tools:
        if tool.callable and (fold.policy.shadow or tool.name not in listing):
            candidate = candidate_of(fold, tool.name)
            candidate.bind(context, budget)
            verdict = check_pause(candidate)
            if verdict is not None or (verdict := judge(candidate)) is not None:
                hidden.append(verdict)
    listing = listing.catalog.new_listing(listing.visible, listing.unfinished)
    listing.hidden = tuple(hidden)
    return listing
