"""How an error goes out: as the headers of a trailers-only response."""

import logging
import traceback
from typing import Final
from urllib.parse import quote, unquote

from toollatch.errors import Internal, LatchError

log = logging.getLogger(__name__)

# Encoding can triple a text, and clients start to drop metadata at 8 KiB.
MAX_ENCODED_BYTES: Final = 7 << 10
_UNESCAPED: Final = bytes(range(0x20, 0x7F)).replace(b"%", b"")


class DeadlineExceeded(LatchError):
    code = 4


class Unimplemented(LatchError):
    code = 12


class NotPost(Internal):
    pass


class NotGrpc(Internal):
    pass


# What is not gRPC must not look like a success to a plain HTTP client.
_HTTP_STATUS: Final[dict[type[LatchError], bytes]] = {NotPost: b"405", NotGrpc: b"415"}


def error_headers(error: BaseException) -> list[tuple[bytes, bytes]]:
    if not isinstance(error, LatchError):
        # Its text may quote the request, so it reaches neither the client nor the log.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("a call on the fast lane raised %s\n%s", type(error).__name__, where)
        error = Internal("internal error; see the sidecar's log")
    return [
        (b":status", _HTTP_STATUS.get(type(error), b"200")),
        (b"content-type", b"application/grpc"),
        (b"grpc-accept-encoding", b"identity,deflate,gzip"),
        (b"grpc-status", b"%d" % error.code),
        (b"grpc-message", _percent_encode(str(error))),
    ]


def _percent_encode(text: str) -> bytes:
    encoded = quote(text, _UNESCAPED, errors="replace")
    if len(encoded) > MAX_ENCODED_BYTES:
        cut = encoded[: MAX_ENCODED_BYTES - 3]
        whole_escapes = cut[:-2] + cut[-2:].partition("%")[0]
        encoded = quote(unquote(whole_escapes, errors="ignore"), _UNESCAPED) + "..."
    return encoded.strip().encode()  # HTTP/2 forbids a space at either end of a value
