"""What a model is told when a call is refused: what, why, and what to do. No argument values."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, TypeAlias

import msgspec

from toollatch.core.kinds import Outcome
from toollatch.text import clipped, quoted

MAX_MESSAGE_BYTES: Final = 2048
MAX_CAUSE_BYTES: Final = 512  # also of a warning
MAX_WARNINGS: Final = 8
SAFE_TO_REPEAT: Final = "It is safe to repeat this call with exactly the same arguments."
_MOST_NAMED: Final = 6

Same: TypeAlias = Sequence[tuple[str, str]]  # arguments that match: (this call's, the other's)


class Obstacle(msgspec.Struct, gc=False):
    """A run that counts or blocks."""

    tool: str
    outcome: int  # 0 while it is pending
    same: Same
    wait: float  # seconds until time clears it; 0 if time will not
    cleared_by: list[str]  # the tools whose runs would
    message: str = ""  # the author's, on a blocker


class Need(msgspec.Struct, gc=False):
    """One way to meet a prerequisite."""

    tool: str
    same: Same
    event: bool
    covers: Sequence[str]  # if it is a group
    data: str  # the JSON that may hold a group's description
    absent: bool = False  # the call lacks an argument in `same`
    running: bool = False
    expired: bool = False
    undone_by: str = ""
    undoer_running: bool = False
    message: str = ""  # the author's


def _refusal(tool: str, why: str) -> str:
    return clipped(f"The call to {quoted(tool)} was refused: {why}", MAX_MESSAGE_BYTES)


def _always(why: str) -> Callable[[str], str]:
    return partial(_refusal, why=why)


unknown_tool = _always("there is no such tool. Use one of the tools that you were given.")
paused = _always("an operator has paused it. Do not try it again now.")
condition_failed = _always("it does not meet a condition of this tool. Do not repeat it unchanged.")
not_judged = _always(
    "a rule could not be checked, since a value that it needs is missing or of the wrong type. "
    "Check the arguments, and look up first what the call refers to."
)
same_in_another_context = _always(
    "the same call, made for something else, may already have taken effect."
)
approval_needed = _always("a person must approve this exact call. Ask for approval first.")
approval_spent = _always("its approval has been used. Another call needs a new approval.")
operator_needed = _always(
    "it awaits the approval of an operator, who is not in this chat. "
    "Once that is given, make exactly the same call again."
)
too_many_requests = _always(
    "it needs an operator's approval, and too many calls await one already."
)
too_large_to_approve = _always("it needs an operator's approval, and its arguments are too long.")


def bad_arguments(tool: str, problem: str) -> str:
    return _refusal(tool, f"its arguments are bad: {problem}. Send them as one JSON object.")


def run_limit(tool: str, limit: int, run: Obstacle) -> str:
    it = "it" if run.tool == tool else f"it counts as {quoted(run.tool)}, which"
    if limit == 1:
        why = f"{it} {_happened(run)}, and may not run twice"
    else:
        why = f"{it} has reached its limit of {limit} runs"
        if run.outcome != Outcome.SUCCEEDED:
            why += f", one of which {_happened(run)}"
    return _refusal(tool, f"{why}. {_remedy(run)}")


def same_parameters(tool: str, run: Obstacle) -> str:
    same = _the_same(run.same) or " with the same arguments"
    call = "a call" if run.tool == tool else f"a call that counts as {quoted(run.tool)}"
    return _refusal(tool, f"{call}{same} {_happened(run)}. {_remedy(run)}")


def limit_reached(tool: str, limit: str, wait: float, running: bool) -> str:
    """`wait` is 0 unless time is known to make room; `running` says that pending runs may."""
    remedy = "Do not try this call again."
    if wait:
        remedy = f"It can be tried again in {_span(wait)}."
    elif running:
        remedy = "Wait for the calls that are still running."
    return _refusal(tool, f"it would pass the limit {quoted(limit)}. {remedy}")


def in_doubt(tool: str, name: str, writer: str, pending: bool) -> str:
    why = f"it depends on {quoted(name)}, which a call of {quoted(writer)} may have changed"
    if pending:
        return _refusal(tool, f"{why}. That call is still running: wait for it, then try again.")
    return _refusal(tool, f"{why}. Its outcome is unknown: look the value up again, then retry.")


def blocked(tool: str, blockers: Sequence[Obstacle]) -> str:
    messages = [blocker.message for blocker in blockers if blocker.message]
    if not (blockers := [blocker for blocker in blockers if not blocker.message]):
        return _joined(messages)
    causes = [f"{quoted(b.tool)}{_the_same(b.same)}, which {_happened(b)}" for b in blockers]
    # The advice must clear them all, so it is that of the blocker that lasts longest.
    lasting = max(blockers, key=lambda b: (b.wait or math.inf, bool(b.outcome), not b.cleared_by))
    why = f"it is blocked by {_series(causes, 'and')}. {_remedy(lasting)}"
    return _joined([_refusal(tool, why), *messages])


def prerequisites_running(tool: str, unmet: Sequence[Sequence[Need]]) -> str:
    running = dict.fromkeys(quoted(need.tool) for needs in unmet for need in needs if need.running)
    return _refusal(
        tool,
        f"it needs {_series(list(running), 'and')}, still running. "
        "Wait for the result, then call it again.",
    )


def prerequisites_missing(tool: str, unmet: Sequence[Sequence[Need]]) -> str:
    messages = [need.message for needs in unmet for need in needs if need.message]
    if not (unmet := [needs for needs in unmet if not any(need.message for need in needs)]):
        return _joined(messages)
    steps = [_series([_step(need) for need in needs], "or") for needs in unmet]
    if len(steps) > 1:
        steps = [f"either {s}" if len(n) > 1 else s for s, n in zip(steps, unmet, strict=True)]
    why = f"a prerequisite is missing. First {_series(steps, 'and')}, then retry."
    return _joined([_refusal(tool, why), *messages])


def approval_denied(tool: str, note: str = "") -> str:
    return _refusal(tool, f"a person declined it. Do not try this call again. {note}".rstrip())


def _joined(messages: list[str]) -> str:
    return clipped(" ".join(dict.fromkeys(messages)), MAX_MESSAGE_BYTES)


def _happened(run: Obstacle) -> str:
    if run.outcome == Outcome.SUCCEEDED:
        return "is already done"
    if run.outcome == Outcome.UNKNOWN:
        return "may have happened (its outcome is unknown)"
    return "is still running"


def _remedy(run: Obstacle) -> str:
    if not run.outcome:
        return "Wait for that result instead of calling again."
    check = "Check whether it took effect. " if run.outcome == Outcome.UNKNOWN else ""
    ways = [f"in {_span(run.wait)}"] if run.wait else []
    if run.cleared_by:
        ways.append(f"after {_series([quoted(tool) for tool in run.cleared_by], 'or')}")
    if ways:
        return f"{check}It can be tried again {' or '.join(ways)}."
    return f"{check}Do not try this call again."


def _step(need: Need) -> str:
    verb = "wait for" if need.event or need.running else "call"
    step = f"{verb} {quoted(need.tool)}"
    if need.covers and not need.running:
        tools = _series([quoted(name) for name in need.covers], "or")
        step = f"make a call of {tools} that counts as {quoted(need.tool)}"
        if isinstance(description := msgspec.json.decode(need.data).get("description"), str):
            step += f" ({clipped(description.rstrip('. '), 300)})"
    step += _the_same(need.same)
    if need.absent:
        return f"{step} (an argument that this call leaves out)"
    if need.running:
        return f"{step} (still running)"
    if need.undoer_running:
        return f"{step} again once {quoted(need.undone_by)} has ended (it undoes the earlier run)"
    if need.undone_by:
        return f"{step} again ({quoted(need.undone_by)} undid the earlier run)"
    return f"{step} again (the earlier run has expired)" if need.expired else step


def _the_same(same: Same) -> str:
    matches = [
        f"the same {quoted(own)}" if own == other else f"this {quoted(own)} as its {quoted(other)}"
        for own, other in same
    ]
    return f" with {_series(matches, 'and')}" if matches else ""


def _series(items: list[str], joiner: str) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {joiner} {items[-1]}"


def _span(seconds: float) -> str:
    """Rounded up, so that waiting that long is enough."""
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("second", 1))
    count = math.ceil(seconds / size)
    return f"{count} {unit}{'' if count == 1 else 's'}"
