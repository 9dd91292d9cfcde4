import click

from toollatch import Client
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("fork")
@click.argument("conversation")
@click.argument("new_conversation")
@json_option
@with_client
def command(client: Client, conversation: str, new_conversation: str, as_json: bool) -> None:
    """Copy a conversation's history and kept values to an id that is not in use.

    Pending runs become unknown in the copy.
    """
    client.conversation(conversation).fork(new_conversation)
    if as_json:
        print_json({"conversation": conversation, "new_conversation": new_conversation})
    else:
        print_line(f"Forked {conversation} to {new_conversation}")
