"""Named approvals: whether a call has a yes, a spent one, or a no."""

import re
from enum import Enum
from typing import NamedTuple

from tests.contract.model.history import FAILED


class Standing(Enum):
    UNASKED = "unasked"
    APPROVED = "approved"
    SPENT = "spent"
    DENIED = "denied"


class Decision(NamedTuple):
    calls: tuple = ()  # that a yes covers, as (tool, arguments)
    denied: bool = False


def names_in(chat, calls, request_id):
    """The name of each call's decision: its own, or for a yes the one in the request's id."""
    found = re.fullmatch(r"approval:(.+):[^:]*", request_id)
    shared = found[1] if found else ""
    unnamed = [
        (call.tool, arguments) for call, arguments in calls if call.approved and not call.approval
    ]
    cover(chat, shared, unnamed)
    return [call.approval or (shared if call.approved else "") for call, _ in calls]


def cover(chat, name, calls):
    """Only the first use of a name says which calls it is for."""
    if name and calls:
        chat.decisions.setdefault(name, Decision(tuple(calls)))


def deny(chat, name):
    chat.decisions[name] = Decision(denied=True)


def in_a_fork(chat):
    return dict.fromkeys(chat.decisions, Decision())


def standing(judge, call, arguments, name):
    decision = judge.chat.decisions.get(name)
    if name and (not call.approved or (decision and decision.denied)):
        return Standing.DENIED
    if not (call.approved and decision):
        return Standing.APPROVED if call.approved else Standing.UNASKED

    def is_this_call(tool, other):
        shared = other.written == arguments.written or other.forms()[-1] == arguments.forms()[-1]
        return tool == call.tool and shared

    runs = [run for run in judge.chat.calls if run.approval == name]
    live = [run for run in runs if run.outcome != FAILED]
    covered = sum(is_this_call(*one) for one in decision.calls)
    used = sum(is_this_call(run.tool, run.arguments) for run in live)
    if used >= covered or len(live) >= len(decision.calls):
        judge.seen["spent in a fork" if not decision.calls else "spent"] += 1
        return Standing.SPENT
    judge.seen["yes given back"] += len(live) < len(runs)
    judge.seen["yes to several calls"] += bool(live)
    return Standing.APPROVED
