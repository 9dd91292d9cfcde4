from typing import Any

import click

from toollatch import Client, Reason
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.entries import document, local_time
from toollatch_sidecar.cli.operators import (
    entry_filter,
    gather,
    print_listing,
    search_options,
    text_option,
)
from toollatch_sidecar.cli.output import json_option, print_json


@click.command("refusals")
@click.option("--reason", type=click.Choice(Reason, case_sensitive=False))
@text_option("--rule", help="Only calls that broke this rule, such as pay.prerequisites.")
@search_options
@json_option
@with_client
def command(
    client: Client, limit: int, page_token: str | None, as_json: bool, **wanted: Any
) -> None:
    """Find the calls that broke a rule, the latest conversation first."""
    broken = entry_filter(selection=pb.SELECTION_BROKEN_RULES, **wanted)
    found, token = gather(client, "Search", "entries", limit, page_token, filter=broken)
    if as_json:
        print_json({"refusals": list(map(document, found)), "next_page_token": token})
    else:
        headers = ["Conversation", "Tool", "Reason", "Rule", "Time", "Details"]
        print_listing("refusals", headers, list(map(_row, found)), token)


def _row(entry: pb.Entry) -> tuple[str, ...]:
    ran = entry.HasField("run")
    broken, call = (entry.run.violation, entry.run) if ran else (entry.refusal, entry.refusal)
    details = [f"{value.name}={value.value}" for value in call.shown]
    if (excess := broken.excess).count:
        most = f" of {excess.max}" if excess.max else ""
        details.append(f"wanted {excess.amount} with {excess.used}{most} used")
    if broken.approver:
        details.append(f"declined by {broken.approver}")
    if broken.unrecorded:
        details.append(f"{broken.unrecorded:,} more after it were not kept")
    details += ["ran all the same"] * ran + ["copied"] * entry.run.copied
    reason, time = Reason(broken.reason).name, local_time(entry.time)
    return entry.conversation, broken.tool, reason, broken.rule, time, ", ".join(details)
