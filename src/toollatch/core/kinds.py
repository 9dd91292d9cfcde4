"""The enumerations, numbered as in the gRPC contract."""

from enum import IntEnum


class Outcome(IntEnum):
    SUCCEEDED = 1
    FAILED = 2  # it certainly had no effect
    UNKNOWN = 3  # it may have had an effect


OUTCOMES = {int(outcome): outcome for outcome in Outcome}  # quicker than calling the class


class Reason(IntEnum):
    """Why a call is refused. A verdict gives the first that applies."""

    UNKNOWN_TOOL = 1
    BAD_ARGUMENTS = 2
    RUN_LIMIT = 3
    SAME_PARAMETERS = 4
    BLOCKED = 5
    PREREQUISITES_RUNNING = 6
    PREREQUISITES_MISSING = 7
    APPROVAL_NEEDED = 8
    LIMIT_REACHED = 9
    CONDITION_FAILED = 10
    APPROVAL_DENIED = 11
    PAUSED = 12
