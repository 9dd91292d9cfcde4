import click

from toollatch import Client
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.exits import UNAVAILABLE
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("health")
@json_option
@with_client
def command(client: Client, as_json: bool) -> None:
    """Exit with 0 if the sidecar is serving, and 3 if not."""
    serving = client.health()
    if as_json:
        print_json({"serving": serving})
    else:
        print_line("SERVING" if serving else "NOT_SERVING")
    if not serving:
        raise SystemExit(UNAVAILABLE)
