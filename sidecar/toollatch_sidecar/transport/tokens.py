"""Bearer tokens: where they come from, and how a request's token is checked."""

import hmac
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from toollatch.errors import InvalidArgument, Unauthenticated

TOKEN_VARIABLE: Final = "TOOLLATCH_TOKEN"


def read_tokens(file: Path | None) -> tuple[str, ...]:
    """The tokens in the file or else the environment, one a line. No error quotes them."""
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE)
    if text is None:
        return ()
    source = file or TOKEN_VARIABLE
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
    """An `Authenticator` that takes any of the tokens, in constant time."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._tokens = [token.encode() for token in tokens]

    def __call__(self, authorization: bytes, path: str = "") -> None:
        offered = authorization[7:].strip() if authorization[:7].lower() == b"bearer " else b""
        known = False
        for token in self._tokens:
            known |= hmac.compare_digest(offered, token)
        if not known:
            problem = "the token is wrong" if offered else "this sidecar needs a token"
            raise Unauthenticated(f"{problem}: send the header 'authorization: Bearer TOKEN'")
