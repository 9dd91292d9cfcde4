"""Requests for an operator's approval: which one a call finds, and what was decided."""

import math
from dataclasses import dataclass

from tests.contract.model import events
from tests.contract.model.arguments import Arguments
from tests.contract.model.history import FAILED, microseconds
from toollatch.errors import FailedPrecondition, NotFound

MAX_OPEN = 16
_STATES = {None: "request", True: "yes", False: "no"}


@dataclass(eq=False)
class Request:
    id: str
    tool: str
    arguments: Arguments
    within: int
    made: int
    rule: str = ""
    approved: bool | None = None
    decided: int | None = None

    def has_lapsed(self, now, within=math.inf):
        """`within` is what the rules say now, in seconds."""
        return now - (self.decided or self.made) >= min(self.within, within * 1e6)


def live(judge):
    return [one for one in judge.chat.requests if not one.has_lapsed(judge.now)]


def waiting(judge):
    return [one for one in live(judge) if one.approved is None]


def found(judge, name, arguments):
    """The call's request, unless that has lapsed or its yes is spent."""
    for one in reversed(judge.chat.requests):
        if one.tool != name or not arguments.are_all_of(one.arguments):
            continue
        runs = [call for call in judge.chat.calls if one in call.granted_by]
        if one.has_lapsed(judge.now):
            judge.seen[f"lapsed: {_STATES[one.approved]}"] += 1
        elif any(call.outcome != FAILED for call in runs):
            judge.seen["operator's yes spent"] += 1
        else:
            judge.seen["operator's yes given back"] += bool(runs)
            return one
        break
    return None


def make(judge, name, arguments, rule):
    """None past the bound."""
    if len(waiting(judge)) == MAX_OPEN:
        return None
    judge.seen["requested"] += 1
    within = microseconds(judge.tool(rule.partition(".")[0]).operator_within)
    request = Request(f"ask {judge.next_order()}", name, arguments, within, judge.now, rule)
    judge.chat.requests.append(request)
    events.announce(judge, "approval.requested", tool=name, approval=request.id, rule=rule)
    return request


def decide(judge, request, approved):
    if judge.now >= request.made + request.within or request not in judge.chat.requests:
        raise NotFound(request.id)
    if request.approved is None:
        judge.seen["approved" if approved else "denied"] += 1
        judge.chat.store_overdue()
        request.approved, request.decided, judge.chat.last_write = approved, judge.now, judge.now
    elif request.approved != approved:
        judge.seen["decided the other way already"] += 1
        raise FailedPrecondition(request.id)
