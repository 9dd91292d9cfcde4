import click

from toollatch import Client
from toollatch.manifest import as_document
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json
from toollatch_sidecar.cli.rules_table import print_rules


@click.command("describe")
@json_option
@with_client
def command(client: Client, as_json: bool) -> None:
    """Show a toolset's rules as the sidecar understands them.

    The JSON form is a manifest.
    """
    rules = client.describe()
    if as_json:
        print_json(as_document(rules))
    else:
        print_rules(rules)
