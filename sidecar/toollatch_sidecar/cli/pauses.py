"""The commands that stop tools in an incident, and start them again."""

from collections.abc import Iterable

import click

from toollatch import Client
from toollatch.v1.latch_pb2 import Pause
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import local_time
from toollatch_sidecar.cli.operators import by_option
from toollatch_sidecar.cli.output import print_json, print_line, print_warning
from toollatch_sidecar.cli.values import options, text_option

_target_options = options(
    click.argument("tool", metavar="[TOOL|GROUP]", required=False),
    click.option("--all", "everything", is_flag=True, help="The whole toolset."),
)


def _target(tool: str | None, everything: bool) -> str:
    if bool(tool) == everything:
        raise click.UsageError("Give either a tool or group, or --all.")
    return tool or "*"


def _in_words(name: str) -> str:
    return "every tool" if name == "*" else name


def warn_of_pauses(paused: Iterable[Pause]) -> None:
    for one in paused:
        since = f"since {local_time(one.time)} by {one.by or 'an operator'}"
        print_warning(f"{_in_words(one.name)} is paused, {since}: {one.note}")


@client_command
@_target_options
@text_option("--note", required=True, help="Why, for other operators.")
@by_option
def pause(client: Client, tool: str | None, everything: bool, note: str, by: str) -> None:
    """Stop a tool now, on every sidecar of the store.

    Once this has returned, no call of it is admitted until `resume`. Calls that have started go on.
    """
    name = _target(tool, everything)
    client.operate("Pause", name=name, by=by, note=note)
    print_json({"paused": name})
    print_line(f"Paused {_in_words(name)} in the toolset {client.toolset}")


@client_command
@_target_options
@by_option
def resume(client: Client, tool: str | None, everything: bool, by: str) -> None:
    """End a pause. --all ends only the one that `pause --all` began."""
    name = _target(tool, everything)
    paused = client.operate("Resume", name=name, by=by).paused
    print_json({"resumed": name, "paused": [one.name for one in paused]})
    print_line(f"Ended the pause of {_in_words(name)}")
    warn_of_pauses(paused)
