"""The options of every command that talks to a sidecar."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import toollatch
from toollatch.bounds import DEFAULT_ADDRESS, DEFAULT_TOOLSET
from toollatch.client.tls import TLS
from toollatch.errors import InvalidArgument
from toollatch_sidecar.cli.output import json_option
from toollatch_sidecar.cli.values import FILE, Parsed, option
from toollatch_sidecar.transport.tokens import TOKEN_VARIABLE, read_tokens

_Command = Callable[..., None]
_CLIENT_SETTINGS = ("address", "toolset", "timeout", "tls", "insecure")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,6}|\d{0,6}\.\d+)s?", text) or not (
        seconds := float(text.rstrip("s"))
    ):
        raise InvalidArgument("write a number of seconds above zero, such as 5 or 0.5")
    return seconds


def with_endpoint(command: _Command) -> _Command:
    """Adds the options that say where the sidecar is: passes `address`, `timeout` and `tls`."""

    @option("--address", default=DEFAULT_ADDRESS, help="The sidecar's HOST:PORT or unix:PATH.")
    @option("--timeout", type=Parsed("seconds", _seconds), default="5", help="How long to wait.")
    @option("--tls", is_flag=True, help="Use TLS. Each of the next three implies it.")
    @option("--tls-ca", type=FILE, help="Trust this authority, not the public ones.")
    @option("--client-cert", type=FILE, help="The certificate to present, as PEM.")
    @option("--client-key", type=FILE, help="Its private key.")
    @functools.wraps(command)
    def located(tls: bool, **rest: Any) -> None:
        files = [rest.pop(name) for name in ("tls_ca", "client_cert", "client_key")]
        command(tls=TLS(*files) if tls or any(files) else None, **rest)

    return located


def with_client(command: _Command) -> _Command:
    """Adds every option of a connection, and passes the command a `Client` in their place."""

    @option("--toolset", default=DEFAULT_TOOLSET, help="The toolset's name.")
    @with_endpoint
    @option("--token-file", type=FILE, help=f"Holds the bearer token. Or set {TOKEN_VARIABLE}.")
    @option("--insecure", is_flag=True, help="Send the token without TLS, through a mesh.")
    @functools.wraps(command)
    def connected(token_file: Path | None, **rest: Any) -> None:
        settings = {name: rest.pop(name) for name in _CLIENT_SETTINGS}
        token = next(iter(read_tokens(token_file)), None)
        with toollatch.Client(token=token, **settings) as client:
            command(client, **rest)

    return connected


def client_command(function: _Command) -> click.Command:
    """A command that gets a `Client` and takes --json. Those options follow its own."""
    own = click.command(function).params
    return click.command(params=own)(json_option(with_client(function)))
