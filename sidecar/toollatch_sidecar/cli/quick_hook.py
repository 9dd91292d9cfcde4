"""Starts `toollatch hook` without click or the full client, which take 100 ms to import.

It takes only plain settings, and a sidecar on this machine that answers. Everything else goes to
the `hook` command, so that only that one checks options, retries and explains errors.
"""

import _socket
import os

from toollatch.bounds import DEFAULT_ADDRESS, DEFAULT_TOOLSET
from toollatch.errors import CallFailed, DeadlineExceeded, InvalidArgument, Unavailable
from toollatch.outcomes.agents import HOSTS
from toollatch_sidecar.hosts.hooks import process
from toollatch_sidecar.hosts.hooks.events import HookEvent, is_json_object
from toollatch_sidecar.hosts.hooks.hook import Answer, Hook

_TIMEOUT = 5
_PLAIN = ("address", "toolset", "timeout", "token-file", "conversation", "context")
_FOR_TLS = ("tls", "tls-ca", "client-cert", "client-key", "insecure")


class _NotPlain(Exception):
    pass


def run(arguments: list[str]) -> None:
    def answer(event: HookEvent) -> Answer:
        try:
            return _quickly(event, _options(arguments))
        except _NotPlain:
            return _in_full(event, arguments)

    process.run(answer, _TIMEOUT)


def _in_full(event: HookEvent, arguments: list[str]) -> Answer:
    process.allow_for(_TIMEOUT)
    import click

    from toollatch_sidecar.cli.hook import hook

    os.environ.setdefault("GRPC_VERBOSITY", "none")
    try:
        with hook.make_context("toollatch hook", arguments, obj=event) as invocation:
            hook.invoke(invocation)
    except click.ClickException as error:
        raise InvalidArgument(error.format_message()) from None
    answer: Answer = invocation.meta["answer"]
    return answer


def _quickly(event: HookEvent, options: dict[str, str]) -> Answer:
    address = options.get("address", DEFAULT_ADDRESS)
    timeout = _whole(options.get("timeout", str(_TIMEOUT)).removesuffix(".0"))
    authorization = _authorization(options.get("token-file"))
    link = None

    def send(path: str, request: bytes) -> bytes:
        nonlocal link
        try:
            if link is None:
                from toollatch.client._client import Link  # here, a broken build blocks the call

                link = Link(_connect(address, timeout))  # type: ignore[arg-type]
                link.authorize(authorization)
            return link.call(path.encode(), request, timeout)
        except (CallFailed, OSError) as failure:
            code = getattr(failure, "code", None)
            if isinstance(failure, TimeoutError) or code == DeadlineExceeded.code:
                raise Unavailable(f"no answer from toollatch at {address}: {failure}") from None
            raise _NotPlain from None

    process.allow_for(timeout)
    toolset = options.get("toolset", DEFAULT_TOOLSET)
    rest = map(options.get, ("conversation", "context", "host"))
    return Hook(event, send, address, toolset, *rest).answer()


def _options(arguments: list[str]) -> dict[str, str]:
    options = {
        name: os.environ[variable]
        for name in (*_PLAIN, *_FOR_TLS)
        if (variable := f"TOOLLATCH_{name.upper().replace('-', '_')}") in os.environ
    }
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        _require(name.startswith("--"))
        options[name[2:]] = value if equals else next(rest, "")
    for name, value in options.items():
        _require(value in HOSTS if name == "host" else name in _PLAIN and value.strip())
    _require(is_json_object(options.get("context", "{}")))
    return options


def _authorization(file: str | None) -> bytes | None:
    token = os.environb.get(b"TOOLLATCH_TOKEN")
    if file:
        _require(os.path.isfile(file) and os.access(file, os.R_OK))
        with open(file, "rb") as tokens:
            token = tokens.readline()
    if token is None:
        return None
    token = token.strip()
    _require(token and all(ord("!") <= byte <= ord("~") for byte in token))
    return b"Bearer " + token


def _connect(address: str, timeout: float) -> _socket.socket:
    host, _, rest = address.partition(":")
    if host == "unix":
        _require(not rest.startswith("//") and "%" not in rest)
        connection = _socket.socket(_socket.AF_UNIX)
        target: str | tuple[bytes, int] = rest
    else:
        _require(host in ("127.0.0.1", "localhost") and _whole(rest) < 65536)
        connection = _socket.socket(_socket.AF_INET)
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, True)
        target = (b"127.0.0.1", int(rest))  # as text, it would load the IDNA codec
    connection.settimeout(timeout)
    connection.connect(target)
    return connection


def _whole(text: str) -> int:
    _require(text.isascii() and text.isdigit() and len(text) <= 5 and int(text))
    return int(text)


def _require(plain: object) -> None:
    if not plain:
        raise _NotPlain
