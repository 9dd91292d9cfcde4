import click

from toollatch import Client
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("delete")
@click.argument("conversation")
@json_option
@with_client
def command(client: Client, conversation: str, as_json: bool) -> None:
    """Forget a conversation.

    Its run-once tools can then run again. Deleting one that does not exist is no error.
    """
    client.conversation(conversation).delete()
    if as_json:
        print_json({"conversation": conversation})
    else:
        print_line(f"Deleted {conversation}")
