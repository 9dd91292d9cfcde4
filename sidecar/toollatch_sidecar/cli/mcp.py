import asyncio
import importlib.util
import logging
import re
import shutil
import signal
from collections.abc import Awaitable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from toollatch import Client, Latch
from toollatch.errors import InvalidArgument
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.exits import Failure
from toollatch_sidecar.cli.hook import context_option
from toollatch_sidecar.cli.values import FILE, Parsed, option, text_option
from toollatch_sidecar.observe.logs import configure_logging
from toollatch_sidecar.transport.addresses import Address, claim, parse_address


def _header(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([\w-]+): *([ -~]+)", text, re.ASCII)):
        raise InvalidArgument("write NAME: VALUE, in ASCII")
    return match[1], match[2]


class _Headers(Parsed):
    envvar_list_splitter = "\n"


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("server", nargs=-1, required=True, metavar="-- COMMAND... | URL")
@option("--conversation", metavar="ID", help="The conversation of every call.")
@option("--conversation-meta", metavar="KEY", help="Or: the key of a call's _meta that names it.")
@option("--conversation-header", metavar="NAME", help="Or, with --listen: the header that does.")
@context_option
@click.option("--manifest", type=FILE, help="Judge calls by this file, with no sidecar.")
@text_option(
    "--state", metavar="memory|PATH|URL", help="With --manifest: where the history is kept."
)
@click.option(
    "--listen",
    type=Parsed("address", parse_address),
    help="Serve streamable HTTP at this local address, in place of stdio.",
)
@option(
    "--server-header",
    "server_headers",
    type=_Headers("header", _header),
    multiple=True,
    help="'NAME: VALUE', for a server at a URL.",
)
@click.option("--no-hide", is_flag=True, help="Always list every tool, and only refuse.")
@with_client
def mcp(
    client: Client,
    server: tuple[str, ...],
    conversation: str | None,
    conversation_meta: str | None,
    conversation_header: str | None,
    context: str | None,
    manifest: Path | None,
    state: str | None,
    listen: Address | None,
    server_headers: tuple[tuple[str, str], ...],
    no_hide: bool,
) -> None:
    """Stand in front of an MCP server, and judge its tools' calls.

    COMMAND starts a server that speaks on stdio. URL is one that speaks streamable HTTP.
    """
    sources = conversation, conversation_meta, conversation_header
    is_url = re.match("https?://", server[0], re.IGNORECASE)
    if sum(map(bool, sources)) != 1:
        raise click.UsageError(
            "Give one of --conversation, --conversation-meta and --conversation-header. "
            "There is no default, since a restart must not let a tool run again."
        )
    if conversation_header and not listen:
        raise click.UsageError("--conversation-header goes with --listen: stdio has no headers.")
    if bool(manifest) != bool(state):
        raise click.UsageError("--manifest and --state go together, in place of a sidecar.")
    given = click.get_current_context().get_parameter_source("address")
    if manifest and given is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --address or --manifest, not both.")
    if listen and not listen.local:
        raise click.UsageError("--listen checks no credentials, so it takes only a local address.")
    if is_url and len(server) > 1:
        raise click.UsageError("Nothing may follow the URL: put the options before it.")
    if not (is_url or shutil.which(server[0])):
        raise Failure(f"cannot start the server: there is no program {server[0]!r}")
    if importlib.util.find_spec("mcp") is None:
        raise Failure("the proxy needs the MCP SDK: pip install 'toollatch[mcp]'")

    import uvloop

    from toollatch.integrations.adapter import AdapterContext
    from toollatch_sidecar.hosts.mcp.conversations import Conversations
    from toollatch_sidecar.hosts.mcp.sdk import mend_sdk
    from toollatch_sidecar.hosts.mcp.stdio import serve_stdio
    from toollatch_sidecar.hosts.mcp.upstream import by_command, by_url

    configure_logging("text", "warning")
    logging.getLogger("toollatch_sidecar").setLevel(logging.INFO)
    mend_sdk()
    client.conversation(conversation or "any", context=context)  # checks them
    headers = dict(server_headers)
    connect = partial(by_url, server[0], headers) if is_url else partial(by_command, server)
    with ExitStack() as held:
        sock = held.enter_context(claim(listen, "--listen")) if listen else None
        latch: Latch | Client = client
        if manifest and state:
            latch = held.enter_context(Latch(manifest, state=state, toolset=client.toolset))
        # For a file with one client, a thread would cost as much as a commit.
        blocking = bool(state and not listen and "://" not in state)
        adapter = AdapterContext(latch, blocking, context=context)
        conversations = Conversations(adapter.chat, *sources, hide=not no_hide)
        if sock:
            from toollatch_sidecar.hosts.mcp.http import serve_http

            uvloop.run(_until_signalled(serve_http(sock, connect, conversations)))
        else:
            uvloop.run(_until_signalled(serve_stdio(connect, conversations)))


async def _until_signalled(serving: Awaitable[None]) -> None:
    """A signal cancels it, so that it can record its open calls and end its server."""
    import anyio

    with anyio.CancelScope() as scope:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, scope.cancel)
        await serving
