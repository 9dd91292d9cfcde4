import click

from toollatch import Client
from toollatch_sidecar.cli.calls import verdict_document
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_table


@click.command("query")
@click.argument("conversation")
@json_option
@with_client
def command(client: Client, conversation: str, as_json: bool) -> None:
    """Show the tools available now, and why the others are hidden."""
    listing = client.conversation(conversation).query(explain=True)
    if as_json:
        print_json(
            {
                "available": listing.available,
                "hidden": [verdict_document(verdict) for verdict in listing.hidden],
                "unfinished": listing.unfinished,
                "revision": listing.revision,
                "unlisted_allowed": listing.unlisted_allowed,
            }
        )
        return
    why = {verdict.tool: verdict.message for verdict in listing.hidden}
    # In shadow mode a tool is available, and still has the reason that would have hidden it.
    rows = [(tool, "available", why.pop(tool, "")) for tool in listing.available]
    rows += [(tool, "hidden", message) for tool, message in why.items()]
    print_table(["Tool", "State", "Why"], rows)
    if listing.unlisted_allowed:
        print_line("Tools that the rules do not name are available too.")
    if listing.unfinished:
        print_line(f"Required before finishing: {', '.join(listing.unfinished)}")
