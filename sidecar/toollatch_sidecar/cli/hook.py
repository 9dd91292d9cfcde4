import json
import shlex
import sys
from functools import partial
from pathlib import Path

import click

from toollatch import Client
from toollatch.errors import InvalidArgument, LatchError
from toollatch.outcomes.agents import HOSTS
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.values import Parsed, option
from toollatch_sidecar.hosts.hooks import process
from toollatch_sidecar.hosts.hooks.events import is_json_object
from toollatch_sidecar.hosts.hooks.hook import Hook, unhooked_rules
from toollatch_sidecar.hosts.hooks.requests import Requests
from toollatch_sidecar.hosts.hooks.settings import GAPS, host_settings


def _context(text: str) -> str:
    """Checked here, since the sidecar parses it only once an expression reads it."""
    if not is_json_object(text):
        raise InvalidArgument('write a JSON object, such as {"user": "ada"}')
    return text


CONTEXT = Parsed("json", _context)
context_option = option("--context", type=CONTEXT, help="An object for expressions to read.")


@click.command
@click.option("--print-config", type=click.Choice(HOSTS), help="Print this host's settings.")
@click.option("--host", type=click.Choice(HOSTS), help="By default, the event's fields tell.")
@option("--conversation", help="By default, the host's session id.")
@context_option
@with_client
def hook(
    client: Client,
    print_config: str | None,
    host: str | None,
    conversation: str | None,
    context: str | None,
) -> None:
    """Answer a Claude Code, Codex or Gemini CLI hook.

    It reads one event from standard input: before a tool it admits the call, and after it records
    the outcome. A refusal, or any fault before a tool, exits with 2, which blocks the call.
    """
    invocation = click.get_current_context()
    if print_config:
        _print_config(client, print_config, shlex.join(_command_line(invocation, print_config)))
        return
    if invocation.obj is None:  # quick_hook gives the event, and makes every fault a refusal
        raise click.UsageError("To answer an event, 'hook' must be the first argument.")

    def send(path: str, request: bytes) -> bytes:
        return client.unary(path, request, retry=True)

    process.allow_for(invocation.params["timeout"])
    scope = client.address, client.toolset, conversation
    invocation.meta["answer"] = Hook(invocation.obj, send, *scope, context, host).answer()


def _print_config(client: Client, host: str, command: str) -> None:
    """The notes go to standard error, so that the output stays JSON."""
    notes = [*GAPS[host]]
    requests = Requests(partial(client.unary, retry=False), client.toolset, "", "")
    try:
        if problems := unhooked_rules(host, requests):
            raise click.ClickException(problems)
    except LatchError as error:
        notes.append(f"The manifest will be checked when a session starts, since now: {error}")
    click.echo(json.dumps(host_settings(host, command), indent=2))
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def _command_line(invocation: click.Context, host: str) -> list[str]:
    """This command with the options in force, since a host has its own folder and environment."""
    line = [str(Path(sys.argv[0]).absolute()), "hook", "--host", host]
    for parameter in invocation.command.params:
        name = str(parameter.name)
        value = invocation.params[name]
        given = invocation.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
        if given and value and name not in ("print_config", "host"):
            value = value.absolute() if isinstance(value, Path) else value
            line += [parameter.opts[0]] if value is True else [parameter.opts[0], str(value)]
    return line
