"""Bearer tokens: where they come from, and how a request's token is checked."""

import hmac
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Final

from toollatch.errors import InvalidArgument, PermissionDenied, Unauthenticated
from toollatch_sidecar.service.handlers import OPEN, OPERATOR_SERVICE, SERVICE, Signer

TOKEN_VARIABLE: Final = "TOOLLATCH_TOKEN"
OPERATOR_TOKEN_VARIABLE: Final = "TOOLLATCH_OPERATOR_TOKEN"

_OPERATORS_PATHS: Final = (
    f"/{OPERATOR_SERVICE}/",
    *(f"/{SERVICE}/{name}" for name in ("Register", "Reset", "Delete")),
)


def read_tokens(file: Path | None, variable: str = TOKEN_VARIABLE) -> tuple[str, ...]:
    """The tokens in the file or else the environment, one a line. No error quotes them."""
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable)
    if text is None:
        return ()
    source = file or variable
    lines = [line.strip() for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if not re.fullmatch(r"[!-~]*", line):
            raise InvalidArgument(
                f"{source}, line {number}: a token is visible ASCII with no spaces, in UTF-8 text"
            )
    if not any(lines):  # a secret that failed to arrive must not turn the check off
        raise InvalidArgument(f"{source} is empty: put a token in it, or do not set it")
    return tuple(filter(None, lines))


class TokenCheck:
    """An `Authenticator`. Without operators' tokens, an agent may make every request."""

    def __init__(self, agents: Sequence[str], operators: Sequence[str] = ()) -> None:
        self._operators = _names_by_token(operators)
        self._agents = [token.encode() for token in agents]
        if self._operators.keys() & self._agents:
            raise InvalidArgument("a token is both an agent's and an operator's: give each its own")
        self.guards_agents, self.has_operators = bool(agents), bool(operators)

    def __call__(self, authorization: bytes, path: str) -> Signer | None:
        restricted = self._operators and path.startswith(_OPERATORS_PATHS)
        if path in OPEN or not (restricted or self.guards_agents):
            return None
        offered = authorization[7:].strip() if authorization[:7].lower() == b"bearer " else b""
        if _is_among(offered, self._operators):
            name = self._operators[offered]
            return _signer(name, path) if name and restricted else None
        if _is_among(offered, self._agents):
            if not restricted:
                return None
            raise PermissionDenied("the token is an agent's, and this request needs an operator's")
        if offered:
            problem = "the token is wrong"
        elif restricted:
            problem = "this request needs an operator's token"
        else:
            problem = "this sidecar needs a token"
        raise Unauthenticated(f"{problem}: send the header 'authorization: Bearer TOKEN'")


def _names_by_token(lines: Sequence[str]) -> dict[bytes, str]:
    """A whole line is a token too, so that a client can be given the same file."""
    names: dict[bytes, str] = {}
    for line in lines:
        named = re.fullmatch(r"([\w.@+-]{1,64}):(.{16,})", line)
        if ":" in line and not named:
            raise InvalidArgument(
                "an operator's line with a colon is NAME:TOKEN: a name of up to 64 letters, digits "
                "and ._@+-, then 16 or more characters. Put NAME: before a token that holds a colon"
            )
        name, token = named.groups() if named else ("", line)
        if any(names.setdefault(each.encode(), name) != name for each in (token, line)):
            raise InvalidArgument("two operators have the same token: give each their own")
    return names


def _signer(name: str, path: str) -> Signer | None:
    """None for a request that does not say who made it."""
    from toollatch.codec._codec import parsed  # protobuf is slow to import, for a health probe
    from toollatch.v1 import latch_pb2, operator_pb2

    module = latch_pb2 if path.startswith(f"/{SERVICE}/") else operator_pb2
    kind: Any = getattr(module, f"{path.rpartition('/')[2]}Request", None)

    def signed(message: bytes) -> bytes:
        request = parsed(kind, message)
        request.by = name
        return bytes(request.SerializeToString())

    return signed if kind and "by" in kind.DESCRIPTOR.fields_by_name else None


def _is_among(offered: bytes, tokens: Iterable[bytes]) -> bool:
    """In constant time: `any` would stop at the first match."""
    return sum(hmac.compare_digest(offered, token) for token in tokens) > 0
