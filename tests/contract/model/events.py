"""Which events operators are owed."""

from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

from tests.contract.model import inspection, tries
from tests.contract.model.expressions import ERROR, as_amount, evaluate
from tests.contract.model.history import Invocation
from toollatch.rules import Counts


class Event(NamedTuple):
    data: dict
    call: Invocation | None = None  # that it is about
    certain: bool = True  # if not, it may come and need not


def announce(judge, kind, call=None, certain=True, **data):
    if call or "tool" in data:
        chats = judge.model.conversations.items()
        data |= {"conversation": next(name for name, chat in chats if chat is judge.chat)}
    judge.model.events.append(Event({"type": kind, **data}, call, certain))


def announce_doubts(judge):
    """Once a request is over: each try that it has left in doubt, and stored so."""
    for call in judge.chat.calls:
        is_doubt = call.is_open and not (call.pending or call.copied or call in judge.chat.overdue)
        told, call.announced = call.announced, (call.id, call.outcome) if is_doubt else ()
        if is_doubt and told != call.announced and not call.conflict:
            listed, retryable = (
                inspection.may_be_listed(judge, call),
                not tries.why_not(judge, call),
            )
            certain = listed == inspection.YES and call.id not in told
            if True in listed or judge.model.lists_more:
                announce(judge, "run.in_doubt", call, certain, retryable=retryable)


@contextmanager
def watching(judge, takes, call=None, scope=None):
    """Announces the counts that pass 80% meanwhile. Without a `scope`, a `max` must be fixed."""

    def uses(limit, take):
        return [judge.counting.used(limit, take._replace(forms=[form])) for form in take.forms]

    watched = [
        (entry, limit, take, uses(limit, take))
        for take in takes
        if take.shared
        for entry in judge.rules.tools
        for limit in entry.limits
        if take.counts == judge.model.registry.counts_of(entry, limit)
        if limit.max and limit.counts != Counts.RUNNING and (scope or limit.max[0].isdigit())
    ]
    yield
    for entry, limit, take, earlier in watched:
        own = judge.scope_for(entry, scope or judge.scope(entry.name, None))
        most, rule = evaluate(limit.max, own, as_amount), f"{entry.name}.{limit.name}"
        moves = set(zip(earlier, uses(limit, take), strict=True))
        certain = len(moves) == 1 and not _is_excluded(judge, entry, limit, call, scope)
        for before, used in moves:
            if most not in (ERROR, 1) and before <= most * Fraction(4, 5) < used:
                judge.seen["limit.near by an actual"] += bool(certain and call and not scope)
                announce(judge, "limit.near", call, certain, rule=rule, used=used, max=limit.max)


def _is_excluded(judge, entry, limit, call, scope):
    if scope:
        return entry.covers and judge.applies(entry, scope) is ERROR
    return call and (call.conflict or not limit.actual)
