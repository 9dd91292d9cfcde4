"""`idempotentFor`: which calls repeat a run in doubt, and which of those are another try of it."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import product

from tests.contract.model.history import FAILED, UNKNOWN, Run, microseconds
from toollatch.rules import Counts


def why_not(judge, call):
    """What keeps a run from being tried again now, if anything."""
    honoured_for = judge.tool(call.tool).idempotent_for
    if call.outcome != UNKNOWN:
        return "in flight" if call.pending else "ended"
    if call.copied or call.conflict:
        return "in a fork" if call.copied else "in conflict"
    if not (honoured_for and call.honoured_for and judge.has_lease(call)):
        return "no deadline"
    deadline = call.admitted + microseconds(min(honoured_for, call.honoured_for))
    return "too late" if judge.now + microseconds(judge.rules.lease) > deadline else ""


def repeated(judge, name, arguments):
    """The runs whose effect this call might have a second time, if it got a new key."""

    def is_alike(other):
        forms = product(arguments.forms(refusing=True), other.forms(refusing=True))
        return any(ours == theirs for ours, theirs in forms)

    return [
        call
        for call in judge.chat.calls
        if call.tool == name and judge.tool(name).idempotent_for and is_alike(call.arguments)
        if call.pending or (call.was_unknown and call.outcome != FAILED)
        if not (Run(call, name).reset and why_not(judge, call))
    ]


def retried(judge, asked, arguments):
    """The run of which this call is another try, or None. Any other that it repeats refuses it."""
    calls = repeated(judge, asked.tool, arguments)
    # Of several, as Record can leave, it is the first to end of those most like it.
    for form in arguments.forms(refusing=True):
        calls = [call for call in calls if form in call.arguments.forms(refusing=True)] or calls
    if not (calls and asked.sends_key) or any(call.pending for call in calls):
        return None
    call = min(calls, key=lambda call: call.ended)
    return call if arguments.are_all_of(call.arguments) and not why_not(judge, call) else None


def has_moved(judge, call, arguments):
    """Whether the context puts a try under another count than its run took from."""
    return any(
        old and not any(take.forms & one.forms for one in old)
        for take in judge.takes(call.tool, arguments)
        if "context" in str(judge.counting.limit_of(take).per) and not judge.tool(take.entry).shadow
        for old in [[one for one in call.takes if one.counts == take.counts]]
    )


def is_refused(judge, name, arguments):
    if judge.retrying and has_moved(judge, judge.retrying, arguments):
        return True
    calls = repeated(judge, name, arguments)
    judge.seen.update(f"no try: {why_not(judge, call) or 'another call'}" for call in calls)
    return bool(calls)


def attempt_of(judge, call):
    """What stays of a try once the next begins: what it took from `attempts` counts."""
    takes = [take for take in call.takes if judge.counting.limit_of(take).counts == Counts.ATTEMPTS]
    return replace(call, takes=tuple(takes))


@contextmanager
def setting_aside(judge, call):
    """A try is judged as if its run were not there."""
    lists = (judge.chat.calls, judge.model.calls) if call else ()
    places = [calls.index(call) for calls in lists]
    for calls in lists:
        calls.remove(call)
    tallies = judge.chat.tallies, judge.model.tallies
    if call:
        judge.counting.add_tally(attempt_of(judge, call))
    try:
        judge.retrying = call
        yield
    finally:
        judge.retrying = None
        judge.chat.tallies, judge.model.tallies = tallies
        for calls, place in zip(lists, places, strict=True):
            calls.insert(place, call)


def resume(judge, call, new):
    """The run is pending again. `new` is the run that the try would have been by itself."""
    judge.seen["tried again"] += 1
    attempt = attempt_of(judge, call)
    judge.counting.add_tally(attempt)
    again = {(take.counts, take.forms) for take in new.takes}
    held = [one for one in call.takes if one not in attempt.takes]
    held = [take for take in held if (take.counts, take.forms) not in again]
    judge.seen["try took a freed count"] += bool(call.freed)
    call.takes, call.freed = (*held, *new.takes), set()
    call.earlier_ids, call.retried = (*call.earlier_ids, call.id), new.started
    call.earlier_requests = (*call.earlier_requests, call.request)
    call.groups = tuple(dict.fromkeys(call.groups + new.groups))
    call.approval, call.granted_by = new.approval or call.approval, call.granted_by + new.granted_by
    for field in "id", "request", "start_time", "time", "outcome", "lease_ends", "cleared":
        setattr(call, field, getattr(new, field))
    return call
