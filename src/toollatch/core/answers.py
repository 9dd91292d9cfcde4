"""What requests are answered with, embedded or over gRPC. `Listing` is in its own module."""

import msgspec

from toollatch.core.kinds import Outcome, Reason


class Verdict(msgspec.Struct, frozen=True, gc=False):
    """The answer to one call. It is true only if the call is allowed."""

    tool: str
    allowed: bool
    run: str = ""  # what to record the outcome against
    reason: Reason | None = None  # in shadow mode, set on an allowed call too
    tools: tuple[str, ...] = ()  # the blockers, or the unmet prerequisites
    message: str = ""  # for the model, in place of a result
    replayed: bool = False
    rule: str = ""  # such as "refund.prerequisites", "refund.daily" or "refund.require[0]"
    wants_result: bool = False  # a rule reads the outcome's result, arguments or context
    duplicate_of: str = ""  # with keepResult, the run that this call repeats
    result: str | None = None  # and that run's result, as text
    cause: str = ""  # for the rules' author: why an expression gave no answer
    key: str = ""  # the run's idempotency key, for the tool and never for the model
    by_operator: bool = False  # the approval that is needed, or denied, is not the chat's to give
    approval: str = ""  # the id of the request for it, if one was made

    def __bool__(self) -> bool:
        return self.allowed


class Recorded(msgspec.Struct, frozen=True, gc=False):
    run: str
    violation: Verdict | None = None  # the rule that a call recorded without Admit broke
    warnings: tuple[str, ...] = ()
    outcome: Outcome | None = None  # as it was stored
    retryable: bool = False  # the same call would now be another try of this run, with its key


class Run(msgspec.Struct, frozen=True, gc=False):
    id: str
    tool: str
    outcome: Outcome | None  # None while it is pending
    age: float  # seconds since it ended or, while it is pending, since it started
    reset: bool
    key: str = ""


class HistoryPage(msgspec.Struct, frozen=True):
    runs: tuple[Run, ...]  # oldest first
    next_page_token: str  # empty on the last page
