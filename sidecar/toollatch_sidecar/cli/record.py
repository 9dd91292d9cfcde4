from typing import Unpack

import click
from msgspec import UNSET

from toollatch import Call, Client, Outcome
from toollatch_sidecar.cli import calls
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.exits import REFUSED
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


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
@click.option(
    "--result",
    callback=calls.read_text,
    help="What the tool gave, as JSON or other text; - reads standard input.",
)
@click.option(
    "--arguments",
    "run_arguments",
    metavar="JSON",
    callback=calls.read_text,
    help="With --run: the call's arguments again, for a rule that reads them.",
)
@calls.detail_options
@calls.context_option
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
    result: str | None,
    run_arguments: str | None,
    context: str | None,
    request_id: str | None,
    as_json: bool,
    **details: Unpack[calls.Details],
) -> None:
    """Say how a run ended, or that a call happened.

    ARGUMENTS is a JSON object, or - to read one from standard input. A call that broke a rule is
    recorded all the same, and exits with 1.
    """
    subject: str | Call
    if run_arguments is not None and run is None:
        raise click.UsageError("--arguments goes with --run. A TOOL's arguments follow it.")
    if run is not None and (details["approval"] or details["denied"]):
        raise click.UsageError("A decision goes with a TOOL. A run got its own from `admit`.")
    if tool is not None and run is None:
        subject = calls.call_of(tool, arguments, **details)
    elif run is not None and tool is None:
        subject = run
    else:
        raise click.UsageError("Give either TOOL or --run.")
    recorded = client.conversation(conversation, context=context).record(
        subject,
        outcome,
        result=UNSET if result is None else result,
        arguments=run_arguments,
        request_id=request_id,
    )
    violation, stored = recorded.violation, (recorded.outcome or outcome).name.lower()
    if as_json:
        document = None if violation is None else calls.verdict_document(violation)
        print_json(
            {
                "run": recorded.run,
                "outcome": stored,
                "violation": document,
                "warnings": recorded.warnings,
            }
        )
    else:
        print_line(f"Recorded: run {recorded.run}, {stored}")
        for warning in recorded.warnings:
            print_warning(warning)
        if violation is not None:
            calls.print_reason("It broke a rule", violation)
    if violation is not None:
        raise SystemExit(REFUSED)
