"""How an error goes out: as the headers of a trailers-only response."""

from toollatch.errors import Internal, LatchError
from toollatch_sidecar.service.status import as_status, percent_encoded


class NotGrpc(Internal):
    """It has an HTTP status of its own, so that a plain HTTP client does not see a success."""

    def __init__(self, http_status: bytes, message: str) -> None:
        super().__init__(message)
        self.http_status = http_status


def error_headers(error: BaseException) -> list[tuple[bytes, bytes]]:
    status = as_status(error)
    code = error.code if isinstance(error, LatchError) else status.code
    text = percent_encoded(str(status)).strip()  # HTTP/2 forbids a space at either end of a value
    return [
        (b":status", error.http_status if isinstance(error, NotGrpc) else b"200"),
        (b"content-type", b"application/grpc"),
        (b"grpc-accept-encoding", b"identity,deflate,gzip"),
        (b"grpc-status", b"%d" % code),
        (b"grpc-message", text.encode()),
    ]
