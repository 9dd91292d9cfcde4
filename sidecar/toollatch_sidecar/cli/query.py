import click

from toollatch import Client
from toollatch_sidecar.cli.calls import context_option, verdict_document
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_table


@click.command("query")
@click.argument("conversation")
@context_option
@json_option
@with_client
def command(client: Client, conversation: str, context: str | None, as_json: bool) -> None:
    """Show the tools available now, and why the others are hidden."""
    listing = client.conversation(conversation).query(explain=True, context=context)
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
    why = {v.tool: ([v.message, *filter(None, [v.cause])], v.rule) for v in listing.hidden}
    # In shadow mode a tool is available, and still has the reason that would have hidden it.
    rows = [(tool, "available", *why.pop(tool, ("", ""))) for tool in listing.available]
    rows += [(tool, "hidden", *reason) for tool, reason in why.items()]
    print_table(["Tool", "State", "Why", "Rule"], rows)
    if listing.unlisted_allowed:
        print_line("Tools that the rules do not name are available too.")
    if listing.unfinished:
        print_line(f"Required before finishing: {', '.join(listing.unfinished)}")
