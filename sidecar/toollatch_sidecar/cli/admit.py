from typing import Unpack

import click

from toollatch import Client
from toollatch_sidecar.cli import calls
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.exits import REFUSED
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("admit")
@click.argument("conversation")
@click.argument("tool")
@calls.arguments_argument
@calls.detail_options
@calls.context_option
@click.option("--dry-run", is_flag=True, help="Give the verdict, and reserve nothing.")
@calls.request_id_option
@json_option
@with_client
def command(
    client: Client,
    conversation: str,
    tool: str,
    arguments: str | None,
    context: str | None,
    dry_run: bool,
    request_id: str | None,
    as_json: bool,
    **details: Unpack[calls.Details],
) -> None:
    """Ask whether a call may start, and reserve it.

    ARGUMENTS is a JSON object, or - to read one from standard input. A refusal exits with 1.
    """
    call = calls.call_of(tool, arguments, **details)
    chat = client.conversation(conversation, context=context)
    [verdict] = chat.admit_all([call], dry_run=dry_run, request_id=request_id)
    if as_json:
        print_json(calls.verdict_document(verdict))
    elif verdict.allowed:
        run = "a dry run reserves nothing" if dry_run else f"run {verdict.run}"
        print_line(f"Allowed: {run}{' (replayed)' if verdict.replayed else ''}", color="green")
        calls.print_reason("Outside shadow mode, refused", verdict)
        if verdict.wants_result:
            print_line(
                "A rule reads its outcome: record it with --result, --arguments and --context."
            )
    else:
        calls.print_reason("Refused", verdict)
    if not verdict.allowed:
        raise SystemExit(REFUSED)
