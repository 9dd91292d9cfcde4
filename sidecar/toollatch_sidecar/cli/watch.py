import json
import time

import click
from google.protobuf.duration_pb2 import Duration

from toollatch import Client
from toollatch.errors import Unavailable
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.output import print_line, print_warning, wants_json
from toollatch_sidecar.cli.values import text_option


@client_command
@text_option("--receiver", default="watch", help="Watchers with one name share its queue.")
@click.option("--once", is_flag=True, help="Print the events that wait, and end.")
@click.option("--forget", is_flag=True, help="Stop queueing for the receiver, and drop its queue.")
def watch(client: Client, receiver: str, once: bool, forget: bool) -> None:
    """Follow doubts, approvals and budgets as events.

    From a receiver's first watch on, its events are queued until they have been printed. With
    --json, each is one line.
    """
    events = client.operate("Watch", receiver=receiver, forget=forget, timeout=Duration()).events
    seconds = 0 if once else min(click.get_current_context().params["timeout"] / 2, 30)
    wait = Duration(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))
    while events or not (once or forget):
        for event in events:
            document = json.loads(event.json)
            print_line(f"{document['timestamp']}  {document['type']}  {document['text']}")
            if wants_json():
                click.echo(json.dumps(document))
        done, events = [event.id for event in events], None
        while events is None:
            try:
                events = client.operate("Watch", receiver=receiver, done=done, timeout=wait).events
            except Unavailable as error:
                if once:
                    raise
                print_warning(str(error))
                time.sleep(1)
