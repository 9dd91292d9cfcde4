"""What a caller is told when a request fails."""

import logging

from toollatch.errors import Internal, LatchError
from toollatch.limits import MAX_STATUS_BYTES
from toollatch.messages import error_of
from toollatch.text import clipped

_log = logging.getLogger(__name__)


def as_status(error: Exception) -> LatchError:
    """A new error, whose text fits a trailer. That of an unforeseen one goes only to the log."""
    if isinstance(error, LatchError):
        return error_of(error.code, clipped(str(error), MAX_STATUS_BYTES))
    _log.error("a request failed unexpectedly", exc_info=error)
    return Internal("the sidecar failed, and its log says why: do not run the call")
