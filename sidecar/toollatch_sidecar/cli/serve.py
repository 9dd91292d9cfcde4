import logging
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Literal

import click

from toollatch.bounds import DEFAULT_ADDRESS
from toollatch.core._core import toolset_name
from toollatch.engine.engine import open_engine
from toollatch.errors import InvalidArgument
from toollatch.manifest import parse_duration
from toollatch_sidecar.cli.values import FILE, NotEmptyArgument, Parsed, default_state, option
from toollatch_sidecar.observe.decisions import DecisionLog
from toollatch_sidecar.observe.logs import configure_logging
from toollatch_sidecar.server import Sidecar
from toollatch_sidecar.service.reload import ManifestFile
from toollatch_sidecar.service.webhook import SECRET_VARIABLE, Webhook, parse_url
from toollatch_sidecar.transport.access import Access, ServerTls
from toollatch_sidecar.transport.addresses import Address, TcpAddress, address_of, parse_address
from toollatch_sidecar.transport.sockets import claim_sockets
from toollatch_sidecar.transport.tokens import OPERATOR_TOKEN_VARIABLE, TokenCheck, read_tokens

log = logging.getLogger(__name__)


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i?))?b?", text.lower())
    if not match:
        raise InvalidArgument("write a size such as 512MiB or 2GB")
    number, prefix, binary = match.groups()
    unit: int = (1024 if binary else 1000) ** " kmg".index(prefix or " ")
    return int(float(number) * unit)


_URL = Parsed("url", parse_url)
_ADDRESS = Parsed("address", parse_address)
_ADDRESS_OR_OFF = Parsed("address", lambda text: text if text == "off" else parse_address(text))


@click.command
@click.argument(
    "manifests",
    nargs=-1,
    metavar="[[NAME=]MANIFEST]...",
    envvar="TOOLLATCH_MANIFESTS",
    cls=NotEmptyArgument,
)
@option("--listen", type=_ADDRESS, default=DEFAULT_ADDRESS, help="HOST:PORT or unix:PATH.")
@option("--fast-listen", type=_ADDRESS_OR_OFF, help="The fast lane (127.0.0.1:50052), or 'off'.")
@option("--http-listen", type=_ADDRESS, help="Serve HTTP and JSON here.")
@option("--http-host", "http_hosts", multiple=True, help="A name that HTTP callers know us by.")
@option(
    "--state",
    metavar="memory|PATH|URL",
    help="A SQLite file (one under $XDG_STATE_HOME/toollatch), a redis:// or postgresql:// URL, "
    "or 'memory'.",
)
@option(
    "--retain",
    type=Parsed("duration", parse_duration),
    help="Forget a conversation this long after its last write, such as 30d. By default, never.",
)
@option("--memory-limit", type=Parsed("size", parse_size), help="For conversations, as 512MiB.")
@option("--accept-loss", is_flag=True, help="Use a server that can lose an answered write.")
@option(
    "--trust-server-settings",
    is_flag=True,
    help="Vouch for the settings that a managed server does not let us read.",
)
@option("--token-file", type=FILE, help="Bearer tokens, one a line. Or set TOOLLATCH_TOKEN.")
@option(
    "--operator-token-file",
    type=FILE,
    help="Only these tokens may register, reset, delete, settle or list. "
    f"Or set {OPERATOR_TOKEN_VARIABLE}.",
)
@option("--tls-cert", type=FILE, help="This server's certificate chain, as PEM.")
@option("--tls-key", type=FILE, help="Its private key.")
@option("--client-ca", type=FILE, help="Require client certificates that this authority signed.")
@option("--insecure", is_flag=True, help="Face a network without TLS or tokens, behind a mesh.")
@option("--metrics-listen", type=_ADDRESS, help="Serve Prometheus metrics here.")
@option(
    "--decision-log",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Append every verdict to this file as JSON; '-' is standard output.",
)
@option("--webhook", "webhook_url", type=_URL, help="Post doubts, approvals and budgets here.")
@option("--webhook-secret-file", type=FILE, help=f"Signs them. Or set {SECRET_VARIABLE}.")
@option("--console-url", type=_URL, help="Where people reach the console, for events' links.")
@option("--log-format", type=click.Choice(["text", "json"], False), default="text")
@option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"], False), default="info"
)
def serve(
    manifests: tuple[str, ...],
    listen: Address,
    fast_listen: Address | Literal["off"] | None,
    http_listen: Address | None,
    http_hosts: tuple[str, ...],
    state: str | None,
    token_file: Path | None,
    operator_token_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    client_ca: Path | None,
    insecure: bool,
    metrics_listen: Address | None,
    decision_log: Path | None,
    webhook_url: str | None,
    webhook_secret_file: Path | None,
    console_url: str | None,
    log_format: str,
    log_level: str,
    **store_options: Any,
) -> None:
    """Run the sidecar.

    Each MANIFEST is served as the toolset NAME, or as 'default', and is reloaded when it changes.
    With none, the sidecar waits for `toollatch register`.
    """
    configure_logging(log_format, log_level)
    if (tls_cert or tls_key or client_ca) and not (tls_cert and tls_key):
        raise click.UsageError("TLS needs both --tls-cert and --tls-key.")
    tls = ServerTls(tls_cert, tls_key, client_ca) if tls_cert and tls_key else None
    tokens = read_tokens(token_file), read_tokens(operator_token_file, OPERATOR_TOKEN_VARIABLE)
    access = Access(tls, TokenCheck(*tokens) if any(tokens) else None, insecure)
    files = [ManifestFile(name, path) for name, path in _toolsets(manifests).items()]
    with ExitStack() as held:
        # Addresses come first, so that a sidecar that cannot start touches no state.
        sockets = claim_sockets(held, listen, fast_listen, metrics_listen, access, http_listen)
        if sockets.http and isinstance(http_listen, TcpAddress) and http_listen.local:
            console_url = console_url or f"http{'s' if tls else ''}://{address_of(sockets.http)}"
        secrets = read_tokens(webhook_secret_file, SECRET_VARIABLE)
        webhook = Webhook(webhook_url, secrets, console_url) if webhook_url else None
        decisions = held.enter_context(closing(DecisionLog(decision_log))) if decision_log else None
        state = str(default_state()) if state is None else state
        described = _describe_state(state)
        engine = open_engine(state, **store_options)
        held.callback(engine.close)
        log.info("State is in %s", described)
        Sidecar(engine, files, sockets, access, decisions, http_hosts, webhook).run()


def _toolsets(arguments: Sequence[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for argument in arguments:
        named = "=" in argument and not Path(argument).exists()
        name, path = argument.split("=", 1) if named else ("", argument)
        if not path:  # as from a variable that is not set
            raise click.UsageError(f"{argument!r} names no manifest.")
        if (name := toolset_name(name)) in paths:
            raise click.UsageError(
                f"Two manifests are for the toolset {name!r}. Name each one: NAME=MANIFEST."
            )
        paths[name] = Path(path).expanduser()  # a shell leaves the ~ in my-tools=~/tools.yaml
    return paths


def _describe_state(state: str) -> str:
    if "://" in state:
        # No part of the URL: it may hold a password.
        return "PostgreSQL" if state.startswith("postgres") else "Valkey or Redis"
    if state == "memory":
        return "memory, and is lost when the sidecar stops"
    path = Path(state).expanduser().absolute()
    return str(path) if os.access(path, os.F_OK) else f"{path}, a new file with no history"
