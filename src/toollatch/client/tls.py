"""A client's TLS settings."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeAlias

from toollatch.errors import InvalidArgument

Pem: TypeAlias = str | os.PathLike[str] | bytes


class TLS:
    """Each of these is a PEM file's path, or its bytes.

    `ca` signed the sidecar's certificate; without it, gRPC's own roots are trusted. `cert` and
    `key` are a client certificate.
    """

    def __init__(self, ca: Pem | None = None, cert: Pem | None = None, key: Pem | None = None):
        if (cert is None) != (key is None):
            raise InvalidArgument("a client certificate needs both cert and key")
        self.ca = _read("ca", ca)
        self.cert = _read("cert", cert)
        self.key = _read("key", key)

    def __repr__(self) -> str:
        return f"TLS({', '.join(f'{name}=...' for name, pem in vars(self).items() if pem)})"


def _read(name: str, source: Pem | None) -> bytes | None:
    if source is None:
        return None
    if isinstance(source, bytes):
        pem = source
    elif "-----BEGIN" in str(source):  # the text itself, which no error may quote
        pem = str(source).encode()
    else:
        try:
            pem = Path(source).read_bytes()
        except OSError as error:
            raise InvalidArgument(
                f"cannot read the TLS {name} {source}: {error.strerror}"
            ) from None
    if b"-----BEGIN" not in pem:
        raise InvalidArgument(f"the TLS {name} is not PEM text in ASCII")
    if b"ENCRYPTED" in pem:  # gRPC would only fail to connect
        raise InvalidArgument(f"the TLS {name} is encrypted: give one with no passphrase")
    return b"\n".join(pem.removeprefix(BOM_UTF8).splitlines()) + b"\n"
