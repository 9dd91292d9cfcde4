import json
import shlex
import sys
from functools import partial
from pathlib import Path

import click

from toollatch import Client
from toollatch.errors import InvalidArgument, LatchError
from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI, HOSTS
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.values import Parsed, option
from toollatch_sidecar.hosts.hooks import process
from toollatch_sidecar.hosts.hooks.events import BEFORE_TOOL, EVENTS, is_json_object
from toollatch_sidecar.hosts.hooks.hook import Hook, unhooked_rules
from toollatch_sidecar.hosts.hooks.requests import Requests

# Blocks the call if the hook is missing or gets killed. Codex and Gemini CLI block only if
# standard error has text. Codex uses the person's own shell, which may be zsh or fish.
_OR_BLOCK = "|| /bin/sh -c 'echo toollatch: the call was not run. >&2; exit 2'"

# Where a host runs a tool without asking, whatever the hook's settings say.
_GAPS = {
    CLAUDE_CODE: (
        "--safe-mode and disableAllHooks turn off these hooks, unless you put them in the managed "
        "settings. Under --bare, only a managed plugin's hooks run.",
    ),
    CODEX: (
        "Codex skips a hook in silence until you have trusted it. Do so with /hooks, now and after "
        "each change.",
        "Codex never asks about write_stdin, which can type commands into a running shell. To "
        "stop that, set features.unified_exec_tty = false in config.toml.",
    ),
    GEMINI_CLI: (
        "Gemini CLI drops these hooks in a folder that is not trusted. It keeps an extension's: "
        "save them as ~/.gemini/extensions/toollatch/hooks/hooks.json instead, with "
        '{"name": "toollatch", "version": "1"} in toollatch/gemini-extension.json there.',
        "If the project's folder is renamed or removed, Gemini CLI cannot start a hook, and runs "
        "the tool. No setting blocks that. To keep an MCP server's rules, start it with "
        "'toollatch mcp' in mcpServers.",
    ),
}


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
    send = partial(client.unary, retry=True)
    process.allow_for(invocation.params["timeout"])
    scope = client.address, client.toolset, conversation
    invocation.meta["answer"] = Hook(invocation.obj, send, *scope, context, host).answer()


def _print_config(client: Client, host: str, command: str) -> None:
    """The notes go to standard error, so that the output stays JSON."""
    notes = [*_GAPS[host]]
    requests = Requests(partial(client.unary, retry=False), client.toolset, "", "")
    try:
        if problems := unhooked_rules(host, requests):
            raise click.ClickException(problems)
    except LatchError as error:
        notes.append(f"The manifest will be checked when a session starts, since now: {error}")
    click.echo(json.dumps(_host_settings(host, command), indent=2))
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def _host_settings(host: str, command: str) -> dict[str, object]:
    """`command` is for a shell. With no matcher, a hook sees every tool."""
    hooks = {}
    for event, kind in EVENTS[host].items():
        hook: dict[str, object] = {"type": "command", "command": command}
        if kind == BEFORE_TOOL:
            hook["command"] = f"{command} {_OR_BLOCK}"
            hook["timeout"] = process.HOST_TIMEOUT * (1000 if host == GEMINI_CLI else 1)
            if host != GEMINI_CLI:  # for a hook that cannot even start
                hook["onFailure"] = "block"
        hooks[event] = [{"hooks": [hook]}]
    return {"hooks": hooks}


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
