"""Query: the tools that the fold lists, less those that a limit or a condition hides."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t

from toollatch.core.compiled.listing cimport live_listing, shared_listing
from toollatch.core.compiled.policy cimport CompiledTool, Policy, hide
from toollatch.core.counts.count cimport Count
from toollatch.core.folding.fold cimport Fold
from toollatch.core.judging.attempt cimport Attempt, attempt_of, new_budget
from toollatch.core.judging.judge cimport judge
from toollatch.core.judging.kept_reader cimport kept_reader
from toollatch.core.native.bits cimport has_bit
from toollatch.values.bindings cimport Bindings

from toollatch.values import ExpressionError, OutOfTime


cdef LiveListing query(ConversationState conversation, str context, bint explain):
    cdef Fold fold = None
    if conversation.listing is None:  # or else the fold, which is in cold memory, is left alone
        fold = conversation.as_of_now().fold
        listing = fold.list_tools()
        conversation.listing_until = min(fold.fresh_until, fold.next_lease_end())
        conversation.listing_context = None
        if fold.policy.hiding and not fold.policy.shadow:
            listing = narrowed(conversation, fold, listing, context)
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
    cdef Count count
    budget = new_budget(fold)
    for tool in policy.hiding:
        if not (tool.is_group or has_bit(visible, tool.index)):
            continue
        for limit in tool.values.limits:
            if limit.hides:
                count = fold.count(limit, limit.id)
                if count.used(limit, fold.timeline.now) + 1 > limit.fixed_max:
                    hide(tool, visible, policy.words)
                until = count.next_change(limit)
                conversation.listing_until = min(conversation.listing_until, until)
        for condition in tool.values.hiding:
            that = condition.that
            if "context" in that.reads:
                conversation.listing_context = context
            if "now" in that.reads:
                conversation.listing_until = fold.timeline.now
            if not (tool.is_group and "tool" in that.reads):
                if not holds(fold, that, tool.name, context, budget):
                    hide(tool, visible, policy.words)
                continue
            for member in policy.tools if tool.members != NULL else ():
                if has_bit(tool.members, member.index) and has_bit(visible, member.index):
                    if not holds(fold, that, member.name, context, budget):
                        hide(member, visible, policy.words)
    return shared_listing(policy, bitset, listing.unfinished)


cdef bint holds(Fold fold, object that, str name, str context, object budget) except -1:
    now, kept = fold.timeline.now, kept_reader(fold)
    try:
        return that.test(Bindings(name, None, None, context, now, kept, None, budget))
    except OutOfTime:  # it may well be true, and Admit will judge it alone
        return True
    except ExpressionError:
        return False


cdef LiveListing explained(Fold fold, LiveListing listing, str context):
    cdef CompiledTool tool
    cdef Attempt attempt
    cdef list hidden = []
    budget = new_budget(fold)
    for tool in fold.policy.tools:
        if tool.callable and (fold.policy.shadow or tool.name not in listing):
            attempt = attempt_of(fold, tool.name)
            attempt.bind(context, budget)
            if (verdict := judge(attempt)) is not None:
                hidden.append(verdict)
    listing = live_listing(listing.policy, listing.visible, listing.unfinished)
    listing.hidden = tuple(hidden)
    return listing
