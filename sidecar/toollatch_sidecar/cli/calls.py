"""The commands that an agent's host would send: query, admit and record."""

from typing import Any

import click
from msgspec import UNSET
from msgspec.structs import asdict

from toollatch import Call, Client, Outcome, Verdict
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.exits import REFUSED
from toollatch_sidecar.cli.output import print_json, print_line, print_table, print_warning
from toollatch_sidecar.cli.values import (
    context_option,
    json_value_option,
    options,
    read_text,
    result_option,
    text_option,
)

_arguments_argument = click.argument("arguments", required=False, callback=read_text)
_request_id_option = text_option(
    "--request-id", help="Give the same id again to retry a request that got no reply."
)


_detail_options = options(
    click.option("--approved", is_flag=True, help="A person approved this very call."),
    click.option("--denied", is_flag=True, help="A person said no to it. Needs --approval."),
    text_option(
        "--approval",
        metavar="NAME",
        help="Your name for that one decision. A yes starts one run, and a no is final.",
    ),
    text_option("--approver", help="Who decided, for the record."),
    json_value_option("--schema", "The tool's JSON Schema, if the manifest has none"),
)


def _call_of(
    tool: str, arguments: str | None, details: dict[str, Any], sends_key: bool = False
) -> Call:
    """`details` are the values of `_detail_options`."""
    approved, denied = details["approved"], details["denied"]
    approval, approver = details["approval"] or "", details["approver"] or ""
    if approved and denied:
        raise click.UsageError("Give either --approved or --denied.")
    if denied and not approval:
        raise click.UsageError("--denied needs --approval, the name to record it under.")
    # --approval alone would record a final denial, which a forgotten flag must not cause.
    if (approval or approver) and not (approved or denied):
        raise click.UsageError("--approval and --approver go with --approved or --denied.")
    return Call(tool, arguments, approved, None, approver, approval, details["schema"], sends_key)


def _verdict_document(verdict: Verdict) -> dict[str, Any]:
    return asdict(verdict) | {"reason": verdict.reason and verdict.reason.name}


def _print_reason(heading: str, verdict: Verdict) -> None:
    if verdict.reason:
        print_line(f"{heading} ({verdict.reason.name}): {verdict.message}", color="red")
    if verdict.rule:
        print_line(f"Rule: {verdict.rule}")
    if verdict.approval:
        print_line(f"Approval: {verdict.approval}")
    if verdict.cause:
        print_line(f"Cause: {verdict.cause}")
    if verdict.result is not None:
        print_line(f"Result of run {verdict.duplicate_of}: {verdict.result}")


@client_command
@click.argument("conversation")
@context_option
def query(client: Client, conversation: str, context: str | None) -> None:
    """Show the tools available now, and why the others are hidden."""
    listing = client.conversation(conversation).query(explain=True, context=context)
    fields = ("available", "hidden", "unfinished", "revision", "unlisted_allowed")
    hidden = map(_verdict_document, listing.hidden)
    print_json({name: getattr(listing, name) for name in fields} | {"hidden": hidden})
    why = {v.tool: ([v.message, *filter(None, [v.cause])], v.rule) for v in listing.hidden}
    # In shadow mode a tool is available, and still has the reason that would have hidden it.
    rows = [(tool, "available", *why.pop(tool, ("", ""))) for tool in listing.available]
    rows += [(tool, "hidden", *reason) for tool, reason in why.items()]
    print_table(["Tool", "State", "Why", "Rule"], rows)
    if listing.unlisted_allowed:
        print_line("Tools that the rules do not name are available too.")
    if listing.unfinished:
        print_line(f"Required before finishing: {', '.join(listing.unfinished)}")


@client_command
@click.argument("conversation")
@click.argument("tool")
@_arguments_argument
@_detail_options
@context_option
@click.option("--sends-key", is_flag=True, help="You will hand the verdict's key to the tool.")
@click.option("--dry-run", is_flag=True, help="Give the verdict, and reserve nothing.")
@_request_id_option
def admit(
    client: Client,
    conversation: str,
    tool: str,
    arguments: str | None,
    context: str | None,
    sends_key: bool,
    dry_run: bool,
    request_id: str | None,
    **details: Any,
) -> None:
    """Ask whether a call may start, and reserve it.

    ARGUMENTS is a JSON object, or - to read one from standard input. A refusal exits with 1.
    """
    call = _call_of(tool, arguments, details, sends_key)
    chat = client.conversation(conversation, context=context)
    [verdict] = chat.admit_all([call], dry_run=dry_run, request_id=request_id)
    print_json(_verdict_document(verdict))
    if not verdict.allowed:
        _print_reason("Refused", verdict)
        raise SystemExit(REFUSED)
    run = "a dry run reserves nothing" if dry_run else f"run {verdict.run}"
    print_line(f"Allowed: {run}{' (replayed)' if verdict.replayed else ''}", color="green")
    if sends_key and verdict.key:
        print_line(f"Key: {verdict.key}")
    _print_reason("Outside shadow mode, refused", verdict)
    if verdict.wants_result:
        print_line("A rule reads its outcome: record it with --result, --arguments and --context.")


@client_command
@click.argument("conversation")
@click.argument("tool", required=False)
@_arguments_argument
@click.option("--run", help="The run that `admit` gave, in place of TOOL.")
@click.option(
    "--outcome",
    type=click.Choice(Outcome, case_sensitive=False),
    default="succeeded",
    help="'failed' means that it certainly had no effect.",
)
@result_option
@click.option(
    "--arguments",
    "run_arguments",
    metavar="JSON",
    callback=read_text,
    help="With --run: the call's arguments again, for a rule that reads them.",
)
@_detail_options
@context_option
@_request_id_option
def record(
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
    **details: Any,
) -> None:
    """Say how a run ended, or that a call happened.

    ARGUMENTS is a JSON object, or - to read one from standard input. A call that broke a rule is
    recorded all the same, and exits with 1.
    """
    if run_arguments is not None and run is None:
        raise click.UsageError("--arguments goes with --run. A TOOL's arguments follow it.")
    if run is not None and (details["approval"] or details["denied"]):
        raise click.UsageError("A decision goes with a TOOL. A run got its own from `admit`.")
    if (tool is None) == (run is None):
        raise click.UsageError("Give either TOOL or --run.")
    subject = (run or "") if tool is None else _call_of(tool, arguments, details)
    recorded = client.conversation(conversation, context=context).record(
        subject,
        outcome,
        result=UNSET if result is None else result,
        arguments=run_arguments,
        request_id=request_id,
    )
    violation, stored = recorded.violation, (recorded.outcome or outcome).name.lower()
    document = None if violation is None else _verdict_document(violation)
    print_json(asdict(recorded) | {"outcome": stored, "violation": document})
    print_line(f"Recorded: run {recorded.run}, {stored}")
    for warning in recorded.warnings:
        print_warning(warning)
    if violation is not None:
        _print_reason("It broke a rule", violation)
        raise SystemExit(REFUSED)
