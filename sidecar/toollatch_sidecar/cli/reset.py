import click

from toollatch import Client, Outcome
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


@click.command("reset")
@click.argument("conversation")
@click.argument("tools", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Reset every tool.")
@click.option("--by", default="", help="Who resets them, for the record.")
@click.option("--note", default="", help="Why, for the record.")
@json_option
@with_client
def command(
    client: Client,
    conversation: str,
    tools: tuple[str, ...],
    everything: bool,
    by: str,
    note: str,
    as_json: bool,
) -> None:
    """Clear the ended runs of some tools.

    They no longer meet prerequisites, count toward limits or block. Pending runs stay.
    """
    if bool(tools) == everything:
        raise click.UsageError("Give either the tools to reset or --all.")
    chat = client.conversation(conversation)
    if everything:
        chat.reset_all(by=by, note=note)
    else:
        chat.reset(*tools, by=by, note=note)
    for run in chat.history():
        if run.outcome == Outcome.UNKNOWN and (everything or run.tool in tools):
            print_warning(f"run {run.id} of {run.tool} may have happened, and no longer blocks")
    if as_json:
        print_json({"conversation": conversation, "tools": tools, "all": everything})
    else:
        print_line(f"Reset {', '.join(tools) or 'every tool'} in {conversation}")
