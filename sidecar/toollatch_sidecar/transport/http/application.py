"""The ASGI application: who may ask, and whether a method or a page answers."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Final, TypeAlias

import msgspec

from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.errors import InvalidArgument, LatchError, ResourceExhausted
from toollatch_sidecar.service.handlers import Authenticator, Handler, Methods
from toollatch_sidecar.service.status import DeadlineExceeded, as_status
from toollatch_sidecar.transport.http.connect import Connect
from toollatch_sidecar.transport.http.contract import method_at
from toollatch_sidecar.transport.http.json_codec import JsonCodec
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.http.server import MEMORY_LIMIT

_Headers: TypeAlias = dict[bytes, bytes]

_JSON: Final = b"application/json"
_PROTO: Final = b"application/proto"
_SMALL_BYTES: Final = 64 << 10
_PAGE_HEADERS: Final = (
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"object-src 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
)


@dataclass(frozen=True)
class Page:
    """What a GET of one path gives. It needs no token, so it holds no data."""

    content_type: str
    body: bytes


class Application:
    def __init__(
        self,
        methods: Methods,
        pages: Mapping[str, Page],
        origins: Origins,
        authenticate: Authenticator | None,
    ) -> None:
        work = _Work()
        self._routes = {path: _Route(path, handler, work) for path, handler in methods.items()}
        self._connect = Connect({path: route.answer for path, route in self._routes.items()})
        self._pages = pages
        self._origins = origins
        self._authenticate = authenticate

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers, path = dict(scope["headers"]), scope["path"]
        if why := self._origins.objection(headers.get(b"host", b""), headers.get(b"origin")):
            return await _refuse(send, HTTPStatus.FORBIDDEN, "permission_denied", why)
        if (route := self._routes.get(path)) is None:
            return await self._serve_page(scope, send)
        if scope["method"] != "POST":
            return await _refuse_method(send, "POST")
        content_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if content_type not in (_JSON, _PROTO):  # no form can send these
            why = "send the header 'content-type: application/json', or application/proto"
            return await _refuse(send, HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "invalid_argument", why)
        try:
            if self._authenticate:
                self._authenticate(headers.get(b"authorization", b""), path)
            if not _is_plain(headers):
                # Compressing a large reply would hold up every other request.
                headers.pop(b"accept-encoding", None)
                return await self._connect(scope | {"headers": headers.items()}, receive, send)
            if (body := await _read(receive)) is not None:
                reply = await route.answer(content_type, body, headers.get(b"connect-timeout-ms"))
                await _respond(send, 200, content_type, reply)
        except LatchError as error:
            await self._connect.fail(scope, send, error)

    async def _serve_page(self, scope: Any, send: Any) -> None:
        if (page := self._pages.get(scope["path"])) is None:
            why = "there is no such method or page: /openapi.json lists the methods"
            await _refuse(send, HTTPStatus.NOT_FOUND, "unimplemented", why)
        elif scope["method"] in ("GET", "HEAD"):
            await _respond(send, 200, page.content_type.encode(), page.body, *_PAGE_HEADERS)
        else:
            await _refuse_method(send, "GET, HEAD")


@dataclass
class _Work:
    held: int = 0  # bytes of the requests that are being answered, even if their clients have gone


class _Route:
    def __init__(self, path: str, handler: Handler, work: _Work) -> None:
        self._work = work
        self._handler = handler
        self._json = JsonCodec(method_at(path))

    async def answer(self, content_type: bytes, body: bytes, timeout: bytes | None = None) -> bytes:
        size = len(body)
        self._work.held += size
        try:
            if size > MAX_REQUEST_BYTES:
                raise InvalidArgument("the request is over 16 MiB: send less at once")
            if self._work.held > MEMORY_LIMIT and size >= _SMALL_BYTES:
                raise ResourceExhausted("too many large requests are at work: try again later")
            if content_type == _JSON:
                body = await _converted(self._json.request, body)
            reply = self._handler(body)
            if not isinstance(reply, bytes):
                reply = await asyncio.wait_for(reply, int(timeout) / 1000 if timeout else None)
            return await _converted(self._json.reply, reply) if content_type == _JSON else reply
        except TimeoutError:
            raise DeadlineExceeded("the call's deadline passed") from None
        except Exception as error:
            raise as_status(error) from None
        finally:
            self._work.held -= size


async def _converted(convert: Callable[[bytes], bytes], body: bytes) -> bytes:
    """A large body is converted in a thread, so that other requests go on."""
    return convert(body) if len(body) < _SMALL_BYTES else await asyncio.to_thread(convert, body)


def _is_plain(headers: _Headers) -> bool:
    """Whether the protocol comes down to a small body in and a body out.

    Nearly every request is such, and is answered much sooner without the library's layers.
    """
    timeout = headers.get(b"connect-timeout-ms", b"1")
    return (
        int(headers.get(b"content-length", _SMALL_BYTES)) < _SMALL_BYTES
        and b"content-encoding" not in headers
        and headers.get(b"connect-protocol-version", b"1") == b"1"
        and timeout.isdigit()
        and len(timeout) <= 10
    )


async def _read(receive: Any) -> bytes | None:
    """None if the client has gone: half a request must not be run."""
    body = b""
    while (event := await receive())["type"] == "http.request":
        body += bytes(event["body"])
        if not event["more_body"]:
            return body
    return None


async def _respond(
    send: Any, status: int, content_type: bytes, body: bytes, *more: tuple[bytes, bytes]
) -> None:
    headers = [(b"content-type", content_type), (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def _refuse(send: Any, status: int, code: str, why: str, *more: tuple[bytes, bytes]) -> None:
    await _respond(send, status, _JSON, msgspec.json.encode({"code": code, "message": why}), *more)


async def _refuse_method(send: Any, allowed: str) -> None:
    status, allow = HTTPStatus.METHOD_NOT_ALLOWED, (b"allow", allowed.encode())
    await _refuse(send, status, "unimplemented", f"this path takes only {allowed}", allow)
