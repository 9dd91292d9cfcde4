import click

from toollatch import Client, Outcome
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.operators import ask, by_option, text_option
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


@click.command("settle")
@click.argument("conversation")
@click.argument("run")
@click.argument("outcome", type=click.Choice(["succeeded", "failed"], case_sensitive=False))
@text_option("--note", required=True, help="How you know, for the record.")
@by_option
@json_option
@with_client
def command(
    client: Client, conversation: str, run: str, outcome: str, note: str, by: str, as_json: bool
) -> None:
    """Say how a doubtful run really ended.

    Its counts follow, and no agent can overrule it. "failed" means that it had no effect, so the
    call may be made again.
    """
    settled = {"conversation": conversation, "run": run, "by": by, "note": note}
    reply = ask(client, "Settle", changes=True, outcome=Outcome[outcome.upper()], **settled)
    for warning in reply.warnings:
        print_warning(warning)
    if as_json:
        print_json({**settled, "outcome": outcome, "warnings": list(reply.warnings)})
    else:
        print_line(f"Run {run} has {outcome}")
