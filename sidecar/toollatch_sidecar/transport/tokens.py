"""Bearer tokens: where they come from, and how a request's token is checked."""

import hmac
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from toollatch.errors import InvalidArgument, PermissionDenied, Unauthenticated
from toollatch_sidecar.service.handlers import OPEN, OPERATOR_SERVICE, SERVICE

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
        if set(agents) & set(operators):
            raise InvalidArgument("a token is both an agent's and an operator's: give each its own")
        self.guards_agents, self.has_operators = bool(agents), bool(operators)
        self._operators = [token.encode() for token in operators]
        self._all = [token.encode() for token in (*agents, *operators)]

    def __call__(self, authorization: bytes, path: str) -> None:
        restricted = self._operators and path.startswith(_OPERATORS_PATHS)
        if path in OPEN or not (restricted or self.guards_agents):
            return
        offered = authorization[7:].strip() if authorization[:7].lower() == b"bearer " else b""
        if _is_among(offered, self._operators if restricted else self._all):
            return
        if _is_among(offered, self._all):
            raise PermissionDenied("the token is an agent's, and this request needs an operator's")
        if offered:
            problem = "the token is wrong"
        elif restricted:
            problem = "this request needs an operator's token"
        else:
            problem = "this sidecar needs a token"
        raise Unauthenticated(f"{problem}: send the header 'authorization: Bearer TOKEN'")


def _is_among(offered: bytes, tokens: Sequence[bytes]) -> bool:
    """In constant time: `any` would stop at the first match."""
    return sum(hmac.compare_digest(offered, token) for token in tokens) > 0
