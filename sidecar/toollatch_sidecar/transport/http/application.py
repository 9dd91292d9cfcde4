"""The ASGI application: static files, and methods as unary calls of the Connect protocol."""

import asyncio
import socket
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from typing import Any, Final, TypeAlias

import msgspec

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.errors import (
    DeadlineExceeded,
    InvalidArgument,
    LatchError,
    ResourceExhausted,
    Unimplemented,
)
from toollatch_sidecar.service.handlers import Methods, Signer
from toollatch_sidecar.service.status import GRPC_STATUSES, as_status
from toollatch_sidecar.transport._transport import inflate
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import address_of
from toollatch_sidecar.transport.http.json_codec import JsonCodec, method_at
from toollatch_sidecar.transport.http.openapi import describe
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.http.server import MEMORY_LIMIT, HttpServer, respond

# By path, the content type and body that a GET gives. They need no token, so they hold no data.
StaticFiles: TypeAlias = Mapping[str, tuple[str, bytes]]

_JSON: Final = b"application/json"
_PROTO: Final = b"application/proto"
_SMALL_BYTES: Final = 64 << 10
# By the Connect protocol's name for an error, which is gRPC's in lower case.
_HTTP_STATUSES: Final = {
    **dict.fromkeys(("invalid_argument", "failed_precondition"), 400),
    "unauthenticated": 401,
    "permission_denied": 403,
    "not_found": 404,
    "resource_exhausted": 429,
    **dict.fromkeys(("unknown", "internal", "data_loss"), 500),
    "unimplemented": 501,
    "unavailable": 503,
    "deadline_exceeded": 504,
}
_FILE_HEADERS: Final = (
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"object-src 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
)


def serve_http(
    sock: socket.socket, methods: Methods, access: Access, hosts: Iterable[str], files: StaticFiles
) -> HttpServer:
    application = Application(methods, files, Origins(address_of(sock), access, hosts), access)
    return HttpServer(sock, application, access.tls.context if access.tls else None)


class Application:
    def __init__(
        self, methods: Methods, files: StaticFiles, origins: Origins, access: Access
    ) -> None:
        openapi = msgspec.json.format(msgspec.json.encode(describe(methods, _HTTP_STATUSES)))
        self._files = {"/openapi.json": ("application/json", openapi), **files}
        self._routes = {path: (methods[path], JsonCodec(method_at(path))) for path in methods}
        self._origins = origins
        self._authenticate = access.authenticate
        self._held = 0  # bytes of the requests being answered, even if their clients have gone

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers, path = dict(scope["headers"]), scope["path"]
        if why := self._origins.objection(headers.get(b"host", b""), headers.get(b"origin")):
            return await _refuse(send, HTTPStatus.FORBIDDEN, "permission_denied", why)
        if path not in self._routes and path not in self._files:
            why = "there is no such method or page: /openapi.json lists the methods"
            return await _refuse(send, HTTPStatus.NOT_FOUND, "unimplemented", why)
        allowed = "POST" if path in self._routes else "GET, HEAD"
        if scope["method"] not in allowed.split(", "):
            why, allow = f"this path takes only {allowed}", (b"allow", allowed.encode())
            return await _refuse(send, HTTPStatus.METHOD_NOT_ALLOWED, "unimplemented", why, allow)
        if path not in self._routes:
            file_type, file = self._files[path]
            return await respond(send, 200, file_type.encode(), file, *_FILE_HEADERS)
        content_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if content_type not in (_JSON, _PROTO):  # no form can send these
            why = "send the header 'content-type: application/json', or application/proto"
            return await _refuse(send, HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "invalid_argument", why)
        try:
            authorization = headers.get(b"authorization", b"")
            signer = self._authenticate(authorization, path) if self._authenticate else None
            timeout = _timeout_in(headers)
            if (body := await _read(receive)) is not None:
                body = _uncompressed(body, headers.get(b"content-encoding", b"identity").lower())
                reply = await self._answer(path, content_type, body, timeout, signer)
                await respond(send, 200, content_type, reply)
        except LatchError as error:
            code = GRPC_STATUSES[error.code].name.lower()
            await _refuse(send, _HTTP_STATUSES[code], code, str(error))

    async def _answer(
        self, path: str, form: bytes, body: bytes, timeout: float | None, sign: Signer | None
    ) -> bytes:
        (handler, codec), size = self._routes[path], len(body)
        self._held += size
        try:
            if size > MAX_REQUEST_BYTES:
                raise InvalidArgument("the request is over 16 MiB: send less at once")
            if self._held > MEMORY_LIMIT and size >= _SMALL_BYTES:
                raise ResourceExhausted("too many large requests are at work: try again later")
            if form == _JSON:
                body = await _converted(codec.request, body)
            reply = handler(sign(body) if sign else body)
            if not isinstance(reply, bytes):
                reply = await asyncio.wait_for(reply, timeout)
            return await _converted(codec.reply, reply) if form == _JSON else reply
        except TimeoutError:
            raise DeadlineExceeded("the call's deadline passed") from None
        except Exception as error:
            raise as_status(error) from None
        finally:
            self._held -= size


async def _converted(convert: Callable[[bytes], bytes], body: bytes) -> bytes:
    """A large body is converted in a thread, so that other requests go on."""
    return convert(body) if len(body) < _SMALL_BYTES else await asyncio.to_thread(convert, body)


def _timeout_in(headers: dict[bytes, bytes]) -> float | None:
    """In seconds. It also checks the protocol's other header."""
    if headers.get(b"connect-protocol-version", b"1") != b"1":
        raise InvalidArgument("connect-protocol-version must be 1")
    timeout = headers.get(b"connect-timeout-ms")
    if timeout and not (timeout.isdigit() and len(timeout) <= 10):
        raise InvalidArgument("connect-timeout-ms must be a number of up to 10 digits")
    return int(timeout) / 1000 if timeout else None


async def _read(receive: Any) -> bytes | None:
    """None if the client has gone: half a request must not be run."""
    body = bytearray()
    while (event := await receive())["type"] == "http.request":
        body += event["body"]
        if len(body) > 2 * MAX_REQUEST_BYTES:
            raise ResourceExhausted("the request is over 32 MiB: send at most 16 MiB at once")
        if not event["more_body"]:
            return bytes(body)
    return None


def _uncompressed(body: bytes, encoding: bytes) -> bytes:
    if encoding == b"identity":
        return body
    if encoding != b"gzip":
        raise Unimplemented("this content-encoding is not supported; use gzip or none")
    return inflate(body, InvalidArgument)


async def _refuse(send: Any, status: int, code: str, why: str, *more: tuple[bytes, bytes]) -> None:
    await respond(send, status, _JSON, msgspec.json.encode({"code": code, "message": why}), *more)
