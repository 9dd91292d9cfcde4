"""What a caller is told when a request fails."""

import logging
import traceback
from urllib.parse import quote

import grpc

from toollatch.bounds import MAX_STATUS_BYTES
from toollatch.errors import Internal, LatchError, error_of
from toollatch.text import clipped

GRPC_STATUSES = {status.value[0]: status for status in grpc.StatusCode}  # by an error's code

# Percent-encoding can triple a text, and clients start to drop metadata at 8 KiB.
_MAX_ENCODED_BYTES = 7 << 10
_UNESCAPED = bytes(range(0x20, 0x7F)).replace(b"%", b"")

_log = logging.getLogger(__name__)


def as_status(error: BaseException) -> LatchError:
    """A new error, whose text fits a trailer."""
    if isinstance(error, LatchError):
        return error_of(error.code, _fitted(str(error)))
    # An unforeseen error's text may quote the request, so it reaches neither client nor log.
    where = "".join(traceback.format_tb(error.__traceback__))
    _log.error("a request raised %s\n%s", type(error).__name__, where)
    return Internal("the sidecar failed, and its log says where: do not run the call")


def percent_encoded(text: str) -> str:
    """As in the `grpc-message` trailer."""
    return quote(text, _UNESCAPED)


def _fitted(text: str) -> str:
    fitted = clipped(text, MAX_STATUS_BYTES)
    if len(percent_encoded(fitted)) <= _MAX_ENCODED_BYTES:
        return fitted
    return clipped(text, _MAX_ENCODED_BYTES // 3 - 20) + " and more"
