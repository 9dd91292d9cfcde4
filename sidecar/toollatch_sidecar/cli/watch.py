import json
import time

import click

from toollatch import Client
from toollatch.errors import Unavailable
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.output import print_warning, wants_json
from toollatch_sidecar.cli.values import text_option


@client_command
@text_option("--receiver", default="watch", help="Watchers with one name share its queue.")
@click.option("--once", is_flag=True, help="Print the events that wait, and end.")
@click.option("--forget", is_flag=True, help="Stop queueing for the receiver, and drop its queue.")
def watch(client: Client, receiver: str, once: bool, forget: bool) -> None:
    """Follow doubts, approvals and budgets as events, one a line.

    From a receiver's first watch on, its events are queued until they have been printed.
    """
    done: list[str] = []
    while True:
        try:
            reply = client.operate("Watch", receiver=receiver, done=done, forget=forget)
        except Unavailable as error:
            if once or forget:
                raise
            print_warning(str(error))
            continue
        events = [json.loads(event) for event in reply.events]
        for event in events:
            line = "{timestamp}  {type}  {text}".format_map(event)
            click.echo(json.dumps(event) if wants_json() else line)
        if not (done := [event["id"] for event in events]):
            if once or forget:
                return
            time.sleep(0.5)
