import click

from toollatch import Call, Client, Outcome
from toollatch_sidecar.cli import calls
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.exits import REFUSED
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("record")
@click.argument("conversation")
@click.argument("tool", required=False)
@calls.arguments_argument
@click.option("--run", help="The run that `admit` gave, in place of TOOL.")
@click.option(
    "--outcome",
    type=click.Choice(Outcome, case_sensitive=False),
    default="succeeded",
    show_default=True,
    help="'failed' means that it certainly had no effect.",
)
@calls.approved_option
@calls.request_id_option
@json_option
@with_client
def command(
    client: Client,
    conversation: str,
    tool: str | None,
    arguments: str | None,
    run: str | None,
    outcome: Outcome,
    approved: bool,
    request_id: str | None,
    as_json: bool,
) -> None:
    """Say how a run ended, or that a call happened.

    ARGUMENTS is a JSON object, or - to read one from standard input. A call that broke a rule is
    recorded all the same, and exits with 1.
    """
    subject: str | Call
    if tool is not None and run is None:
        subject = Call(tool, arguments, approved)
    elif run is not None and tool is None:
        subject = run
    else:
        raise click.UsageError("Give either TOOL or --run.")
    recorded = client.conversation(conversation).record(subject, outcome, request_id=request_id)
    violation = recorded.violation
    if as_json:
        document = None if violation is None else calls.verdict_document(violation)
        print_json({"run": recorded.run, "violation": document})
    else:
        print_line(f"Recorded: run {recorded.run}, {outcome.name.lower()}")
        if violation is not None:
            calls.print_reason("It broke a rule", violation)
    if violation is not None:
        raise SystemExit(REFUSED)
