"""What operators are told of a run."""

from tests.contract.model.history import UNKNOWN, Run
from toollatch.rules import Rerun

YES, NO, EITHER = {True}, {False}, {True, False}


def facts_of(call, real_names):
    request = real_names[call.granted_by[-1].id] if call.granted_by else ""
    return {
        "outcome": call.outcome,
        "approved": call.approved or bool(request),
        "approval": request or call.approval,
        "tries": 1 + len(call.earlier_ids),
        "id": call.id,
        "copied": call.copied,
        "conflict": call.conflict,
        "unknown_groups": call.unknown_groups,
    }


def facts_in(record):
    return {
        "outcome": record.outcome,
        "approved": record.approved,
        "approval": record.approval,
        "tries": record.tries,
        "id": record.id,
        "copied": record.copied,
        "conflict": record.conflict is not None,
        "unknown_groups": sorted(record.unknown_groups),
    }


def may_be_listed(judge, call):
    """Whether it is listed as in doubt. What a readOnly run "holds up" is left a little open."""
    if call.copied or not (call.outcome == UNKNOWN or call.unknown_groups):
        return NO
    if not judge.tool(call.tool).read_only:
        return YES
    blockers = {one.tool for tool in judge.rules.tools for one in tool.blocked_by}
    undoers = {one.tool for tool in judge.rules.tools for one in tool.undone_by}
    plans = [*call.plans, *judge.kept.plans(call, judge.entries_of(call))]
    answer = EITHER if call.takes or any(plan.doubts_kept for plan in plans) else NO
    for entry in judge.entries_of(call):
        run, limited = Run(call, entry.name), entry.rerun != Rerun.ALLOWED or entry.max_runs
        counts, blocks = limited and judge.counts(run), entry.name in blockers and judge.blocks(run)
        if run.outcome == UNKNOWN and (counts or blocks):
            judge.seen["read-only run that holds something up"] += 1
            return YES
        if limited or entry.limits or entry.name in blockers | undoers:
            answer = EITHER
    judge.seen["read-only run that holds nothing up"] += answer == NO
    return answer
