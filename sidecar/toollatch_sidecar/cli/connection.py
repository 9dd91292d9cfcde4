"""The options of every command that talks to a sidecar."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from toollatch import TLS, Client
from toollatch.limits import DEFAULT_TOOLSET
from toollatch_sidecar.cli.values import FILE, option
from toollatch_sidecar.tokens import TOKEN_VARIABLE, read_tokens

_OPTIONS = (
    option("--address", default="127.0.0.1:50051", help="The sidecar's HOST:PORT or unix:PATH."),
    option("--toolset", default=DEFAULT_TOOLSET, help="The toolset's name."),
    option(
        "--timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        default=5,
        metavar="SECONDS",
        help="How long to wait for an answer.",
    ),
    option("--token-file", type=FILE, help=f"Holds the bearer token. Or set {TOKEN_VARIABLE}."),
    option("--tls", is_flag=True, help="Use TLS. Each of the next three implies it."),
    option("--tls-ca", type=FILE, help="Trust this authority, not the public ones."),
    option("--client-cert", type=FILE, help="The certificate to present, as PEM."),
    option("--client-key", type=FILE, help="Its private key."),
)


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the connection's options, and passes the command a `Client` in their place."""

    @functools.wraps(command)
    def connected(
        address: str,
        toolset: str,
        timeout: float,
        token_file: Path | None,
        tls: bool,
        tls_ca: Path | None,
        client_cert: Path | None,
        client_key: Path | None,
        **arguments: Any,
    ) -> None:
        if bool(client_cert) != bool(client_key):
            raise click.UsageError("Give both --client-cert and --client-key.")
        secure = tls or tls_ca or client_cert
        has_token = token_file or os.environ.get(TOKEN_VARIABLE)
        with Client(
            address,
            toolset=toolset,
            timeout=timeout,
            token=read_tokens(token_file)[0] if has_token else None,
            tls=TLS(ca=tls_ca, cert=client_cert, key=client_key) if secure else None,
        ) as client:
            command(client, **arguments)

    for add_option in reversed(_OPTIONS):
        connected = add_option(connected)
    return connected
