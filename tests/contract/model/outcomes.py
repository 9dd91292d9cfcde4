"""How a run ends: by its lease, by an agent's Record, or by an operator's settlement."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tests.contract.model import events, trust
from tests.contract.model.expressions import ERROR, boolean, evaluate
from tests.contract.model.history import FAILED, SUCCEEDED, UNKNOWN, Run, microseconds
from toollatch.core.kinds import Outcome
from toollatch.errors import FailedPrecondition


class Settlement(NamedTuple):
    run: str
    outcome: Outcome
    result: str | None  # each of these three is None if it is not given
    arguments: str | None
    context: str | None


def end(judge, call, outcome, time):
    if call.pending:
        call.ended = call.unknown_since = judge.next_order()
        call.time = time
    call.outcome = outcome
    call.was_unknown |= outcome == UNKNOWN


def count_again(call, groups=()):
    """What an operator has freed comes back when its run gets another outcome.

    A settlement of some groups alone leaves the toolset counts of the others as they are.
    """
    keep_freed(call, lambda take: groups and take.shared and take.entry not in groups)


def keep_freed(call, stays):
    staying = [take.counts for take in call.takes if stays(take)]
    call.freed = {(counts, form) for counts, form in call.freed if counts in staying}


def end_leases(judge):
    """Each ends when it ends, though a lease that was shortened does not undo a write."""
    chat = judge.chat
    for call in filter(judge.lease_is_over, chat.calls):
        judge.seen["lease ended"] += 1
        end(
            judge,
            call,
            UNKNOWN,
            max(call.start_time + microseconds(judge.rules.lease), chat.last_write),
        )
        chat.overdue.append(call)
        keep_freed(call, lambda take: take.shared)


def reopen_leases(chat):
    """New rules judge afresh the leases whose end is not stored yet."""
    for call in chat.overdue:
        call.outcome, call.time = None, call.start_time
        call.was_unknown = bool(call.earlier_ids)
    chat.overdue = []


def scope_of(judge, call, entry, scope):
    """A group's arguments are known only if they come out as they did when the run started."""
    own = judge.scope_for(entry, scope)
    if not (entry.arguments_from and own.arguments):
        return own
    then = judge.arguments_of(Run(call, entry.name))
    return own if then and then.written == own.arguments.written else replace(own, arguments=None)


def record(judge, call, request, arguments):
    """Ends the call as failsWhen decides, and keeps its values. Says whether there is a warning."""
    scope = judge.scope(call.tool, arguments, request.result)
    validated = request.validated if isinstance(request.subject, str) else request.subject.validated
    is_typed = bool(judge.schema(call.tool) or validated)
    scope = replace(scope, kept=partial(judge.kept.read_for_outcome, call), is_typed=is_typed)
    entries = judge.entries_of(call)
    outcome = request.outcome
    judged = outcome == SUCCEEDED or (outcome == UNKNOWN and request.tool_error)
    failures = {
        entry: evaluate(entry.fails_when, scope_of(judge, call, entry, scope), boolean)
        if request.result is not None
        else ERROR
        for entry in entries
        if entry.fails_when and judged
    }
    whole = [failed for entry, failed in failures.items() if not entry.when]
    outcome = UNKNOWN if ERROR in whole else FAILED if True in whole else outcome
    if call.outcome == request.outcome == SUCCEEDED:
        return bool(call.settled) and raise_amounts(judge, call, request, scope)
    if call.earlier_ids and outcome != SUCCEEDED:  # it says nothing of the other tries
        judge.seen["a try failed"] += outcome == FAILED
        if request.subject in call.earlier_ids or not call.pending:
            judge.seen["report passed over"] += 1
            return ERROR in whole
        outcome = UNKNOWN
    judge.seen["an earlier try succeeded"] += request.subject in call.earlier_ids
    if call.conflict or (call.settled and (call.outcome, outcome) == (FAILED, SUCCEEDED)):
        return contradict(judge, call) | raise_amounts(judge, call, request, scope)
    if call.outcome not in (None, UNKNOWN, outcome):
        raise FailedPrecondition(call.id)
    warned, late = ERROR in whole, not call.pending
    if call.outcome == outcome:
        return warned
    if call.pending:
        call.lease_ends = None
    end(judge, call, outcome, judge.now)
    count_again(call)
    judge.chat.last_write = judge.now
    if outcome == SUCCEEDED:
        for entry, failed in failures.items():
            if failed and entry.name not in call.group_outcomes:
                is_open = failed is ERROR or call.earlier_ids  # another try may have taken effect
                call.group_outcomes[entry.name] = UNKNOWN if is_open else FAILED
                warned |= failed is ERROR
        warned |= keep_values(judge, call, entries, scope, late)
    return warned


def raise_amounts(judge, call, request, scope):
    """For a success that is reported after a settlement. Says whether there is a warning."""
    is_read = request.outcome == SUCCEEDED and request.result is not None
    errors = [
        judge.counting.raise_amounts(call, entry, scope_of(judge, call, entry, scope))
        for entry in judge.entries_of(call)
        if is_read and Run(call, entry.name).outcome == call.outcome in (SUCCEEDED, UNKNOWN)
    ]
    return any(errors)


def contradict(judge, call):
    """An agent reports a success for a run that was settled as failed."""
    if not call.conflict:
        judge.seen["conflict"] += 1
        events.announce(judge, "run.conflict", call)
        call.outcome, call.conflict, call.unknown_since = UNKNOWN, True, judge.next_order()
        judge.chat.last_write = judge.now
        count_again(call)
    return True


def keep_values(judge, call, entries, scope, late):
    warned = False
    for entry in entries:
        run = Run(call, entry.name)
        if run.outcome != SUCCEEDED:
            continue
        own = scope_of(judge, call, entry, scope)
        warned |= judge.counting.correct(call, entry, own)  # a toolset's count outlives a Reset
        if run.reset:
            continue
        warned |= trust.add(
            call, entry, replace(own, kept=partial(judge.kept.read_for_trust, call))
        )
        for keep in entry.keep:
            warned |= judge.kept.keep(run, keep, own, late)
        if entry.keep_result and scope.result_text is not None:
            call.result, call.result_kept = scope.result_text, judge.next_order()
    return warned


def settle(judge, call, request, arguments):
    """Says whether there is a warning."""
    entries, outcome = judge.entries_of(call), request.outcome
    if request.run in call.earlier_ids:
        judge.seen["settled too late"] += 1
        raise FailedPrecondition(call.id)
    if groups := call.unknown_groups:
        judge.seen["settled a group"] += 1
        call.group_outcomes |= dict.fromkeys(groups, outcome)
        entries = [entry for entry in entries if entry.name in groups]
    elif call.outcome == UNKNOWN or (call.pending and not judge.has_lease(call)):
        judge.seen[f"settled as {outcome.name.lower()}"] += 1
        call.conflict = False
        end(judge, call, outcome, judge.now)
    elif outcome == (call.settled or call.outcome):
        return not call.settled  # the agent had reported it, so the note is not kept
    else:
        raise FailedPrecondition(call.id)
    call.settled = outcome
    count_again(call, groups)
    judge.chat.last_write = judge.now
    scope = judge.scope(call.tool, arguments, request.result)
    scope = replace(scope, context_text=request.context, is_typed=bool(judge.schema(call.tool)))
    return keep_values(judge, call, entries, scope, late=True)
