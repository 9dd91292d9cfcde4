"""How an error goes out: as the headers of a trailers-only response."""

from typing import Final

from toollatch.errors import Internal, LatchError
from toollatch_sidecar.service.status import as_status, percent_encoded


class Unimplemented(LatchError):
    code = 12


class NotPost(Internal):
    pass


class NotGrpc(Internal):
    pass


# What is not gRPC must not look like a success to a plain HTTP client.
_HTTP_STATUS: Final[dict[type, bytes]] = {NotPost: b"405", NotGrpc: b"415"}


def error_headers(error: BaseException) -> list[tuple[bytes, bytes]]:
    status = as_status(error)
    code = error.code if isinstance(error, LatchError) else status.code
    text = percent_encoded(str(status)).strip()  # HTTP/2 forbids a space at either end of a value
    return [
        (b":status", _HTTP_STATUS.get(type(error), b"200")),
        (b"content-type", b"application/grpc"),
        (b"grpc-accept-encoding", b"identity,deflate,gzip"),
        (b"grpc-status", b"%d" % code),
        (b"grpc-message", text.encode()),
    ]
