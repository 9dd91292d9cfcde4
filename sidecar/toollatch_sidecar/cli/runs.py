from typing import Any

import click

from toollatch import Client, Outcome
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.entries import document, local_time, outcome_name
from toollatch_sidecar.cli.operators import entry_filter, gather, print_listing, search_options
from toollatch_sidecar.cli.output import json_option, print_json

_OUTCOMES = {outcome.name.lower(): outcome for outcome in Outcome}


@click.command("runs")
@click.option(
    "--outcome",
    type=click.Choice([*_OUTCOMES, "pending"], case_sensitive=False),
    help="A pending run whose lease has passed is unknown.",
)
@search_options
@json_option
@with_client
def command(
    client: Client,
    outcome: str | None,
    limit: int,
    page_token: str | None,
    as_json: bool,
    **wanted: Any,
) -> None:
    """Find runs across conversations.

    The latest conversation comes first; for unknown or pending runs, the one that has waited
    longest.
    """
    runs = entry_filter(
        selection=pb.SELECTION_RUNS,
        outcome=_OUTCOMES.get(outcome or ""),
        pending=outcome == "pending",
        **wanted,
    )
    found, token = gather(client, "Search", "entries", limit, page_token, filter=runs)
    # A search of very many conversations may give one again, if it was written meanwhile.
    found = list({(entry.conversation, entry.run.id): entry for entry in found}.values())
    if as_json:
        print_json({"runs": list(map(document, found)), "next_page_token": token})
    else:
        headers = ["Conversation", "Run", "Tool", "Outcome", "Started", "Details"]
        print_listing("runs", headers, list(map(_row, found)), token)


def _row(entry: pb.Entry) -> tuple[str, ...]:
    run = entry.run
    details = [f"{argument.name}={argument.value}" for argument in run.shown]
    if run.approved:
        details.append(f"approved by {run.approver}" if run.approver else "approved")
    if (how := run.resolution).settled:
        details.append(f"settled by {how.by or 'an operator'}: {how.note}")
    if run.HasField("conflict"):
        details.append("conflict: the agent has since reported success")
    if run.unknown_groups:
        details.append(f"unknown as {', '.join(run.unknown_groups)}")
    if run.HasField("violation"):
        details.append(f"broke {run.violation.rule or 'a rule'}")
    details += ["reset"] * run.reset + ["copied"] * run.copied
    started = local_time(entry.time)
    return entry.conversation, run.id, run.tool, outcome_name(run), started, ", ".join(details)
